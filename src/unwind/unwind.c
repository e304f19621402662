#include "unwind/unwind.h"

#include "os/module.h"
#include "os/os.h"
#include "os/thread.h"
#include "unwind/step_cache.h"

enum {
    WORD = sizeof(uintptr_t),
    SMALLEST_PAGE = 4096,
    /* Every other step moves up the stack, so only these could lead round in a circle. */
    MAX_SIGNAL_FRAMES = 32
};

CG_INLINE uint32_t bit(unsigned number) {
    return (uint32_t)1 << number;
}

CG_INLINE void log_read(struct cg_read_log *log, const uintptr_t *address, uintptr_t value) {
    if (CG_LIKELY(log->count < CG_COUNT(log->reads)))
        log->reads[log->count++] = (struct cg_read){address, value};
    else
        log->is_repeatable = false;
}

/* The thread's own stack is mapped from the running frame to its top. Of any other, only the page
 * in use is certain. */
CG_INLINE void assume_live_stack_readable(struct cg_cursor *cursor, uintptr_t live) {
    const struct cg_thread *self = cg_this_thread;
    cursor->readable_low = cg_align_down(live, SMALLEST_PAGE);
    cursor->readable_high = self && live >= self->stack_low && live < self->stack_high
                                ? self->stack_high
                                : cursor->readable_low + SMALLEST_PAGE;
}

static CG_NOINLINE bool probe(struct cg_cursor *cursor, uintptr_t address) {
    cursor->has_probed = true;
    if (address % WORD || !cg_is_readable(address))
        return false;
    uintptr_t page = cg_align_down(address, SMALLEST_PAGE);
    if (page != cursor->readable_high)
        cursor->readable_low = page;
    cursor->readable_high = page + SMALLEST_PAGE;
    return true;
}

CG_INLINE bool read_word(struct cg_cursor *cursor, uintptr_t address, uintptr_t *value) {
    if (CG_UNLIKELY(address < cursor->readable_low || address >= cursor->readable_high ||
                    address % WORD) &&
        !probe(cursor, address))
        return false;
    *value = *(const uintptr_t *)address;
    if (cursor->log)
        log_read(cursor->log, (const uintptr_t *)address, *value);
    return true;
}

/* A saved register is loaded only when it is needed, so a log holds no read that did not matter. */
CG_INLINE bool read_register(struct cg_cursor *cursor, unsigned number, uintptr_t *value) {
    if (number == CG_REGISTER_SP) {
        *value = cursor->sp;
        return true;
    }
    if (!(cursor->known & bit(number)))
        return false;
    if (cursor->in_memory & bit(number))
        return read_word(cursor, cursor->registers[number], value);
    *value = cursor->registers[number];
    if (cursor->log) /* a logged walk starts with no other register */
        log_read(cursor->log, cursor->log->fp_address, *value);
    return true;
}

/* 0 if the rule names no place in memory. */
CG_INLINE uintptr_t slot_of(struct cg_cursor *cursor, struct cg_rule rule) {
    uintptr_t base = cursor->cfa;
    if (CG_UNLIKELY(rule.kind != CG_RULE_AT_CFA) &&
        (rule.kind != CG_RULE_AT_FP || !read_register(cursor, CG_REGISTER_FP, &base)))
        return 0;
    return base + (intptr_t)rule.operand * WORD;
}

/* Sets the frame's function and CFA. */
CG_INLINE void describe_frame(struct cg_cursor *cursor) {
    const struct cg_step *step = &cursor->step;
    cg_step_cache_get(cg_unwind_instruction(cursor), cursor->generation, &cursor->step);
    cursor->function = step->function;
    cursor->cfa = 0;
    uintptr_t cfa;
    if ((step->kind != CG_STEP_DIRECT && step->kind != CG_STEP_INDIRECT) ||
        !read_register(cursor, step->cfa_register, &cfa))
        return;
    cfa += step->cfa_offset;
    if (CG_UNLIKELY(step->kind == CG_STEP_INDIRECT)) {
        if (!read_word(cursor, cfa, &cfa))
            return;
        cfa += step->cfa_addend;
    }
    /* Only a function that has called nothing can do without stack. */
    if (cfa > cursor->sp || (cfa == cursor->sp && cursor->is_interrupted))
        cursor->cfa = cfa;
}

static bool enter_context(struct cg_cursor *cursor, uintptr_t context) {
    uintptr_t pc, sp;
    if (!read_word(cursor, cg_context_pc_slot(context), &pc) ||
        !read_word(cursor, cg_context_register_slot(context, CG_REGISTER_SP), &sp))
        return false;
    cursor->pc = pc;
    cursor->sp = sp;
    cursor->is_interrupted = true;
    cursor->known = cursor->in_memory = UINT32_MAX;
    for (unsigned number = 0; number < CG_REGISTER_COUNT; number++)
        cursor->registers[number] = cg_context_register_slot(context, number);
    return true;
}

CG_INLINE void enter_caller(struct cg_cursor *cursor, uintptr_t return_address, uintptr_t sp) {
    cursor->pc = cg_code_address(return_address);
    cursor->sp = sp;
    cursor->is_interrupted = false;
    cursor->known &= CG_CALLEE_SAVED;
}

static CG_NOINLINE bool is_in_module(uintptr_t address) {
    struct cg_module module;
    return cg_module_of(address, &module);
}

/* After a call through a bad pointer, the return address is where the call left it. */
static bool leave_wild_call(struct cg_cursor *cursor) {
    uintptr_t address;
    if (!cursor->is_interrupted || cg_is_readable(cursor->pc))
        return false;
    bool found = CG_CALL_PUSH_BYTES != 0 ? read_word(cursor, cursor->sp, &address)
                                         : read_register(cursor, CG_REGISTER_RETURN, &address);
    if (!found || !is_in_module(cg_code_address(address)))
        return false;
    enter_caller(cursor, address, cursor->sp + CG_CALL_PUSH_BYTES);
    return true;
}

static CG_NOINLINE bool leave_frame_without_cfa(struct cg_cursor *cursor) {
    if (cursor->step.kind != CG_STEP_SIGNAL)
        return leave_wild_call(cursor);
    if (cursor->signals_crossed == MAX_SIGNAL_FRAMES)
        return false;
    cursor->signals_crossed++;
    return enter_context(cursor, cursor->sp + CG_SIGNAL_CONTEXT_OFFSET);
}

/* Each rule speaks of this frame's registers, so all are worked out before any takes effect. */
static CG_NOINLINE void apply_any_rules(struct cg_cursor *cursor) {
    const struct cg_step *step = &cursor->step;
    uintptr_t values[CG_CALLEE_SAVED_COUNT];
    uint32_t known = cursor->known, in_memory = cursor->in_memory;
    size_t count = step->rule_count;
    for (size_t i = 0; i < count; i++) {
        struct cg_rule rule = step->rules[i];
        bool is_moved = rule.kind == CG_RULE_IN_REGISTER;
        values[i] = is_moved ? cursor->registers[rule.operand] : slot_of(cursor, rule);
        bool is_known = is_moved ? cursor->known & bit(rule.operand) : values[i];
        bool is_in_memory = !is_moved || cursor->in_memory & bit(rule.operand);
        known = is_known ? known | bit(rule.number) : known & ~bit(rule.number);
        in_memory = is_in_memory ? in_memory | bit(rule.number) : in_memory & ~bit(rule.number);
    }
    for (size_t i = 0; i < count; i++)
        cursor->registers[step->rules[i].number] = values[i];
    cursor->known = known;
    cursor->in_memory = in_memory;
}

CG_INLINE void apply_rules(struct cg_cursor *cursor) {
    const struct cg_step *step = &cursor->step;
    if (CG_UNLIKELY(step->has_unusual_rule)) {
        apply_any_rules(cursor);
        return;
    }
    uint32_t saved = 0;
    uintptr_t cfa = cursor->cfa;
    for (size_t i = 0; i < step->rule_count; i++) {
        struct cg_rule rule = step->rules[i];
        cursor->registers[rule.number] = cfa + (intptr_t)rule.operand * WORD;
        saved |= bit(rule.number);
    }
    cursor->known |= saved;
    cursor->in_memory |= saved;
}

/* Leaves a described frame for its caller, which is not described yet. */
CG_INLINE bool leave_frame(struct cg_cursor *cursor) {
    if (CG_UNLIKELY(!cursor->cfa))
        return leave_frame_without_cfa(cursor);
    struct cg_rule rule = cursor->step.return_rule;
    uintptr_t slot = slot_of(cursor, rule), address;
    bool found = CG_LIKELY(slot) ? read_word(cursor, slot, &address)
                                 : rule.kind == CG_RULE_IN_REGISTER &&
                                       read_register(cursor, rule.operand, &address);
    if (!found || !address)
        return false;
    apply_rules(cursor);
    enter_caller(cursor, address, cursor->cfa);
    return true;
}

CG_INLINE void start(struct cg_cursor *cursor, uintptr_t pc, uintptr_t sp, uint32_t known) {
    cursor->known = known;
    cursor->in_memory = 0;
    cursor->has_probed = false;
    cursor->signals_crossed = 0;
    cursor->generation = cg_modules_generation();
    cursor->log = NULL;
    assume_live_stack_readable(cursor, (uintptr_t)__builtin_frame_address(0));
    enter_caller(cursor, pc, sp);
}

CG_INLINE void start_at_caller(struct cg_cursor *cursor, const struct cg_caller *caller) {
    start(cursor, caller->pc, caller->sp, bit(CG_REGISTER_FP));
    cursor->registers[CG_REGISTER_FP] = caller->fp;
}

void cg_unwind_from_captured(struct cg_cursor *cursor) {
    start(cursor, cursor->registers[CG_REGISTER_RETURN], cursor->registers[CG_REGISTER_SP],
          CG_CALLEE_SAVED);
    describe_frame(cursor);
}

void cg_unwind_from_caller(struct cg_cursor *cursor, const struct cg_caller *caller) {
    start_at_caller(cursor, caller);
    describe_frame(cursor);
}

void cg_unwind_from_signal(struct cg_cursor *cursor, const void *context) {
    start(cursor, 0, 0, 0);
    enter_context(cursor, (uintptr_t)context);
    describe_frame(cursor);
}

bool cg_unwind_step(struct cg_cursor *cursor) {
    if (!leave_frame(cursor))
        return false;
    describe_frame(cursor);
    return true;
}

bool cg_unwind_register(struct cg_cursor *cursor, unsigned dwarf_number, uintptr_t *value) {
    return dwarf_number < CG_REGISTER_COUNT && read_register(cursor, dwarf_number, value);
}

uintptr_t cg_unwind_saved_slot(struct cg_cursor *cursor, unsigned dwarf_number) {
    if (!cursor->cfa)
        return 0;
    if (dwarf_number == CG_REGISTER_RETURN)
        return slot_of(cursor, cursor->step.return_rule);
    for (size_t i = 0; i < cursor->step.rule_count; i++)
        if (cursor->step.rules[i].number == dwarf_number)
            return slot_of(cursor, cursor->step.rules[i]);
    return 0;
}

size_t cg_unwind_trace(const struct cg_caller *caller, uintptr_t *frames, size_t depth,
                       struct cg_read_log *log) {
    struct cg_cursor cursor;
    start_at_caller(&cursor, caller);
    cursor.log = log;
    if (log) {
        log->count = 0;
        log->is_repeatable = true;
    }
    size_t count = 0;
    do {
        frames[count++] = cg_unwind_instruction(&cursor) + 1;
        /* A probed page may be a neighbour of a coroutine's stack, or where a smashed frame
         * points, and be unmapped later. Only a return address in it shows that it is stack. */
        if (CG_UNLIKELY(cursor.has_probed) && is_in_module(cursor.pc))
            cursor.has_probed = false;
        if (count >= depth)
            break;
        describe_frame(&cursor);
    } while (leave_frame(&cursor));
    if (log && cursor.has_probed)
        log->is_repeatable = false;
    return count;
}

cg_site cg_unwind_site(struct cg_cursor *cursor, uintptr_t last_cfa) {
    uintptr_t frames[CG_SITE_MAX_FRAMES];
    size_t count = 0;
    do
        frames[count++] = cg_unwind_instruction(cursor) + 1;
    while (count < CG_COUNT(frames) && (!last_cfa || cursor->cfa != last_cfa) &&
           cg_unwind_step(cursor));
    return cg_site_intern(frames, count);
}
