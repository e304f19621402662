#include "cli/report/defuse.h"

#include "cli/support.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_SPELLING = sizeof "\\x00" - 1 /* for each byte of input */
};

static bool is_unsafe(uint32_t code) {
    return code < ' ' || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

/* Jansson has checked that the text is UTF-8. Returns the character's length. */
static size_t decode(const unsigned char *bytes, uint32_t *code) {
    size_t length = 1 + (bytes[0] >= 0xc0) + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    *code = length == 1 ? bytes[0] : bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++)
        *code = *code << 6 | (bytes[i] & 0x3f);
    return length;
}

static bool is_printable_ascii(const unsigned char *bytes, size_t length) {
    for (size_t i = 0; i < length; i++)
        if (bytes[i] < ' ' || bytes[i] > '~')
            return false;
    return true;
}

static void defuse_string(json_t *string, bool keeps_lines) {
    const unsigned char *bytes = (const unsigned char *)json_string_value(string);
    size_t length = json_string_length(string);
    if (is_printable_ascii(bytes, length))
        return;
    char *safe = cg_zeroed(length * LONGEST_SPELLING + 1), *end = safe;
    for (size_t at = 0, step; at < length; at += step) {
        uint32_t code;
        step = decode(bytes + at, &code);
        if (code == '\t')
            *end++ = ' ';
        else if (is_unsafe(code) && !(code == '\n' && keeps_lines))
            end += sprintf(end, code <= 0xff ? "\\x%02x" : "\\u%04x", code);
        else
            end = mempcpy(end, bytes + at, step);
    }
    json_string_set(string, safe);
    free(safe);
}

static void defuse_member(const char *name, json_t *value) {
    const char *key;
    size_t index;
    json_t *member;
    if (json_is_string(value))
        defuse_string(value, strcmp(name, "message") == 0 || strcmp(name, "advice") == 0);
    json_object_foreach(value, key, member) {
        defuse_member(key, member);
    }
    json_array_foreach(value, index, member) {
        defuse_member("", member);
    }
}

void cg_defuse(json_t *value) {
    defuse_member("", value);
}
