/* With detect_stack_use_after_return, ASan keeps each thread's locals apart from its stack, in
 * frames that it reuses slowly. It answers questions only about the calling thread's. */
#pragma once

#include "base/compiler.h"

/* Takes an address in each module, and its thread-local block in the calling thread. ASan's own
 * block holds the address of the thread's fake stack. */
void cg_fake_stack_note_tls(uintptr_t code, uintptr_t start, size_t bytes);

/* That of the thread with this pthread_t; empty if it has none. False if that cannot be told. */
bool cg_fake_stack_of(uintptr_t descriptor, uintptr_t *start, uintptr_t *end);

struct cg_fake_stack_reader {
    size_t live_words; /* at most, before the current frame ends */
};

/* Takes a fake stack's words in order. False for those of a function that has returned. */
bool cg_fake_stack_word_is_live(struct cg_fake_stack_reader *reader, uintptr_t word);
