#include "report/json.h"

enum {
    MAX_STRING_BYTES = 4096
};

static void begin_value(struct cg_text *text, const char *key) {
    int last = text->length ? text->bytes[text->length - 1] : '\n';
    if (last != '{' && last != '[' && last != '\n')
        cg_text_put(text, ",");
    if (key)
        cg_text_format(text, "\"%s\":", key);
}

void cg_json_open(struct cg_text *text, const char *key, char bracket) {
    begin_value(text, key);
    cg_text_append(text, &bracket, 1);
}

void cg_json_close(struct cg_text *text, char bracket) {
    cg_text_append(text, &bracket, 1);
}

/* The length of the well-formed multi-byte character here, or 0. */
static size_t utf8_length(const unsigned char *bytes) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= smallest[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

void cg_json_string(struct cg_text *text, const char *key, const char *value) {
    begin_value(text, key);
    if (!value) {
        cg_text_put(text, "null");
        return;
    }
    cg_text_put(text, "\"");
    for (size_t at = 0, length; value[at] && at < MAX_STRING_BYTES; at += cg_max(length, 1)) {
        unsigned char byte = (unsigned char)value[at];
        length = byte < 0x80 ? 1 : utf8_length((const unsigned char *)value + at);
        if (byte == '"' || byte == '\\')
            cg_text_format(text, "\\%c", byte);
        else if (byte == '\n')
            cg_text_put(text, "\\n");
        else if (byte < ' ')
            cg_text_format(text, "\\u%04x", byte);
        else if (!length)
            cg_text_put(text, "\\ufffd");
        else
            cg_text_append(text, value + at, length);
    }
    cg_text_put(text, "\"");
}

void cg_json_signed(struct cg_text *text, const char *key, int64_t value) {
    begin_value(text, key);
    cg_text_format(text, "%ld", value);
}

void cg_json_number(struct cg_text *text, const char *key, uint64_t value) {
    cg_json_signed(text, key, (int64_t)cg_min(value, INT64_MAX));
}

void cg_json_address(struct cg_text *text, const char *key, uintptr_t value) {
    begin_value(text, key);
    cg_text_format(text, "\"0x%lx\"", value);
}

void cg_json_bool(struct cg_text *text, const char *key, bool value) {
    begin_value(text, key);
    cg_text_put(text, value ? "true" : "false");
}
