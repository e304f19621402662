/* The search for pointers to blocks. It cannot fault, and other threads go on meanwhile. */
#pragma once

#include "check/leak/leak_blocks.h"

/* Marks the blocks that are reached, and counts the others in the sites that are to be judged.
 * This thread's stack counts from `frame` up. For one thread at a time; false if cut short. */
bool cg_leak_scan(struct cg_leak_blocks *blocks, uintptr_t frame);
