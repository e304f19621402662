/* A slot is as large as the largest object that takes a turn in it, and some of those have no
 * name. So a copy that leaves a variable is proven wrong only if nothing else can be meant, or if
 * it goes on to something that cannot be a part of that slot. */
#include "canary/bounds_formula.h"
#include "canary/bounds_parts.h"

struct variable {
    const struct cg_slot *slot;
    uintptr_t start, end;
};

/* What a frame's variables say of one address. */
struct survey {
    struct variable tenant; /* the likeliest of those that hold it */
    uintptr_t reach;        /* the furthest end of any of them */
    uintptr_t reach_in_scope;
};

CG_INLINE bool locate(const struct cg_slot *slot, struct cg_cursor *frame,
                      struct variable *variable) {
    uintptr_t size;
    variable->slot = slot;
    return cg_formula_value(&slot->address, frame, &variable->start) &&
           cg_formula_value(&slot->size, frame, &size) && size &&
           !__builtin_add_overflow(variable->start, size, &variable->end);
}

static bool holds(const struct variable *variable, uintptr_t address) {
    return address >= variable->start && address < variable->end;
}

static const struct cg_slots *slots_of(const struct cg_cursor *frame) {
    return cg_symbols_slots(cg_unwind_instruction(frame));
}

static bool is_fixed(const struct cg_slot *slot) {
    return slot->address.count == 1 && slot->address.terms->operation == CG_PUSH_CFA &&
           slot->size.count == 1 && slot->size.terms->operation == CG_PUSH_CONSTANT;
}

bool cg_frame_is_fixed(const struct cg_cursor *frame) {
    const struct cg_slots *table = slots_of(frame);
    for (size_t i = 0; i < table->count; i++)
        if (!is_fixed(&table->slots[i]))
            return false;
    return true;
}

bool cg_frame_surely_fits(struct cg_cursor *frame, const struct cg_span *span,
                          uintptr_t *fixed_end) {
    const struct cg_slots *table = slots_of(frame);
    struct variable variable;
    for (size_t i = 0; i < table->count; i++) {
        const struct cg_slot *slot = &table->slots[i];
        if (slot->tenure != CG_TENURE_OUT_OF_SCOPE && locate(slot, frame, &variable) &&
            holds(&variable, span->start) && !cg_span_passes(span, variable.end)) {
            *fixed_end = is_fixed(slot) ? variable.end : 0;
            return true;
        }
    }
    return false;
}

static bool is_likelier(const struct variable *one, const struct variable *other) {
    if (!other->slot)
        return one->slot->tenure != CG_TENURE_HINT;
    if (one->slot->tenure != other->slot->tenure)
        return one->slot->tenure > other->slot->tenure;
    return one->end - one->start > other->end - other->start;
}

static void add_frame(struct survey *survey, struct cg_cursor *frame, uintptr_t address) {
    const struct cg_slots *table = slots_of(frame);
    struct variable variable;
    for (size_t i = 0; i < table->count; i++) {
        if (!locate(&table->slots[i], frame, &variable) || !holds(&variable, address))
            continue;
        survey->reach = cg_max(survey->reach, variable.end);
        if (variable.slot->tenure != CG_TENURE_OUT_OF_SCOPE)
            survey->reach_in_scope = cg_max(survey->reach_in_scope, variable.end);
        if (is_likelier(&variable, &survey->tenant))
            survey->tenant = variable;
    }
}

/* Where the first saved register at or after the address lies, or else the frame's end. */
static uintptr_t end_of_room(struct cg_cursor *frame, uintptr_t address) {
    uintptr_t end = frame->cfa;
    for (unsigned number = 0; number < CG_REGISTER_COUNT; number++) {
        uintptr_t slot = cg_unwind_saved_slot(frame, number);
        if (slot + sizeof slot > address)
            end = cg_min(end, slot);
    }
    return end;
}

static bool reaches_neighbour(struct cg_cursor *frame, const struct cg_span *span, uintptr_t from) {
    const struct cg_slots *table = slots_of(frame);
    struct variable variable;
    for (const struct cg_slot *slot = table->slots; slot < table->slots + table->count; slot++)
        if (slot->tenure >= CG_TENURE_UNDECLARED && slot->tenure != CG_TENURE_VALUE &&
            locate(slot, frame, &variable) && variable.start >= from &&
            cg_span_passes(span, variable.start))
            return true;
    return false;
}

/* The most that a temporary in the frame can hold for the code that makes this call. */
static uint64_t unplaced_bytes(struct cg_cursor *frame, struct cg_cursor *callee) {
    const struct cg_slots *outer = slots_of(frame), *inner = callee ? slots_of(callee) : outer;
    if (cg_is_runtime_copy(inner->function))
        return outer->unplaced_bytes;
    if (!inner->count && !inner->has_exact_scopes)
        return UINT64_MAX;
    return cg_max(outer->unplaced_bytes, inner->unplaced_bytes);
}

static void name(struct cg_bounds *bounds, const struct variable *variable) {
    cg_bounds_name(bounds, variable->start, variable->end - variable->start,
                   &variable->slot->names);
}

enum cg_bounds_verdict cg_frame_judge(struct cg_cursor *frame, struct cg_cursor *callee,
                                      const struct cg_span *span, struct cg_bounds *bounds) {
    const struct cg_slots *table = slots_of(frame);
    struct survey survey = {0};
    add_frame(&survey, frame, span->start);
    if (callee && callee->cfa)
        add_frame(&survey, callee, span->start);
    if (!cg_span_passes(span, survey.reach_in_scope))
        return CG_BOUNDS_FIT;
    enum cg_tenure tenure = survey.tenant.slot ? survey.tenant.slot->tenure : CG_TENURE_HINT;
    if (tenure < CG_TENURE_DECLARED && !table->has_exact_scopes &&
        !cg_span_passes(span, survey.reach))
        return CG_BOUNDS_FIT;

    uintptr_t room = end_of_room(frame, span->start);
    bool leaves_room = cg_span_passes(span, room);
    if (!survey.tenant.slot)
        return leaves_room ? cg_bounds_past_room(bounds, span, room, table->function)
                           : CG_BOUNDS_UNKNOWN;
    name(bounds, &survey.tenant);
    if (leaves_room || tenure == CG_TENURE_SOLE || reaches_neighbour(frame, span, survey.reach))
        return CG_BOUNDS_PAST_VARIABLE;
    bool may_be_temporary = span->bytes <= unplaced_bytes(frame, callee);
    if (tenure < (may_be_temporary ? CG_TENURE_DECLARED : CG_TENURE_VALUE))
        return CG_BOUNDS_UNKNOWN;
    /* More room before any neighbour than alignment explains suggests a larger object. */
    bool ends_in_padding = !cg_span_passes(span, survey.tenant.end + _Alignof(max_align_t) - 1);
    return span->is_write && ends_in_padding && !may_be_temporary && table->has_exact_scopes
               ? CG_BOUNDS_PAST_VARIABLE
               : CG_BOUNDS_SUSPECTED;
}

bool cg_frame_describe(struct cg_cursor *frame, uintptr_t address, struct cg_bounds *bounds) {
    struct survey survey = {0};
    add_frame(&survey, frame, address);
    if (!survey.tenant.slot || survey.tenant.slot->tenure < CG_TENURE_DECLARED)
        return false;
    name(bounds, &survey.tenant);
    return true;
}
