/* The calls that end a context, and with it its memory. */
#pragma once

#include "hooks/cuda/hook.h"

bool cg_on_context_end(struct cg_hook *hook, CUcontext context);
void cg_after_context_end(struct cg_hook *hook);
void cg_after_detach(struct cg_hook *hook);

void cg_after_retain(struct cg_hook *hook, CUdevice device);
bool cg_on_primary_reset(struct cg_hook *hook, CUdevice device);
bool cg_on_primary_release(struct cg_hook *hook, CUdevice device);
void cg_after_primary_release(struct cg_hook *hook, CUdevice device);
