/* Puts the hooks at the very door of a loaded MPI or NCCL, beneath any profiler, where calls from
 * every language arrive. cuguard exports none of their names, so linking is as it was without it.
 */
#pragma once

#include "hooks/messages/entry.h"

struct link_map;

void cg_messages_start(void);
/* Before the program's dlsym, which follows nearly every dlopen. */
void cg_messages_note_lookup(void *handle, const char *name);

extern CG_HIDDEN struct cg_message_home {
    uintptr_t start, end;
    atomic_bool is_attached; /* every hook is in place */
} cg_message_homes[CG_MESSAGE_LIBRARIES];

/* A library may finish by unseen means what it starts by its own public calls. */
CG_INLINE bool cg_message_call_is_programs(const struct cg_message_call *call) {
    const struct cg_message_home *home = &cg_message_homes[call->entry->library];
    return home->is_attached && call->caller.pc - home->start >= home->end - home->start;
}

/* Each is false for a library that it does not understand. */
bool cg_mpi_learn(const struct link_map *module);
bool cg_nccl_learn(const struct link_map *module);
