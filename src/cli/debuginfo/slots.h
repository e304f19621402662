/* Answers the request for the variables in a function's frame. */
#pragma once

#include "cli/debuginfo/object.h"

void cg_put_slots(struct cg_message *reply, const struct cg_object *object, uint64_t address);
