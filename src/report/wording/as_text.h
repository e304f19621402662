#pragma once

#include "base/text.h"
#include "report/finding.h"

/* The report that a person reads. Only for a writer. */
void cg_finding_as_text(struct cg_text *text, const struct cg_finding *finding, bool has_colour);
