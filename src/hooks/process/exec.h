/* Every way in which libc starts another program. */
#pragma once

#include "base/compiler.h"

/* `leave` runs before an exec that should work. If it returns true and the exec fails after all,
 * `come_back` runs. */
void cg_exec_start(bool (*leave)(void), void (*come_back)(void));
