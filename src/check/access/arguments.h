/* Judges a launch's list of arguments. False stops the call; it has been reported. */
#pragma once

#include "model/call.h"

/* `sizes` has those of the kernel's parameters. */
bool cg_arguments_admit_list(const struct cg_call *call, void *const *list, const uint16_t *sizes,
                             size_t count);
