#include "cli/report/reader.h"

#include "cli/report/scratch.h"
#include "cli/support.h"
#include "report/output/json.h"
#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_LINE_MIB = 1,
    MAX_DEPTH = 32
};

static const char blanks[] = " \t\r";
static const char byte_order_mark[] = "\xef\xbb\xbf";
/* Every record begins so. No nested object does, and a string's quotes would be escaped. */
static const char opening[] = "{\"type\":\"";

struct log {
    struct cg_merge *merge;
    FILE *file;
    const char *name;
    size_t line_number;
};

#define REFUSE(log, format, ...)                                                                   \
    cg_fail(CG_STATUS_USAGE, "%s:%zu: " format, (log)->name, (log)->line_number, __VA_ARGS__)

static _Noreturn void refuse_foreign(const struct log *log) {
    REFUSE(log, "%s", "this is not a cuguard log. Give the file that log_json=PATH wrote.");
}

static void require_depth(const struct log *log, bool is_within_limit) {
    if (!is_within_limit)
        REFUSE(log, "the record is nested deeper than the limit of %d levels.", MAX_DEPTH);
}

/* Control characters, and those that reorder text. */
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

/* Makes every string under `value`, whose key is `name`, safe on a terminal and legal in XML. Only
 * a message and its advice keep their line breaks. Returns how deep the value is nested. */
static size_t defuse(const char *name, json_t *value) {
    const char *key;
    size_t index, depth = 0;
    json_t *member;
    if (json_is_string(value))
        defuse_string(value, strcmp(name, "message") == 0 || strcmp(name, "advice") == 0);
    json_object_foreach(value, key, member) {
        depth = cg_max(depth, defuse(key, member));
    }
    json_array_foreach(value, index, member) {
        depth = cg_max(depth, defuse("", member));
    }
    return depth + (json_is_object(value) || json_is_array(value));
}

static void add_record(const struct log *log, json_t *record) {
    int64_t version = cg_field_number(record, "version");
    if (version < 1 || !*cg_field_text(record, "type"))
        refuse_foreign(log);
    if (version > CG_LOG_FORMAT_VERSION)
        REFUSE(
            log,
            "the log has format version %ld, and this cuguard reads up to %d. Use a newer cuguard.",
            version, CG_LOG_FORMAT_VERSION);
    if (!json_is_integer(json_object_get(record, "pid")))
        refuse_foreign(log);
    require_depth(log, defuse("", record) <= MAX_DEPTH);
    cg_merge_add(log->merge, record);
    json_decref(record);
    cg_scratch_release();
}

/* Returns the length that it took. A record that was cut off has no line end, so the next one to be
 * appended shares its line. */
static size_t read_record(const struct log *log, const char *rest, size_t length) {
    json_error_t error;
    json_t *record = json_loadb(rest, length, JSON_ALLOW_NUL | JSON_DISABLE_EOF_CHECK, &error);
    if (record) {
        add_record(log, record);
        return (size_t)error.position;
    }
    require_depth(log, json_error_code(&error) != json_error_stack_overflow);
    const char *next = memmem(rest + 1, length - 1, opening, strlen(opening));
    length = next ? (size_t)(next - rest) : length;
    if (strncmp(rest, opening, cg_min(strcspn(rest, blanks), cg_min(length, strlen(opening)))) != 0)
        refuse_foreign(log);
    log->merge->lost_records++;
    cg_warn("%s:%zu: skipped a record that is cut off.", log->name, log->line_number);
    return length;
}

static void read_line(const struct log *log, const char *line, size_t length) {
    size_t at = cg_starts_with(line, byte_order_mark) ? strlen(byte_order_mark) : 0;
    /* Zeros count as blanks: a machine that loses power leaves them for what it had not stored. */
    while (at < length)
        at += strchr(blanks, line[at]) ? 1 : read_record(log, line + at, length - at);
}

static bool read_next_line(struct log *log) {
    static char line[MAX_LINE_MIB * CG_MIB + 1];
    size_t length = 0;
    int byte;
    log->line_number++;
    while ((byte = getc_unlocked(log->file)) != EOF && byte != '\n') {
        if (length == MAX_LINE_MIB * CG_MIB)
            REFUSE(log, "the line is longer than the limit of %d MiB.", MAX_LINE_MIB);
        line[length++] = (char)byte;
    }
    if (ferror(log->file))
        cg_fail(CG_STATUS_USAGE, "cannot read %s: %s", log->name, strerror(errno));
    line[length] = '\0';
    read_line(log, line, length);
    return byte != EOF;
}

void cg_log_read(struct cg_merge *merge, const char *path) {
    bool is_input = strcmp(path, "-") == 0;
    struct log log = {merge, is_input ? stdin : fopen(path, "re"),
                      is_input ? "standard input" : path, 0};
    if (!log.file)
        cg_fail(CG_STATUS_USAGE, "cannot read %s: %s", path, strerror(errno));
    merge->logs++;
    size_t records_before = merge->records;
    while (read_next_line(&log))
        continue;
    if (merge->records == records_before) {
        merge->empty_logs++;
        cg_warn("%s holds no record of any process.", log.name);
    }
    if (!is_input)
        fclose(log.file);
}
