#pragma once

#include "base/compiler.h"

/* Mixes a string, which may be NULL, into a hash. */
uint64_t cg_hash_text(uint64_t hash, const char *text);

/* A copy that lasts for good, shared by equal strings. NULL for NULL, or if memory ran out. */
const char *cg_intern(const char *text);
