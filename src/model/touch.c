#include "model/touch.h"

#include "os/arch.h"
#include "os/module.h"
#include "os/os.h"
#include "symbols/instruction.h"
#include "symbols/symbols.h"
#include <gnu/libc-version.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    STACK_BYTES = 256 * 1024
};

static bool is_own_code(uintptr_t pc) {
    return cg_is_in_module_of(is_own_code, pc);
}

bool cg_is_libc_code(uintptr_t pc) {
    return cg_is_in_module_of(gnu_get_libc_version(), pc);
}

bool cg_touch_is_programs(const struct cg_crash *trap) {
    return !trap->is_in_driver && !is_own_code(cg_context_pc(trap->context));
}

struct judgement {
    void (*judge)(const void *argument);
    const void *argument;
};

/* The kernel would take the signal stack for idle now, and let the next signal overwrite it. */
static void judge_without_signal_stack(const void *argument) {
    const struct judgement *judgement = argument;
    stack_t before;
    syscall(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, &before);
    judgement->judge(judgement->argument);
    cg_signals_block_all();
    syscall(SYS_sigaltstack, &before, NULL);
}

void cg_touch_judge(void (*judge)(const void *argument), const void *argument) {
    char *stack = cg_thread_storage(CG_SLOT_TRAP_STACK, STACK_BYTES);
    if (!stack)
        return;
    uint64_t blocked = cg_signals_block_all();
    cg_call_on_stack(&(struct judgement){judge, argument}, judge_without_signal_stack,
                     stack + STACK_BYTES);
    cg_signals_restore(blocked);
}

static uintptr_t register_in(const void *context, int number) {
    return number < 0 ? 0
                      : *(const uintptr_t *)cg_context_register_slot((uintptr_t)context, number);
}

static uintptr_t address_of(const struct cg_instruction *instruction, const void *context) {
    return register_in(context, instruction->base) +
           register_in(context, instruction->index) * instruction->scale +
           instruction->displacement;
}

struct cg_touch cg_touch_at(const struct cg_crash *trap) {
    struct cg_touch touch = {.access = trap->access, .site = cg_site_of_signal(trap->context)};
    uintptr_t pc = cg_context_pc(trap->context), fault = trap->access.start;
    struct cg_instruction instruction;
    bool is_decoded = cg_instruction_at(pc, &instruction);
    touch.may_fault_idly = is_decoded && instruction.may_fault_idly;
    if (is_decoded && instruction.has_address &&
        fault - address_of(&instruction, trap->context) < instruction.bytes) {
        touch.access.start = address_of(&instruction, trap->context);
        touch.access.bytes = instruction.bytes;
        touch.is_scalar = instruction.is_scalar;
    } else if (fault % cg_page_size() == 0 && !(is_decoded && instruction.repeats) &&
               cg_is_readable(fault - 1)) {
        touch.access.start = 0; /* it may have begun on the page before */
    }
    return touch;
}

/* A load that overwrote its own address is found by its value. 0 unless just one place fits. */
static uintptr_t find_source(uint64_t value, size_t width, uintptr_t watched, size_t bytes) {
    uintptr_t found = 0;
    for (uintptr_t start = watched - width + 1; start < watched + bytes; start++) {
        uint64_t there = 0;
        if (!cg_is_readable(start) || !cg_is_readable(start + width - 1))
            continue;
        for (size_t i = width; i--;)
            there = there << 8 | *(const volatile uint8_t *)(start + i);
        if ((there ^ value) << (64 - 8 * width))
            continue;
        if (found && (found < watched || start + width > watched + bytes))
            return 0;
        found = found ? found : start;
    }
    return found;
}

struct cg_touch cg_touch_before(const struct cg_crash *trap, uintptr_t watched, size_t bytes) {
    const void *context = trap->context;
    uintptr_t pc = cg_context_pc(context), start = 0;
    struct cg_instruction last, next;
    bool is_last = cg_instruction_before(pc, &last) && (last.bytes || last.repeats);
    if (is_last && last.has_address && !last.changes_address) {
        start = address_of(&last, context);
        is_last = start < watched + bytes && watched < start + last.bytes;
    } else if (is_last && last.loads_into >= 0) {
        start = find_source(register_in(context, last.loads_into), last.bytes, watched, bytes);
    }
    if (is_last)
        return (struct cg_touch){
            .access = {start, last.bytes, last.writes ? CG_ACCESS_WRITE : CG_ACCESS_READ},
            .site = cg_site_of_signal_from(context, pc - 1),
            .is_scalar = last.is_scalar};
    /* A repeating instruction may not have finished. */
    if (cg_instruction_at(pc, &next) && next.repeats)
        return (struct cg_touch){.access.kind = next.writes ? CG_ACCESS_WRITE : CG_ACCESS_READ,
                                 .site = cg_site_of_signal(context)};
    return (struct cg_touch){.site = cg_site_of_signal_from(context, pc - 1)};
}

bool cg_touch_has_line(const struct cg_touch *touch) {
    const uintptr_t *addresses = NULL;
    const struct cg_frame *frames = NULL;
    size_t depth = cg_site_frames(touch->site, &addresses), first = 0;
    while (first < depth && (cg_is_libc_code(addresses[first]) || is_own_code(addresses[first])))
        first++;
    return first < depth && cg_symbols_frames(addresses[first], &frames) && frames->file;
}
