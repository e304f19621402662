#include "trap/pages.h"

#include "trap/lock.h"
#include <sys/mman.h>

struct cg_lock cg_trap_lock;
_Atomic bool cg_traps_lie_on_live_pages;

static bool protect(const struct cg_page_trap *trap, enum cg_page_trap_kind kind) {
    static const int protections[] = {[CG_TRAP_LIFTED] = PROT_READ | PROT_WRITE,
                                      [CG_TRAP_ANY_ACCESS] = PROT_NONE,
                                      [CG_TRAP_STORES] = PROT_READ,
                                      [CG_TRAP_LOADS_AND_STORES] = PROT_NONE};
    return cg_pages_protect((void *)trap->start, trap->end - trap->start, protections[kind]);
}

bool cg_page_trap_set(struct cg_page_trap *trap, uintptr_t start, uintptr_t end,
                      enum cg_page_trap_kind kind) {
    uint64_t blocked = cg_traps_enter();
    if (trap->kind)
        protect(trap, CG_TRAP_LIFTED);
    *trap = (struct cg_page_trap){.start = start, .end = end, .kind = kind, .pauses = trap->pauses};
    if (cg_page_trap_is_stepped(trap))
        cg_traps_lie_on_live_pages = true;
    bool is_set = trap->pauses || protect(trap, kind);
    if (!is_set) {
        trap->kind = CG_TRAP_LIFTED;
        protect(trap, CG_TRAP_LIFTED); /* it may have failed halfway */
    }
    cg_traps_leave(blocked);
    return is_set;
}

void cg_page_trap_adopt(struct cg_page_trap *trap, uintptr_t start, uintptr_t end) {
    *trap = (struct cg_page_trap){.start = start, .end = end, .kind = CG_TRAP_ANY_ACCESS};
}

void cg_page_trap_lift(struct cg_page_trap *trap) {
    if (!trap->kind)
        return;
    uint64_t blocked = cg_traps_enter();
    if (trap->kind)
        protect(trap, CG_TRAP_LIFTED);
    trap->kind = CG_TRAP_LIFTED;
    cg_traps_leave(blocked);
}

void cg_page_trap_forget(struct cg_page_trap *trap) {
    if (!trap->end)
        return;
    uint64_t blocked = cg_traps_enter();
    *trap = (struct cg_page_trap){0};
    cg_traps_leave(blocked);
}

void cg_page_trap_pause(struct cg_page_trap *trap) {
    if (!trap->end)
        return;
    uint64_t blocked = cg_traps_enter();
    if (!trap->pauses++ && trap->kind)
        protect(trap, CG_TRAP_LIFTED);
    cg_traps_leave(blocked);
}

void cg_page_trap_resume(struct cg_page_trap *trap) {
    if (!trap->end)
        return;
    uint64_t blocked = cg_traps_enter();
    if (trap->pauses && !--trap->pauses && trap->kind)
        protect(trap, trap->kind);
    cg_traps_leave(blocked);
}
