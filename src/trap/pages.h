/* Pages that raise SIGSEGV when they are touched. All of it is signal-safe. */
#pragma once

#include "base/compiler.h"

enum cg_page_trap_kind {
    CG_TRAP_LIFTED,
    CG_TRAP_ANY_ACCESS,
    /* These two lie on pages that are in use: see step.h. */
    CG_TRAP_STORES,
    CG_TRAP_LOADS_AND_STORES
};

/* Lies in the record of the block that it serves, and so is never freed. A zeroed one is lifted. */
struct cg_page_trap {
    _Atomic uintptr_t start, end;
    _Atomic enum cg_page_trap_kind kind;
    unsigned pauses;
    _Atomic unsigned steps;
};

/* Whether a trap has ever been set on pages that are in use. */
extern CG_HIDDEN _Atomic bool cg_traps_lie_on_live_pages;

/* Takes whole pages, and lifts those that it had. False if the kernel has no mapping to spare. */
bool cg_page_trap_set(struct cg_page_trap *trap, uintptr_t start, uintptr_t end,
                      enum cg_page_trap_kind kind);
/* For pages that have no access already. */
void cg_page_trap_adopt(struct cg_page_trap *trap, uintptr_t start, uintptr_t end);

/* Opens the pages for good. It still covers them, for a thread that faulted just before. */
void cg_page_trap_lift(struct cg_page_trap *trap);
/* Leaves the pages as they are, which are about to be unmapped or to get another use. */
void cg_page_trap_forget(struct cg_page_trap *trap);

/* Opens the pages for a moment. Pauses nest. */
void cg_page_trap_pause(struct cg_page_trap *trap);
void cg_page_trap_resume(struct cg_page_trap *trap);

static inline bool cg_page_trap_covers(const struct cg_page_trap *trap, uintptr_t address) {
    return address >= trap->start && address < trap->end;
}

static inline bool cg_page_trap_is_stepped(const struct cg_page_trap *trap) {
    return trap && trap->kind >= CG_TRAP_STORES;
}
