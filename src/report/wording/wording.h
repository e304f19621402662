/* The sentences of a report. */
#pragma once

#include "base/text.h"
#include "report/finding.h"

/* What happened and whose fault it is, in lines that each end with a newline. `call` is the name of
 * the call at the finding's site, as the user wrote it. */
void cg_word_message(struct cg_text *text, const struct cg_finding *finding, const char *call);

/* What to do next, likewise; often nothing. */
void cg_word_advice(struct cg_text *text, const struct cg_finding *finding);

/* The compute-sanitizer command that ends a device finding; nothing for other findings. */
void cg_word_kernel_command(struct cg_text *text, const struct cg_finding *finding);
