/* Holds copies to the bounds and lifetimes of a framework's tensors. */
#pragma once

#include "model/call.h"
#include "model/message.h"

/* False if the copy must not run; it has been reported. */
bool cg_transfer_admit_tensors(const struct cg_call *call, struct cg_transfer *transfer);
bool cg_tensors_admit_part(const struct cg_call *call, const struct cg_message_part *part);
