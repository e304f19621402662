/* The connection to the debug-information helper, which starts at the first request. Signal-safe,
 * and leaves errno as it was. */
#pragma once

#include "symbols/protocol.h"

/* How long one answer may take before the helper counts as hung. */
extern CG_HIDDEN unsigned cg_helper_patience_ms;

/* The answer lasts for good. NULL if the helper cannot be reached, or if this thread was
 * interrupted while it was asking. */
struct cg_answer *cg_helper_ask(enum cg_question question, const struct cg_subject *subject,
                                const char *text);

/* For cg_symbols_first_gap. The text must last. */
void cg_helper_note_gap(const char *reason);
