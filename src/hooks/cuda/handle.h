/* Calls that make, use and destroy streams, events and graphs. */
#pragma once

#include "hooks/cuda/hook.h"
#include "model/handle.h"

/* `result` is where the call stores the handle. */
void cg_after_make(struct cg_hook *hook, enum cg_handle_kind kind, const void *result);
/* For one that need not belong to the current context. */
void cg_after_make_elsewhere(struct cg_hook *hook, enum cg_handle_kind kind, const void *result);
/* For a graph that stays the driver's. */
void cg_after_lend(struct cg_hook *hook, const CUgraph *result);

/* These are always true: a call that must not reach the driver gets a stand-in that refuses it. */
bool cg_on_use(struct cg_hook *hook, enum cg_handle_kind kind, const void *handle);
bool cg_on_destroy(struct cg_hook *hook, enum cg_handle_kind kind, const void *handle);
bool cg_hook_is_refused(const struct cg_hook *hook);
void cg_after_destroy(struct cg_hook *hook, const void *handle);

/* At the end of a call that `has_doubt`. */
void cg_hook_settle_doubt(struct cg_hook *hook);
/* After a refusal. `other` is NULL for the current device. True if their devices explain it. */
bool cg_hook_compare_devices(const struct cg_hook *hook, const void *handle, const void *other);
