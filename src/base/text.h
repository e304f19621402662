/* Formats into a fixed buffer without malloc, locale or stdio, so a signal handler may use it. */
#pragma once

#include "base/compiler.h"
#include <stdarg.h>

/* Always NUL-terminated. What does not fit is dropped, and `truncated` is set. */
struct cg_text {
    char *bytes;
    size_t capacity;
    size_t length;
    bool truncated;
};

struct cg_text cg_text_in(char *buffer, size_t capacity);
void cg_text_append(struct cg_text *text, const char *bytes, size_t count);
void cg_text_put(struct cg_text *text, const char *string);
void cg_text_repeat(struct cg_text *text, char character, size_t count);

/* Knows %s, %.*s, %c, %d, %u, %x and %%, the lengths l, ll and z, and a width with 0 or -. */
void cg_text_format(struct cg_text *text, const char *format, ...) CG_PRINTF(2);
void cg_text_vformat(struct cg_text *text, const char *format, va_list arguments);

bool cg_starts_with(const char *string, const char *prefix);
bool cg_ends_with(const char *string, const char *suffix);
const char *cg_base_name(const char *path);

/* The length of the well-formed UTF-8 character here, or 0. */
size_t cg_utf8_decode(const char *string, uint32_t *code);
