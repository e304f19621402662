/* The streams, events and graphs that live, and those lately destroyed. */
#pragma once

#include "model/call.h"

enum cg_handle_kind {
    CG_STREAM,
    CG_EVENT,
    CG_GRAPH,
    CG_EXECUTABLE_GRAPH
};

enum {
    CG_NO_DEVICE = -1,
    CG_LAST_DEFAULT_STREAM = 2
};

struct cg_handle {
    uintptr_t value;
    enum cg_handle_kind kind;
    int device;
    void *context; /* NULL if it outlives contexts */
    struct cg_handle_call {
        const char *entry; /* NULL if there was none, or it went unseen */
        cg_site site;
    } made, destroyed;
};

void cg_handle_made(const struct cg_handle *handle);
/* Call it before the driver can give the value to another thread. Returns where it was made. */
cg_site cg_handle_destroyed(const struct cg_call *call, uintptr_t value, enum cg_handle_kind kind);
void cg_handle_forget(uintptr_t value);
void cg_handles_end_with(const void *context);
/* At exit: from now on, handles outlive their context. */
void cg_handles_keep(void);

/* Lock-free. */
bool cg_handle_is_destroyed(uintptr_t value);
bool cg_handle_find(uintptr_t value, struct cg_handle *handle);
/* The heap block, live or freed, that holds the driver's object. */
bool cg_handle_object(uintptr_t value, struct cg_block *block);

/* Visits each live handle as an empty block. */
void cg_handles_each(void (*visit)(const struct cg_block *block, void *argument), void *argument);

enum cg_handle_verdict {
    CG_HANDLE_GO,
    CG_HANDLE_DOUBTED, /* the driver's answer will tell */
    CG_HANDLE_REFUSED
};
