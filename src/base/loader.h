/* The dynamic loader, past cuguard's own dlsym. */
#pragma once

#include "base/exports.h"

typedef void *cg_dlsym_function(void *handle, const char *name);

/* Calls nothing that a sanitizer intercepts: ASan looks symbols up before it has started. */
cg_dlsym_function *cg_real_dlsym_address(void);

/* Looks up as libcuguard, so RTLD_NEXT means the modules after it. */
void *cg_real_dlsym(void *handle, const char *name);

/* Whether a loaded module's file name begins so. Leaves dlerror alone. */
bool cg_is_loaded(const char *name_prefix);
