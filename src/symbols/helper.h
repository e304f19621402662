/* The connection to the debug-information helper, which starts at the first request. Signal-safe,
 * and leaves errno as it was. */
#pragma once

#include "symbols/protocol.h"

/* How long one answer may take before the helper counts as hung. */
extern CG_HIDDEN unsigned cg_helper_patience_ms;

/* Takes the connection, and returns a request to fill in. NULL if the helper is lost for good, or
 * if this thread was interrupted while it had the connection. */
struct cg_message *cg_helper_begin(enum cg_request_type type);
/* Sends the request. The reply is valid until cg_helper_end; after NULL, the connection is free. */
struct cg_message *cg_helper_ask(void);
void cg_helper_end(void);

/* For cg_symbols_first_gap. The text must last. */
void cg_helper_note_gap(const char *reason);
