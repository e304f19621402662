/* How much each call surely writes into the caller's memory. False stops the call. */
#pragma once

#include "hooks/cuda/hook.h"

/* Whether this call's results are judged: it is the user's, and sampling chose it. */
bool cg_results_are_judged(const struct cg_hook *hook);

/* A null pointer is left to the driver. */
bool cg_on_result(struct cg_hook *hook, void *result, size_t bytes);
bool cg_on_device_text(struct cg_hook *hook, char *text, int limit, CUdevice device);
bool cg_on_pointer_attributes(struct cg_hook *hook, unsigned count,
                              const CUpointer_attribute *attributes, void **values);
bool cg_on_pool_attribute(struct cg_hook *hook, CUmemPool_attribute attribute, void *value);
/* For a call that takes a handle, `arrays` arrays and their capacity. The first two that hold
 * handles are given. */
bool cg_on_handle_list(struct cg_hook *hook, void *owner, int arrays, void *first, void *second,
                       const size_t *capacity);
