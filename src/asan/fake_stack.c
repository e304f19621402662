#include "asan/fake_stack.h"

#include "os/module.h"
#include "os/os.h"
#include <pthread.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
CG_WEAK void *__asan_get_current_fake_stack(void);

enum {
    /* Compiled code writes these at the start of a frame, on entry and on return. */
    LIVE_FRAME_MARK = 0x41b58ab3,
    RETURNED_FRAME_MARK = 0x45e0360e,
    LARGEST_FRAME_BYTES = 64 * 1024,
    /* A header with a word for each class of frames, and then the logarithm of a class's bytes. */
    FRAME_CLASSES = 11,
    LEAST_CLASS_BITS = 16,
    MOST_CLASS_BITS = 28
};

/* Each is a distance from a thread's descriptor. */
static uintptr_t runtime_tls, slot; /* the slot is 0 while unknown */
static size_t runtime_tls_bytes;

static uintptr_t own_fake_stack(void) {
    return __asan_get_current_fake_stack ? (uintptr_t)__asan_get_current_fake_stack() : 0;
}

/* A thread may get its fake stack late, so this is tried again at each scan. */
static void search_for_slot(void) {
    uintptr_t own = own_fake_stack();
    for (size_t at = 0; own && !slot && at + sizeof own <= runtime_tls_bytes; at += sizeof own)
        if (*(const uintptr_t *)((uintptr_t)pthread_self() + runtime_tls + at) == own)
            slot = runtime_tls + at;
}

void cg_fake_stack_note_tls(uintptr_t code, uintptr_t start, size_t bytes) {
    if (!cg_is_in_module_of(__asan_get_current_fake_stack, code))
        return;
    runtime_tls = start - (uintptr_t)pthread_self();
    runtime_tls_bytes = bytes;
    search_for_slot();
}

static bool read_word(uintptr_t address, uintptr_t *word) {
    return cg_read_through_kernel(word, address, sizeof *word) == sizeof *word;
}

bool cg_fake_stack_of(uintptr_t descriptor, uintptr_t *start, uintptr_t *end) {
    *start = *end = 0;
    search_for_slot();
    if (!slot)
        return !own_fake_stack();
    uintptr_t header = 0;
    uintptr_t class_bits = 0;
    if (!read_word(descriptor + slot, &header) || !header ||
        !read_word(header + FRAME_CLASSES * sizeof header, &class_bits))
        return true; /* it has none yet, or has just ended */
    if (class_bits < LEAST_CLASS_BITS || class_bits > MOST_CLASS_BITS)
        return false;
    *start = header;
    *end = header + ((uintptr_t)(FRAME_CLASSES + 1) << class_bits); /* more than the header takes */
    return true;
}

bool cg_fake_stack_word_is_live(struct cg_fake_stack_reader *reader, uintptr_t word) {
    if (word == LIVE_FRAME_MARK)
        reader->live_words = LARGEST_FRAME_BYTES / sizeof word;
    else if (word == RETURNED_FRAME_MARK)
        reader->live_words = 0;
    else if (reader->live_words)
        reader->live_words--;
    return reader->live_words;
}
