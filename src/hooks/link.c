/* What -lcuguard adds to the module that is being linked. The reference keeps libcuguard among its
 * needs under --as-needed. The jump lets a statically linked runtime reach the hook even where libc
 * comes first in the search order, as in a Python extension. */
#include "os/arch.h"

CG_DEFINE_WEAK_HIDDEN_JUMP(dlsym, cuguard_dlsym);
