/* The events of streams, events and graphs as such. */
#pragma once

#include "model/handle.h"

void cg_event_handle_made(const struct cg_call *call, const struct cg_handle *handle);
/* The driver owns it now, and will destroy it unseen. */
void cg_event_handle_given_away(uintptr_t value);
void cg_event_will_destroy_handle(const struct cg_call *call, uintptr_t value,
                                  enum cg_handle_kind kind);
enum cg_handle_verdict cg_event_will_use_handle(const struct cg_call *call, uintptr_t value,
                                                enum cg_handle_kind kind);
/* The same for one that is known to live. */
void cg_event_will_use_live_handle(uintptr_t value);
void cg_event_doubted_handle_used(const struct cg_call *call, const struct cg_handle *handle,
                                  int error);
/* See cg_handles_explain_refusal. */
bool cg_event_handles_refused(const struct cg_call *call, int error, uintptr_t value,
                              uintptr_t other, int current_device);
