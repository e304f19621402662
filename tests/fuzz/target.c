#include "target.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct held {
    struct held *next;
    void *block;
} * held;

_Noreturn void property_failed(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: %s does not hold\n", file, line, condition);
    abort();
}

static void *hold(void *block) {
    struct held *entry = malloc(sizeof *entry);
    HOLDS(entry && block);
    *entry = (struct held){held, block};
    held = entry;
    return block;
}

void *__wrap_cg_arena_alloc(size_t bytes) {
    return hold(calloc(1, bytes));
}

char *__wrap_cg_arena_copy_text(const char *text, size_t length) {
    return memcpy(__wrap_cg_arena_alloc(length + 1), text, length);
}

void release_arena(void) {
    while (held) {
        struct held *next = held->next;
        free(held->block);
        free(held);
        held = next;
    }
}
