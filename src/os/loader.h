/* The dynamic loader, past cuguard's own dlsym. */
#pragma once

#include "os/exports.h"

/* The first call remembers the answer. */
void *cg_dlsym_of_glibc(void);

/* Looks up as libcuguard, so RTLD_NEXT means the modules after it. */
void *cg_real_dlsym(void *handle, const char *name);

/* Whether a loaded module's file name begins so. Leaves dlerror alone. */
bool cg_is_loaded(const char *name_prefix);
/* What any module but cuguard defines under the name, be it loaded with RTLD_LOCAL; or NULL. */
void *cg_definition_anywhere(const char *name);
