/* A target checks the properties of one parser on one input. It is linked with libFuzzer, or with
 * mutate.c as a seeded property test. */
#pragma once

#include "base/compiler.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count);

/* Aborts, naming the condition, unless it holds. */
#define HOLDS(condition) ((condition) ? (void)0 : property_failed(#condition, __FILE__, __LINE__))
_Noreturn void property_failed(const char *condition, const char *file, int line);

/* In a target the arena's blocks come from malloc, where ASan sees their bounds. This frees all. */
void release_arena(void);
