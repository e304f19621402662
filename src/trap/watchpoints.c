#include "trap/watchpoints.h"

#include "trap/lock.h"
#include "trap/means.h"
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    WATCHPOINTS = 4,
    LOWEST_DESCRIPTOR = 900, /* out of the way of a program that counts on low numbers */

    /* The headers of Linux 4.18 lack these. */
    SIGNAL_CODE = 6,
    SIGNAL_IS_LATE = 1
};

static const uint64_t own_signal_data = 0x63756775617264;

/* struct perf_event_attr and the end of siginfo_t, as of Linux 6.1. */
union attributes {
    struct perf_event_attr known;
    struct {
        uint64_t head[5], flags, middle[9], signal_data;
    };
};
static const uint64_t inherit_thread = 1ULL << 35, remove_on_exec = 1ULL << 36,
                      sigtrap = 1ULL << 37;
struct __attribute__((may_alias)) signal_details {
    uintptr_t address;
    uint64_t data;
    uint32_t type, flags;
};

static struct slot {
    struct cg_watchpoint watchpoint;
    uint64_t id, turn, ends_at;
    int descriptor;
} slots[WATCHPOINTS];
static _Atomic unsigned open_count;
static uint64_t turns, total_wear;
_Atomic unsigned cg_watchpoints_in_use;

static union attributes attributes_for(struct cg_watchpoint watchpoint) {
    union attributes attributes;
    __builtin_memset(&attributes, 0, sizeof attributes);
    struct perf_event_attr *known = &attributes.known;
    known->type = PERF_TYPE_BREAKPOINT;
    known->size = sizeof attributes;
    known->sample_period = 1;
    known->disabled = !watchpoint.owner;
    known->inherit = known->exclude_kernel = known->exclude_hv = true;
    known->bp_type = watchpoint.ignores_loads ? HW_BREAKPOINT_W : HW_BREAKPOINT_RW;
    known->bp_addr = watchpoint.address;
    known->bp_len = watchpoint.bytes;
    attributes.flags |= inherit_thread | remove_on_exec | sigtrap;
    attributes.signal_data = own_signal_data;
    return attributes;
}

static bool open_slot(struct slot *slot) {
    union attributes idle =
        attributes_for((struct cg_watchpoint){.address = (uintptr_t)&turns, .bytes = 1});
    long low = syscall(SYS_perf_event_open, &idle, 0L, -1L, -1L, PERF_FLAG_FD_CLOEXEC);
    if (low < 0)
        return false;
    *slot = (struct slot){.descriptor = fcntl((int)low, F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR)};
    syscall(SYS_close, low);
    return syscall(SYS_ioctl, slot->descriptor, PERF_EVENT_IOC_ID, &slot->id) == 0;
}

const char *cg_watchpoints_open(void) {
    CG_KEEP_ERRNO;
    const char *obstacle = cg_watchpoints_obstacle();
    if (obstacle)
        return obstacle;
    while (open_count < WATCHPOINTS && open_slot(&slots[open_count]))
        open_count++;
    if (open_count)
        return NULL;
    return errno == EACCES || errno == EPERM ? "kernel.perf_event_paranoid is above 2"
                                             : "the system has none to give";
}

/* The program may have closed the descriptor, and the number may be one of its own by now. */
static bool is_still_ours(const struct slot *slot) {
    uint64_t id = 0;
    return syscall(SYS_ioctl, slot->descriptor, PERF_EVENT_IOC_ID, &id) == 0 && id == slot->id;
}

void cg_watchpoints_close(void) {
    if (!open_count)
        return;
    CG_KEEP_ERRNO;
    uint64_t blocked = cg_traps_enter();
    for (; open_count; open_count--)
        if (is_still_ours(&slots[open_count - 1]))
            syscall(SYS_close, slots[open_count - 1].descriptor);
    cg_watchpoints_in_use = 0;
    cg_traps_leave(blocked);
}

static bool move_locked(struct slot *slot, struct cg_watchpoint watchpoint) {
    CG_KEEP_ERRNO;
    union attributes attributes = attributes_for(watchpoint);
    if (!is_still_ours(slot) ||
        syscall(SYS_ioctl, slot->descriptor, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &attributes) != 0)
        watchpoint.owner = 0;
    cg_watchpoints_in_use += (watchpoint.owner != 0) - (slot->watchpoint.owner != 0);
    slot->watchpoint = watchpoint;
    return watchpoint.owner;
}

static void lift_locked(struct slot *slot) {
    move_locked(slot, (struct cg_watchpoint){.address = slot->watchpoint.address,
                                             .bytes = slot->watchpoint.bytes});
}

static struct slot *slot_at_locked(uintptr_t address) {
    for (struct slot *slot = slots; slot < slots + open_count; slot++)
        if (slot->watchpoint.owner && slot->watchpoint.address == address)
            return slot;
    return NULL;
}

/* Overruns of an end are the commoner, so those before other blocks give way first. */
static uint64_t worth_of(const struct slot *slot, uintptr_t newcomer) {
    const struct cg_watchpoint *held = &slot->watchpoint;
    if (!held->owner)
        return 0;
    if (held->rank)
        return ((uint64_t)held->rank << 60) + slot->turn;
    return slot->turn + (held->address >= held->owner || held->owner == newcomer ? turns : 0);
}

static struct slot *cheapest_locked(uintptr_t newcomer) {
    struct slot *cheapest = NULL;
    for (struct slot *slot = slots; slot < slots + open_count; slot++)
        if (!cheapest || worth_of(slot, newcomer) < worth_of(cheapest, newcomer))
            cheapest = slot;
    return cheapest;
}

bool cg_watchpoint_set(struct cg_watchpoint watchpoint) {
    if (!open_count)
        return false;
    uint64_t blocked = cg_traps_enter();
    struct slot *same = slot_at_locked(watchpoint.address);
    struct slot *slot = same ? same : cheapest_locked(watchpoint.owner);
    const struct cg_watchpoint *held = slot ? &slot->watchpoint : NULL;
    bool is_there = same && held->owner == watchpoint.owner && held->bytes == watchpoint.bytes &&
                    held->ignores_loads <= watchpoint.ignores_loads;
    bool gives_way = held && (!held->owner || !held->rank ||
                              held->rank < watchpoint.rank + (same || !watchpoint.ignores_loads));
    bool is_set = is_there || (gives_way && move_locked(slot, watchpoint));
    if (is_set) {
        slot->turn = ++turns;
        slot->ends_at = total_wear + CG_WATCH_LIFE;
    }
    cg_traps_leave(blocked);
    return is_set;
}

void cg_watchpoints_lift(uintptr_t owner) {
    if (!cg_watchpoints_in_use)
        return;
    uint64_t blocked = cg_traps_enter();
    for (struct slot *slot = slots; slot < slots + open_count; slot++)
        if (slot->watchpoint.owner == owner)
            lift_locked(slot);
    cg_traps_leave(blocked);
}

void cg_watchpoints_keep(uintptr_t owner) {
    uint64_t blocked = cg_traps_enter();
    for (struct slot *slot = slots; slot < slots + open_count; slot++)
        if (slot->watchpoint.owner == owner)
            slot->watchpoint.rank = CG_WATCH_KEPT;
    cg_traps_leave(blocked);
}

bool cg_watchpoints_are_on_guards(void) {
    bool is_any = false;
    uint64_t blocked = cg_traps_enter();
    for (struct slot *slot = slots; slot < slots + open_count; slot++)
        is_any |= slot->watchpoint.owner && slot->watchpoint.rank == CG_WATCH_GUARD;
    cg_traps_leave(blocked);
    return is_any;
}

unsigned cg_watchpoints_wear(size_t wear) {
    if (!cg_watchpoints_in_use)
        return 0;
    uint64_t blocked = cg_traps_enter();
    unsigned before = cg_watchpoints_in_use;
    total_wear += wear;
    for (struct slot *slot = slots; slot < slots + open_count; slot++)
        if (slot->watchpoint.owner && slot->ends_at <= total_wear &&
            slot->watchpoint.rank != CG_WATCH_KEPT)
            lift_locked(slot);
    unsigned ended = before - cg_watchpoints_in_use;
    cg_traps_leave(blocked);
    return ended;
}

bool cg_watchpoint_has_fired(const siginfo_t *info, struct cg_watchpoint *fired) {
    const struct signal_details *details = (const struct signal_details *)&info->si_addr;
    if (info->si_signo != SIGTRAP || info->si_code != SIGNAL_CODE ||
        details->data != own_signal_data)
        return false;
    uint64_t blocked = cg_traps_enter();
    const struct slot *slot = slot_at_locked(details->address);
    *fired =
        slot && !(details->flags & SIGNAL_IS_LATE) ? slot->watchpoint : (struct cg_watchpoint){0};
    cg_traps_leave(blocked);
    cg_watchpoints_wear(CG_WEAR_OF_HIT);
    return true;
}
