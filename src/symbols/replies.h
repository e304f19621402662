/* Reads the helper's replies into lasting memory. Each gives NULL or false for a damaged one. */
#pragma once

#include "symbols/protocol.h"
#include "symbols/symbols.h"

/* The last is the one that is not inlined. */
struct cg_frame *cg_read_frames(struct cg_message *reply, const char *module, uintptr_t offset);
/* The table stays empty if a slot is missing, since it could then condemn a sound copy. */
void cg_read_slots(struct cg_message *reply, struct cg_slots *table);
bool cg_read_global(struct cg_message *reply, uintptr_t bias, struct cg_global *global);
/* NULL for an empty one. */
const char *cg_read_text(struct cg_message *reply);
