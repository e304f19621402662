#pragma once

#include "base/block.h"

/* What ordinary host memory the address lies in, for a report: slow. The size is 0 where only the
 * space is known. False if the host cannot read the address. */
bool cg_locate_host(uintptr_t address, struct cg_block *block);

/* The same for CUDA's blocks too. The space is unknown if nothing is there. */
void cg_locate_any(uintptr_t address, struct cg_block *block);
