/* The replies to the requests about an address in a module. */
#pragma once

#include "cli/debuginfo/object.h"

/* The functions and source lines there. */
void cg_put_frames(struct cg_message *reply, const struct cg_object *object, uint64_t address);
/* The variables in the frame of the function there. */
void cg_put_slots(struct cg_message *reply, const struct cg_object *object, uint64_t address);
void cg_put_global(struct cg_message *reply, struct cg_object *object, uint64_t address,
                   bool in_full);
