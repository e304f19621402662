/* Work in a stream that involves the host: its functions, and waits for its values. */
#pragma once

#include "hooks/cuda/hook.h"

/* Each swaps in a function that first tells cuguard how far the stream has come. */
bool cg_on_host_function(struct cg_hook *hook, CUstream stream, CUhostFn *function,
                         void **argument);
bool cg_on_callback(struct cg_hook *hook, CUstream stream, CUstreamCallback *function,
                    void **argument);
void cg_after_host_function(struct cg_hook *hook);

/* For waits for values, and writes of them. */
bool cg_on_gate(struct cg_hook *hook, CUstream stream);
void cg_after_gate(struct cg_hook *hook);
