/* Answers the request for the object at an address in a module. */
#pragma once

#include "cli/debuginfo/object.h"

void cg_put_global(struct cg_message *reply, const struct cg_object *object, uint64_t address,
                   bool in_full);
