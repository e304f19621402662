/* What the helper has answered, kept for good. Lock-free and signal-safe. */
#pragma once

#include "base/compiler.h"

/* A key is two words, of which the first tells its users apart. NULL if nothing was put there. */
void *cg_answer_get(uint64_t topic, uint64_t key);
/* Replaces what was there, unless memory ran out or `value` is NULL. Returns `value`. */
void *cg_answer_put(uint64_t topic, uint64_t key, void *value);

/* Mixes bytes into a key. */
uint64_t cg_answer_key(uint64_t key, const void *bytes, size_t count);
