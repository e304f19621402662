#include "canary/frames.h"

#include "os/thread.h"
#include "report/report.h"
#include "unwind/unwind.h"

enum {
    MAX_FRAMES = 8192,
    BUFFERS_A_FRAME = 8
};

struct saved_word {
    const uintptr_t *slot; /* NULL if the frame does not keep it in memory */
    uintptr_t value;
};

/* An inlined function has an entry of its own, with the same frame as its host. */
struct frame {
    uintptr_t function;
    uintptr_t pc, cfa; /* at its entry */
    struct saved_word return_address, frame_pointer;
    size_t buffer_count;
    uintptr_t buffers[BUFFERS_A_FRAME];
};

struct shadow {
    unsigned thread;
    volatile bool is_busy; /* keeps an instrumented signal handler out */
    size_t depth;
    struct frame frames[MAX_FRAMES];
};

static struct shadow *own_shadow(void) {
    struct cg_thread *self = cg_this_thread;
    struct shadow *shadow = cg_thread_storage_if_made(CG_SLOT_FRAMES);
    if (shadow && shadow->thread != self->number) {
        shadow->thread = self->number;
        shadow->depth = 0;
        shadow->is_busy = false;
    }
    return shadow && !shadow->is_busy ? shadow : NULL;
}

static void set_busy(struct shadow *shadow, bool is_busy) {
    atomic_signal_fence(memory_order_seq_cst);
    shadow->is_busy = is_busy;
    atomic_signal_fence(memory_order_seq_cst);
}

static struct saved_word saved_at(uintptr_t slot) {
    return (struct saved_word){(const uintptr_t *)slot, slot ? *(const uintptr_t *)slot : 0};
}

/* longjmp and exceptions end functions without their exit calls. */
static bool has_ended(const struct frame *old, const struct frame *fresh) {
    return old->cfa < fresh->cfa ||
           (old->cfa == fresh->cfa &&
            (old->pc == fresh->pc || old->return_address.value != fresh->return_address.value));
}

void cg_frame_enter(uintptr_t function, const struct cg_caller *caller) {
    struct shadow *shadow = cg_thread_storage(CG_SLOT_FRAMES, sizeof *shadow) ? own_shadow() : NULL;
    /* Frames on other stacks come and go in no order that a shadow could follow. */
    if (!shadow || !cg_is_on_own_stack(caller->sp))
        return;
    struct cg_cursor cursor;
    cg_unwind_from_caller(&cursor, caller);
    if (!cursor.cfa)
        return;
    const struct frame fresh = {.function = function,
                                .pc = caller->pc,
                                .cfa = cursor.cfa,
                                .return_address = saved_at(cg_unwind_return_slot(&cursor)),
                                .frame_pointer =
                                    saved_at(cg_unwind_saved_slot(&cursor, CG_REGISTER_FP))};
    set_busy(shadow, true);
    while (shadow->depth && has_ended(&shadow->frames[shadow->depth - 1], &fresh))
        shadow->depth--;
    if (shadow->depth < MAX_FRAMES)
        shadow->frames[shadow->depth++] = fresh;
    set_busy(shadow, false);
}

static void add_buffer(struct frame *frame, uintptr_t buffer) {
    for (size_t i = 0; i < cg_min(frame->buffer_count, BUFFERS_A_FRAME); i++)
        if (frame->buffers[i] == buffer)
            return;
    frame->buffers[frame->buffer_count++ % BUFFERS_A_FRAME] = buffer;
}

void cg_frame_add_buffer(uintptr_t buffer) {
    struct shadow *shadow = own_shadow();
    if (shadow && shadow->depth)
        add_buffer(&shadow->frames[shadow->depth - 1], buffer);
}

/* A compiler may jump to the exit hook after the epilogue, so that the hook returns for the
 * function. */
static bool has_returned_soundly(const struct frame *frame, const struct cg_caller *caller) {
    return cg_code_address(frame->return_address.value) == cg_code_address(caller->pc);
}

static struct frame *find_exiting(struct shadow *shadow, uintptr_t function,
                                  const struct cg_caller *caller) {
    struct cg_cursor cursor;
    cg_unwind_from_caller(&cursor, caller);
    struct frame *left_by_jump = NULL;
    for (size_t i = shadow->depth; i--;) {
        struct frame *frame = &shadow->frames[i];
        if (frame->cfa > cg_max(cursor.cfa, caller->sp))
            break;
        if (frame->function != function)
            continue;
        if (frame->cfa == cursor.cfa ||
            (frame->cfa == caller->sp && has_returned_soundly(frame, caller)))
            return frame;
        if (frame->cfa == caller->sp && !left_by_jump)
            left_by_jump = frame;
    }
    /* A return address that leads into known code may just be an unshadowed frame's. */
    return cursor.function ? NULL : left_by_jump;
}

static const char *what_changed(const struct frame *frame, const struct cg_caller *caller) {
    const struct saved_word *back = &frame->return_address;
    const struct saved_word *pointer = &frame->frame_pointer;
    bool is_gone = frame->cfa == caller->sp;
    if (back->slot && (is_gone ? !has_returned_soundly(frame, caller) : *back->slot != back->value))
        return "return address";
    return pointer->slot && (is_gone ? caller->fp : *pointer->slot) != pointer->value
               ? "saved frame pointer"
               : NULL;
}

/* From the shadow, since the real stack may be garbage. */
static cg_site site_of(const struct shadow *shadow, const struct frame *frame,
                       const struct cg_caller *caller) {
    uintptr_t frames[CG_SITE_MAX_FRAMES] = {frame->cfa == caller->sp ? frame->pc : caller->pc};
    size_t count = 1;
    uintptr_t cfa = 0;
    for (size_t i = (size_t)(frame - shadow->frames) + 1; i-- && count < CG_COUNT(frames);) {
        if (shadow->frames[i].cfa != cfa)
            frames[count++] = cg_code_address(shadow->frames[i].return_address.value);
        cfa = shadow->frames[i].cfa;
    }
    return cg_site_intern(frames, count);
}

void cg_frame_exit(uintptr_t function, const struct cg_caller *caller,
                   void (*verify)(uintptr_t buffer, cg_site site)) {
    struct shadow *shadow = own_shadow();
    if (!shadow || !cg_is_on_own_stack(caller->sp))
        return;
    set_busy(shadow, true);
    struct frame *frame = find_exiting(shadow, function, caller);
    const char *changed = frame ? what_changed(frame, caller) : NULL;
    if (changed) {
        cg_report(&(struct cg_finding){.origin = CG_ORIGIN_HOST,
                                       .strength = CG_PROVEN,
                                       .problem = CG_FRAME_SMASHED,
                                       .detail = changed,
                                       .at = site_of(shadow, frame, caller)});
        cg_report_finish();
    }
    for (size_t i = 0; frame && i < cg_min(frame->buffer_count, BUFFERS_A_FRAME); i++) {
        verify(frame->buffers[i], site_of(shadow, frame, caller));
        if (frame > shadow->frames)
            add_buffer(frame - 1, frame->buffers[i]);
    }
    if (frame)
        shadow->depth = (size_t)(frame - shadow->frames);
    set_busy(shadow, false);
}
