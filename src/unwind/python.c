/* A stack's hash is its innermost frame's plus a multiple of the rest's. One pass of loads gives
 * it, and only a stack that is new is walked again, for its names. Stacks share their outer steps.
 */
#include "unwind/python.h"

#include "base/arena.h"
#include "base/text.h"
#include "os/attempt.h"
#include "os/exports.h"
#include "os/module.h"
#include "unwind/python_layout.h"
#include <stdlib.h>

enum {
    BUCKET_BITS = 17,
    MOST_RECORDS = 1 << 20,
    TEXT_BYTES = 1024
};

static const uint64_t FACTOR = 0x9e3779b97f4a7c15ULL, INVERSE_FACTOR = 0xf1de83e19937733dULL;

bool cg_python_is_read;
atomic_bool cg_python_has_dropped;
static struct cg_python_layout layout;
static struct {
    uintptr_t (*thread_state)(void);
    int (*line_of)(uintptr_t code, int offset);
    uintptr_t code_type, string_type;
    struct cg_module module;
} python;

/* Under a stack's hash. A lone frame is a stack too, and lends the others its names. */
struct record {
    const struct record *next;
    uint64_t stack;
    struct cg_python_step step;
};

static const struct record *_Atomic buckets[1 << BUCKET_BITS];
static _Atomic unsigned record_count;

const struct cg_python_step *cg_python_step_of(uint64_t stack) {
    const struct record *record = stack ? buckets[cg_hash_bits(stack, BUCKET_BITS)] : NULL;
    while (record && record->stack != stack)
        record = record->next;
    return record ? &record->step : NULL;
}

static const struct cg_python_step *store(uint64_t stack, struct cg_python_step step) {
    struct record *record = cg_arena_alloc(sizeof *record);
    if (!record)
        return NULL;
    record_count++;
    const struct record *_Atomic *bucket = &buckets[cg_hash_bits(stack, BUCKET_BITS)];
    *record = (struct record){*bucket, stack, step};
    while (!atomic_compare_exchange_weak(bucket, &record->next, record)) {
    }
    return &record->step;
}

#define FIELD(type, object, offset) (*(const type *)((object) + (offset)))
#define WORD(object, offset) FIELD(uintptr_t, object, offset)

/* One frame, as read. */
struct place {
    uintptr_t code; /* 0 for the shim by which native code enters the loop */
    intptr_t offset;
    bool was_called_natively;
};

CG_INLINE struct place place_of(uintptr_t frame) {
    if (layout.code.bytecode == CG_PY_ABSENT)
        return (struct place){WORD(frame, layout.frame.code),
                              2 * (intptr_t)FIELD(int, frame, layout.frame.instruction), true};
    if (layout.frame.owner != CG_PY_ABSENT &&
        FIELD(char, frame, layout.frame.owner) >= CG_PY_FIRST_SHIM_OWNER)
        return (struct place){.was_called_natively = true};
    uintptr_t code = cg_align_down(WORD(frame, layout.frame.code), sizeof code); /* less its tag */
    return (struct place){
        code, (intptr_t)(WORD(frame, layout.frame.instruction) - code - layout.code.bytecode),
        layout.frame.is_entry != CG_PY_ABSENT && FIELD(char, frame, layout.frame.is_entry)};
}

/* Code that is compiled again and again reuses its addresses. Where code objects are not numbered,
 * some of their content has to do. */
CG_INLINE uint64_t identity_of(uintptr_t code) {
    if (CG_LIKELY(layout.code.version != CG_PY_ABSENT))
        return code + ((uint64_t)FIELD(uint32_t, code, layout.code.version) << 32);
    uintptr_t lines = WORD(code, layout.code.line_table);
    uint64_t content = WORD(lines, CG_PY_BYTES_DATA) ^ WORD(lines, CG_PY_LENGTH) << 32 ^
                       FIELD(unsigned, code, layout.code.first_line);
    return code + (WORD(code, layout.code.file) + (WORD(code, layout.code.name) << 17)) * FACTOR +
           content * INVERSE_FACTOR;
}

CG_INLINE uint64_t hash_of(struct place place) {
    if (!place.code)
        return FACTOR;
    uint64_t own = ((uint64_t)place.offset << 1 | place.was_called_natively) * INVERSE_FACTOR;
    unsigned __int128 product = (unsigned __int128)(identity_of(place.code) ^ own) * FACTOR;
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

/* No library call does this without the GIL or a locale. A lone surrogate stands for a raw byte. */
static void put_character(struct cg_text *text, uint32_t code) {
    bool is_raw = code < 0x80 || (code >= 0xdc80 && code <= 0xdcff);
    unsigned tail = is_raw ? 0 : 1 + (code >= 0x800) + (code >= 0x10000);
    char bytes[4] = {(char)((tail ? 0xff80 >> tail : 0) | code >> 6 * tail)};
    for (unsigned i = 1; i <= tail; i++)
        bytes[i] = (char)(0x80 | (code >> 6 * (tail - i) & 0x3f));
    cg_text_append(text, bytes, tail + 1);
}

static const char *text_of(uintptr_t string) {
    enum {
        IS_COMPACT = 0x20,
        IS_ASCII = 0x40
    };
    unsigned state = FIELD(uint8_t, string, CG_PY_STRING_STATE), width = state >> 2 & 7;
    if (WORD(string, CG_PY_TYPE) != python.string_type || !(state & IS_COMPACT))
        return NULL;
    char buffer[TEXT_BYTES];
    struct cg_text text = cg_text_in(buffer, sizeof buffer);
    uintptr_t data = string + (state & IS_ASCII ? layout.string.ascii : layout.string.wide);
    for (size_t i = 0; i < WORD(string, CG_PY_LENGTH) && !text.truncated; i++)
        put_character(&text, width == 1   ? FIELD(uint8_t, data, i)
                             : width == 2 ? FIELD(uint16_t, data, 2 * i)
                                          : FIELD(uint32_t, data, 4 * i));
    return cg_arena_copy_text(buffer, text.length);
}

/* A frame that has not reached its first line is the interpreter's own, as in a traceback. */
static bool is_running(struct place place) {
    if (!place.code || WORD(place.code, CG_PY_TYPE) != python.code_type)
        return false;
    return layout.code.bytecode == CG_PY_ABSENT ||
           (place.offset >= 2 * (intptr_t)FIELD(int, place.code, layout.code.first_traceable) &&
            place.offset < 2 * FIELD(intptr_t, place.code, CG_PY_LENGTH));
}

static const struct cg_python_step *learn_frame(struct place place, uint64_t hash) {
    struct cg_frame *frame = is_running(place) ? cg_arena_alloc(sizeof *frame) : NULL;
    if (frame) {
        int line = python.line_of(place.code, (int)place.offset);
        *frame = (struct cg_frame){
            .name = text_of(WORD(place.code, layout.code.name)),
            .file = text_of(WORD(place.code, layout.code.file)),
            .line = line > 0 ? (unsigned)line : FIELD(unsigned, place.code, layout.code.first_line),
            .is_python = true};
    }
    return store(hash, (struct cg_python_step){frame, place.was_called_natively, 0});
}

static CG_NOINLINE void learn(uintptr_t frame, uint64_t stack, size_t depth) {
    for (size_t i = 0; frame && i < depth && !cg_python_step_of(stack); i++) {
        const struct place place = place_of(frame);
        uint64_t own = hash_of(place), rest = (stack - own) * INVERSE_FACTOR;
        const struct cg_python_step *lone = cg_python_step_of(own);
        if (!lone && !(lone = learn_frame(place, own)))
            return;
        if (rest)
            store(stack, (struct cg_python_step){lone->frame, lone->was_called_natively, rest});
        stack = rest;
        frame = WORD(frame, layout.frame.previous);
    }
}

struct walk {
    uintptr_t thread_state;
    size_t depth;
    bool learns;
    uint64_t stack;
};

static void walk(void *argument) {
    struct walk *result = argument;
    uintptr_t top = WORD(result->thread_state, layout.thread.top);
    if (top && layout.thread.frame != CG_PY_ABSENT)
        top = WORD(top, layout.thread.frame);
    uint64_t stack = 0, power = 1;
    size_t left = result->depth;
    for (uintptr_t frame = top; frame && left--;
         frame = WORD(frame, layout.frame.previous), power *= FACTOR)
        stack += power * hash_of(place_of(frame));
    if (CG_UNLIKELY(result->learns) && stack && !cg_python_step_of(stack)) {
        if (record_count >= MOST_RECORDS) {
            cg_python_has_dropped = true;
            return;
        }
        learn(top, stack, result->depth);
    }
    result->stack = stack;
}

/* The links lead anywhere while greenlets swap C stacks, or an exit frees a daemon's state. */
uint64_t cg_python_stack(size_t depth, bool learns) {
    struct walk result = {python.thread_state(), depth, learns, 0};
    if (result.thread_state)
        cg_attempt(walk, &result);
    return result.stack;
}

bool cg_python_store_is_low(void) {
    return record_count >= MOST_RECORDS / 2;
}

bool cg_python_is_interpreter(uintptr_t pc) {
    return pc >= python.module.start && pc < python.module.end;
}

/* The interpreter's realloc ends in a tail call, so cuguard's own use of it counts too. */
bool cg_python_allocates_at(uintptr_t pc) {
    struct cg_module module;
    if (!cg_python_is_read || !cg_module_of(pc, &module))
        return false;
    const char *name = cg_base_name(module.path);
    return cg_python_is_interpreter(pc) || cg_starts_with(name, "_multiarray_umath.") ||
           cg_starts_with(name, "libcuguard.");
}

static const struct cg_python_layout *layout_of(const char *version) {
    char *end = NULL;
    if (!cg_starts_with(version, "3."))
        return NULL;
    unsigned long minor = strtoul(version + 2, &end, 10);
    unsigned long micro = *end ? strtoul(end + 1, NULL, 10) : 0;
    for (size_t i = 0; i < CG_COUNT(cg_python_layouts); i++)
        if (minor == cg_python_layouts[i].minor && micro >= cg_python_layouts[i].first_micro)
            return &cg_python_layouts[i];
    return NULL;
}

bool cg_python_frames_start(const struct link_map *interpreter) {
    const char *(*version)(void) = cg_definition_in(interpreter, "Py_GetVersion");
    const struct cg_python_layout *known = version ? layout_of(version()) : NULL;
    /* Free threading lengthens every object's head. */
    if (!known || cg_definition_in(interpreter, "_Py_DecRefShared"))
        return false;
    layout = *known;
    python.thread_state = cg_definition_in(interpreter, "PyGILState_GetThisThreadState");
    python.line_of = cg_definition_in(interpreter, "PyCode_Addr2Line");
    python.code_type = (uintptr_t)cg_variable_of(interpreter, "PyCode_Type");
    python.string_type = (uintptr_t)cg_variable_of(interpreter, "PyUnicode_Type");
    cg_python_is_read = python.thread_state && python.line_of &&
                        cg_module_of((uintptr_t)python.line_of, &python.module);
    return cg_python_is_read;
}
