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

/* One line, for a known finding under another label. */
void cg_word_repeat(struct cg_text *text, const struct cg_finding *finding);

/* The whole report. Only for a writer. */
void cg_finding_as_text(struct cg_text *text, const struct cg_finding *finding, bool has_colour);

/* A check that was skipped `skipped` times, if that is known, out of `total`, if it samples. */
struct cg_blind_spot {
    const char *key, *what, *detail;
    uint64_t skipped, total;
};
/* What this run did not check, given each total of CG_COUNTS. The list ends at an entry with no
 * key, and lasts until the next call. */
const struct cg_blind_spot *cg_word_blind_spots(const uint64_t *counts);
void cg_word_closing_line(struct cg_text *text, const uint64_t *counts, size_t suppressions_used);
