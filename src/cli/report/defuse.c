#include "cli/report/defuse.h"

#include "cli/report/scratch.h"
#include "report/output/json.h"
#include <string.h>

static bool is_unsafe(uint32_t code) {
    return code < ' ' || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

/* Jansson has checked that the text is UTF-8. */
static void defuse_string(json_t *string, bool keeps_lines) {
    const char *bytes = json_string_value(string);
    struct cg_text safe = cg_draft_begin();
    for (size_t at = 0, step; at < json_string_length(string); at += step) {
        uint32_t code;
        step = cg_utf8_decode(bytes + at, &code);
        if (code == '\t')
            cg_text_put(&safe, " ");
        else if (is_unsafe(code) && !(code == '\n' && keeps_lines))
            cg_text_format(&safe, code <= 0xff ? "\\x%02x" : "\\u%04x", code);
        else
            cg_text_append(&safe, bytes + at, step);
    }
    json_string_set(string, cg_draft_end(&safe));
}

size_t cg_defuse(const char *name, json_t *value) {
    const char *key;
    size_t index, depth = 0;
    json_t *member;
    if (json_is_string(value))
        defuse_string(value, strcmp(name, "message") == 0 || strcmp(name, "advice") == 0);
    json_object_foreach(value, key, member) {
        depth = cg_max(depth, cg_defuse(key, member));
    }
    json_array_foreach(value, index, member) {
        depth = cg_max(depth, cg_defuse("", member));
    }
    return depth + (json_is_object(value) || json_is_array(value));
}
