/* Findings that the user has asked not to hear of: by a file of entries, or within a scope. */
#pragma once

#include "base/text.h"
#include "report/finding.h"
#include "report/suppress/suppression_file.h"

/* Reads the file that the options name. A bad one ends the process with status 2. */
void cg_suppressions_start(void);

/* Whether to drop the finding, which is then counted. Called under the output lock. */
bool cg_suppressed(const struct cg_finding *finding);
/* Whether the calling thread's latest finding was dropped by an entry of the file. */
bool cg_suppression_was_used(void);

/* Appends the entry that would drop this finding, with no newline. */
void cg_suppression_for(struct cg_text *text, const struct cg_finding *finding);

/* Scopes nest, and hold for the calling thread. The end returns how many findings it has ignored
 * since the outermost began. */
void cg_ignore_begin(void);
bool cg_is_ignoring(void);
size_t cg_ignore_end(void);

/* The file's entries, with their use counts. */
extern CG_HIDDEN struct cg_suppression *cg_suppressions;

/* Comes after cg_history_after_fork. */
void cg_suppressions_after_fork(void);
