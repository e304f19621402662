/* Writes the log's JSON into a buffer. Commas are supplied; a NULL key makes an array's element. */
#pragma once

#include "base/text.h"

enum {
    CG_LOG_FORMAT_VERSION = 1
};

/* Opens a record with the fields that all of them have. */
void cg_record_begin(struct cg_text *text, const char *type);
void cg_record_end(struct cg_text *text);
/* Whether a list may take another item. The rest is kept for the fields that every record needs. */
static inline bool cg_record_has_room(const struct cg_text *text) {
    return text->length < text->capacity / 4;
}

void cg_json_open(struct cg_text *text, const char *key, char bracket);
void cg_json_close(struct cg_text *text, char bracket);
/* NULL is written as null. Bytes that are not UTF-8 become U+FFFD; a very long string is cut. */
void cg_json_string(struct cg_text *text, const char *key, const char *value);
/* Values past INT64_MAX are written as that, since many readers refuse them. */
void cg_json_number(struct cg_text *text, const char *key, uint64_t value);
/* The same, but nothing for 0. */
void cg_json_if_any(struct cg_text *text, const char *key, uint64_t value);
void cg_json_signed(struct cg_text *text, const char *key, int64_t value);
void cg_json_address(struct cg_text *text, const char *key, uintptr_t value);
void cg_json_bool(struct cg_text *text, const char *key, bool value);
