/* Finds and decodes the .eh_frame entry of a function. The loaded tables are trusted to be as a
 * linker writes them; within an entry, no read passes its end. */
#pragma once

#include "base/compiler.h"

/* A read past the end, or of something unsupported, yields 0, sets `failed` and empties it. */
struct cg_bytes {
    const uint8_t *at, *end;
    bool failed;
};

void cg_bytes_fail(struct cg_bytes *bytes);
/* Splits off the next `count` bytes. */
struct cg_bytes cg_bytes_take(struct cg_bytes *bytes, size_t count);
uint64_t cg_bytes_fixed(struct cg_bytes *bytes, size_t width);
uint64_t cg_bytes_uleb(struct cg_bytes *bytes);
int64_t cg_bytes_sleb(struct cg_bytes *bytes);

struct cg_frame_entry {
    uintptr_t function;
    uint64_t code_factor;
    int64_t data_factor;
    uint64_t return_register;
    unsigned address_encoding;
    bool has_augmentation, is_signal_frame;
    struct cg_bytes common_program, program;
};

bool cg_eh_frame_find(uintptr_t instruction, struct cg_frame_entry *entry);
