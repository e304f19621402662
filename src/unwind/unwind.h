/* Walks a call stack by its .eh_frame tables. It takes no lock, calls no malloc and cannot fault on
 * a smashed stack, so a signal handler may use it, also one that interrupts it.
 *
 *     struct cg_cursor frame;
 *     cg_unwind_here(&frame);
 *     do
 *         if (cg_frame_holds(&frame, address)) ...
 *     while (cg_unwind_step(&frame));
 */
#pragma once

#include "unwind/cfi.h"
#include "unwind/site.h"

struct cg_read_log;

/* One frame. A cursor may be copied, and is valid for as long as its frame is live. */
struct cg_cursor {
    uintptr_t pc; /* a return address, unless is_interrupted */
    uintptr_t sp;
    uintptr_t cfa;       /* the caller's sp; 0 if unknown, and in a signal's trampoline */
    uintptr_t function;  /* where it, or its cold part, starts; 0 if unknown */
    bool is_interrupted; /* by a signal: the instruction at pc has yet to run */

    /* The rest is private. */
    bool has_probed;
    uint8_t signals_crossed;
    unsigned generation;
    uint32_t known, in_memory; /* a bit for each register; in memory, the value is its address */
    uintptr_t registers[CG_REGISTER_COUNT];
    uintptr_t readable_low, readable_high;
    struct cg_read_log *log;
    struct cg_step step;
};

static inline bool cg_frame_holds(const struct cg_cursor *frame, uintptr_t address) {
    return address >= frame->sp && address < frame->cfa;
}

void cg_unwind_from_captured(struct cg_cursor *cursor);

/* Starts at the calling function, with all its callee-saved registers. */
CG_INLINE void cg_unwind_here(struct cg_cursor *cursor) {
    cg_capture_registers(cursor->registers);
    cg_unwind_from_captured(cursor);
}

/* Of the registers only sp and fp are known, until a frame restores others. */
void cg_unwind_from_caller(struct cg_cursor *cursor, const struct cg_caller *caller);
/* From a signal handler's third argument, with every register. */
void cg_unwind_from_signal(struct cg_cursor *cursor, const void *context);

/* Moves to the caller. False, with the frame unchanged, at the outermost frame or where the way on
 * is unknown. The last frame of a smashed stack may have any pc. */
bool cg_unwind_step(struct cg_cursor *cursor);

/* An address within the frame's current instruction, by which to look up lines and variables. */
static inline uintptr_t cg_unwind_instruction(const struct cg_cursor *cursor) {
    return cursor->pc - !cursor->is_interrupted;
}

/* A register's value in this frame; false if it is unknown. */
bool cg_unwind_register(struct cg_cursor *cursor, unsigned dwarf_number, uintptr_t *value);

/* Where this frame keeps its caller's value of a general register; 0 if not in memory. */
uintptr_t cg_unwind_saved_slot(struct cg_cursor *cursor, unsigned dwarf_number);

static inline uintptr_t cg_unwind_return_slot(struct cg_cursor *cursor) {
    return cg_unwind_saved_slot(cursor, CG_REGISTER_RETURN);
}

/* The stack from this frame out to the one with that CFA, or with 0 all of it. Moves the cursor. */
cg_site cg_unwind_site(struct cg_cursor *cursor, uintptr_t last_cfa);

/* Every word that a walk depended on, in order. From one pc and sp, each read's address follows
 * from the values before it: if all are unchanged, so is the stack. */
struct cg_read {
    const uintptr_t *address;
    uintptr_t value;
};

struct cg_read_log {
    const uintptr_t *fp_address; /* logged as the address of the caller's fp, which has none */
    size_t count;
    bool is_repeatable; /* complete, and safe to read again in order up to the first difference */
    struct cg_read reads[2 * CG_SITE_MAX_FRAMES + 16];
};

/* Writes from 1 to `depth` frames in site.h's form, and returns how many. `log` may be NULL;
 * otherwise set its fp_address. */
size_t cg_unwind_trace(const struct cg_caller *caller, uintptr_t *frames, size_t depth,
                       struct cg_read_log *log);
