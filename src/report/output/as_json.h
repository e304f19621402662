/* The records of the log; docs/log-format.md describes them. */
#pragma once

#include "base/text.h"
#include "report/finding.h"
#include "report/output/record.h"
#include "report/stack.h"

void cg_record_stack(struct cg_text *text, const char *key, const struct cg_stack *stack,
                     size_t max_frames);

/* One whole record. If it would not fit, it is written again with shorter stacks. */
void cg_finding_as_json(struct cg_text *text, const struct cg_finding *finding);

/* The stack where a block in that space was allocated or freed; nothing if the site is unknown. */
void cg_record_site(struct cg_text *text, const char *key, cg_site site, enum cg_space space,
                    size_t max_frames);
