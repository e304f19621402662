/* The records of the log; docs/logs.md describes them. */
#pragma once

#include "report/finding.h"
#include "report/output/json.h"
#include "report/stack.h"

void cg_record_stack(struct cg_text *text, const char *key, const struct cg_stack *stack,
                     size_t max_frames);

void cg_finding_as_json(struct cg_text *text, const struct cg_finding *finding);
void cg_repeats_as_json(struct cg_text *text, const struct cg_finding *finding, uint64_t count);
