#include "report/output/json.h"

#include "os/os.h"
#include "report/identity.h"
#include <unistd.h>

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

void cg_json_string(struct cg_text *text, const char *key, const char *value) {
    begin_value(text, key);
    if (!value) {
        cg_text_put(text, "null");
        return;
    }
    cg_text_put(text, "\"");
    for (size_t at = 0, length; value[at] && at < MAX_STRING_BYTES; at += cg_max(length, 1)) {
        uint32_t code;
        length = cg_utf8_decode(value + at, &code);
        if (!length)
            cg_text_put(text, "\\ufffd");
        else if (code == '"' || code == '\\' || code == '\n')
            cg_text_format(text, "\\%c", code == '\n' ? 'n' : value[at]);
        else if (code < ' ')
            cg_text_format(text, "\\u%04x", code);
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

void cg_json_if_any(struct cg_text *text, const char *key, uint64_t value) {
    if (value)
        cg_json_number(text, key, value);
}

void cg_json_address(struct cg_text *text, const char *key, uintptr_t value) {
    begin_value(text, key);
    cg_text_format(text, "\"0x%lx\"", value);
}

void cg_json_bool(struct cg_text *text, const char *key, bool value) {
    begin_value(text, key);
    cg_text_put(text, value ? "true" : "false");
}

void cg_record_begin(struct cg_text *text, const char *type) {
    cg_json_open(text, NULL, '{');
    cg_json_string(text, "type", type);
    cg_json_number(text, "version", CG_LOG_FORMAT_VERSION);
    cg_json_string(text, "host", cg_identity()->machine.nodename);
    cg_json_signed(text, "pid", getpid());
    if (cg_identity()->rank != CG_NO_RANK)
        cg_json_signed(text, "rank", cg_identity()->rank);
    cg_json_number(text, "time_ms", cg_wall_clock_ms());
}

void cg_record_end(struct cg_text *text) {
    cg_text_put(text, "}\n");
}
