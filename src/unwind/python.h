/* The calling thread's Python stack, read from CPython's own structures. It needs neither the GIL
 * nor a lock nor malloc, so malloc and signal handlers may ask for it. */
#pragma once

#include "unwind/frame.h"

struct link_map;

extern CG_HIDDEN bool cg_python_is_read;

/* For the module that holds the interpreter, which is never unloaded. False if its version or
 * build is not known. Faults must reach cg_attempt_give_up from now on. */
bool cg_python_frames_start(const struct link_map *interpreter);

enum {
    CG_PYTHON_MAX_FRAMES = 256
};

/* A hash of the innermost frames; 0 if the thread runs no Python code. With `learns` it names them
 * for good, and is 0 too if the store is full. */
uint64_t cg_python_stack(size_t depth, bool learns);
/* Whether what is left of the store should be kept for CUDA's calls. */
bool cg_python_store_is_low(void);
/* Some site lacks its Python frames for want of room. */
extern CG_HIDDEN atomic_bool cg_python_has_dropped;

struct cg_python_step {
    const struct cg_frame *frame; /* NULL for the interpreter's own plumbing */
    bool was_called_natively;     /* so it is the last for one frame of the evaluation loop */
    uint64_t rest;                /* the stack of its callers */
};

/* The innermost step of a stack; NULL at its end. */
const struct cg_python_step *cg_python_step_of(uint64_t stack);

bool cg_python_is_interpreter(uintptr_t pc);
/* Whether the code allocates buffers on a script's behalf, so that only the script's line says
 * which one a block is. */
bool cg_python_allocates_at(uintptr_t pc);
