/* Reads the fields of a log record. One that is absent or of the wrong type reads as empty. */
#pragma once

#include "base/compiler.h"
#include "symbols/symbols.h"
#include <jansson.h>

/* The merge adds this field: the finding's stack from the application's line outwards. */
#define CG_PLACED "placed"

const char *cg_field_text(const json_t *object, const char *key);
const char *cg_field_text_or_null(const json_t *object, const char *key);
int64_t cg_field_number(const json_t *object, const char *key);
uint64_t cg_field_count(const json_t *object, const char *key); /* 0 if negative */
bool cg_field_is(const json_t *object, const char *key, const char *text);
/* The first frame of the stack under `key`, or NULL. */
const json_t *cg_field_frame(const json_t *object, const char *key);
struct cg_frame cg_field_as_frame(const json_t *frame);

/* True for a broken guard, which is known by its buffer and not by the call that noticed it. */
bool cg_finding_is_damage(const json_t *finding);
/* The stack that tells this finding from others of its kind, or NULL. */
const json_t *cg_finding_stack(const json_t *finding);
