/* Answers the request for the functions and source lines at an address. */
#pragma once

#include "cli/debuginfo/object.h"

void cg_put_frames(struct cg_message *reply, const struct cg_object *object, uint64_t address);
