/* Handles that are destroyed, or of the wrong device. The driver gives a value out again, also by
 * routes that cuguard does not see, so having seen it destroyed is no proof. */
#pragma once

#include "model/handle.h"

enum cg_handle_verdict cg_handles_check(const struct cg_call *call, uintptr_t value,
                                        enum cg_handle_kind kind);
void cg_handles_settle_doubt(const struct cg_call *call, const struct cg_handle *handle, int error);

/* The driver has refused a call that needs both on one device. `other` is 0, or a default stream,
 * for the current device. Returns whether that explains it. */
bool cg_handles_explain_refusal(const struct cg_call *call, int error, uintptr_t value,
                                uintptr_t other, int current_device);
