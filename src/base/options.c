#include "base/options.h"

#include <string.h>

#define SEPARATORS ":, \t\r\n"

enum {
    KEY_BYTES = 64
};

#define DEFAULT(type, name, initial, help) .name = initial,
struct cg_options cg_options = {CG_OPTIONS(DEFAULT)};
static const struct cg_options defaults = {CG_OPTIONS(DEFAULT)};

#define TYPE_FLAG .type = CG_OPTION_FLAG
#define TYPE_NUMBER(low, high) .type = CG_OPTION_NUMBER, .least = (low), .most = (high)
#define TYPE_PATH .type = CG_OPTION_PATH
#define TYPE_TEXT(form) .type = CG_OPTION_TEXT, .words = (form)
#define TYPE_CHOICE(list, ...) .type = CG_OPTION_CHOICE, .words = (list)
#define ROW(type, name, initial, text)                                                             \
    {.key = #name, .help = (text), .offset = offsetof(struct cg_options, name), TYPE_##type},
static const struct cg_option table[] = {CG_OPTIONS(ROW)};

static void put_replacing(struct cg_text *text, const char *key, char from, char to) {
    for (; *key && !text->truncated; key++)
        cg_text_append(text, *key == from ? &to : key, 1);
}

/* A key that was cut short, such as "halt", is nearer to its own option than to a short one. */
static size_t distance_to(const char *typed, const char *key) {
    size_t distance = cg_spelling_distance(typed, key, strlen(key));
    bool is_part = strlen(typed) > 2 && (strstr(key, typed) || strstr(typed, key));
    return is_part ? cg_min(distance, 1) : distance;
}

const struct cg_option *cg_option_named(const char *key, struct cg_text *error) {
    char buffer[KEY_BYTES];
    struct cg_text typed = cg_text_in(buffer, sizeof buffer);
    put_replacing(&typed, key, '-', '_');

    const struct cg_option *nearest = table;
    for (const struct cg_option *option = table; option < table + CG_COUNT(table); option++) {
        if (strcmp(typed.bytes, option->key) == 0)
            return option;
        if (distance_to(typed.bytes, option->key) < distance_to(typed.bytes, nearest->key))
            nearest = option;
    }
    cg_text_format(error, "unknown option '%.*s'; did you mean '%s'?", KEY_BYTES, key,
                   nearest->key);
    return NULL;
}

/* Each reader returns the rest of the text. */
static const char *read_until(const char *text, const char *stops, struct cg_text *word) {
    size_t length = strcspn(text, stops);
    cg_text_append(word, text, length);
    return text + length;
}

/* NULL unless the quote is closed, and the value ends there. */
static const char *read_quoted(const char *text, struct cg_text *value) {
    const char quote[] = {*text, '\0'};
    for (;;) {
        text = read_until(text + 1, quote, value);
        if (!*text++)
            return NULL;
        if (*text != *quote)
            return strchr(SEPARATORS, *text) ? text : NULL;
        cg_text_put(value, quote);
    }
}

static const char *read_pair(struct cg_options *options, const char *text, struct cg_text *error) {
    char key_buffer[KEY_BYTES];
    struct cg_text key = cg_text_in(key_buffer, sizeof key_buffer);
    text = read_until(text, "=" SEPARATORS, &key);
    const struct cg_option *option = cg_option_named(key.bytes, error);
    if (!option)
        return NULL;
    if (*text++ != '=') {
        cg_text_format(error, "option '%s' needs a value: write %s=", option->key, option->key);
        cg_option_put_form(error, option);
        return NULL;
    }

    char value_buffer[CG_OPTION_PATH_BYTES];
    struct cg_text value = cg_text_in(value_buffer, sizeof value_buffer);
    bool is_quoted = *text == '"' || *text == '\'';
    text = is_quoted ? read_quoted(text, &value) : read_until(text, SEPARATORS, &value);
    if (!text || value.truncated) {
        cg_text_format(error, "the value of option '%s' %s", option->key,
                       text ? "is too long" : "does not end with its closing quote");
        return NULL;
    }
    void *field = (char *)options + option->offset;
    return cg_option_read(option, value.bytes, field, error) ? text : NULL;
}

bool cg_options_parse(struct cg_options *options, const char *text, struct cg_text *error) {
    for (text = text ? text : ""; text; text = read_pair(options, text, error)) {
        text += strspn(text, SEPARATORS);
        if (!*text)
            return true;
    }
    return false;
}

void cg_options_put_pair(struct cg_text *text, const char *key, const char *value) {
    const char *quote = strpbrk(value, SEPARATORS "'\"") ? "'" : "";
    cg_text_format(text, "%s=%s", key, quote);
    for (; *value; value++)
        cg_text_repeat(text, *value, *value == '\'' ? 2 : 1);
    cg_text_put(text, quote);
}

void cg_options_help(struct cg_text *text, bool as_flags) {
    for (const struct cg_option *option = table; option < table + CG_COUNT(table); option++) {
        bool may_stand_alone = as_flags && option->type == CG_OPTION_FLAG;
        cg_text_put(text, as_flags ? "  --" : "  ");
        put_replacing(text, option->key, '_', as_flags ? '-' : '_');
        cg_text_put(text, may_stand_alone ? "[=" : "=");
        cg_option_put_form(text, option);
        cg_text_format(text, "%s\n      %s (default: ", may_stand_alone ? "]" : "", option->help);
        cg_option_put_value(text, option, (const char *)&defaults + option->offset);
        cg_text_put(text, ")\n");
    }
}
