/* The kernel's list of this process's threads, whoever started them. Slow; calls no malloc. */
#pragma once

#include "base/compiler.h"

/* `descriptor` is the thread's pthread_t. Except for the initial thread's, glibc keeps it at the
 * top of the thread's stack, and the thread-local variables at a fixed distance from it. */
typedef bool cg_task_visitor(int id, uintptr_t descriptor, void *argument);

/* False if the visitor returned false, or if some thread could not be listed. */
bool cg_tasks_each(cg_task_visitor *visit, void *argument);
