#include "cli/report/reader.h"

#include "cli/report/defuse.h"
#include "cli/report/scratch.h"
#include "cli/support.h"
#include "report/record.h"
#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_LINE_MIB = 1,
    MAX_DEPTH = 32
};

static const char byte_order_mark[] = "\xef\xbb\xbf";
/* Every record begins so. No nested object does, and a string's quotes would be escaped. */
static const char opening[] = "{\"type\":\"";

struct log {
    struct cg_merge *merge;
    FILE *file;
    const char *name;
    size_t line_number;
};

struct span {
    const char *start, *end;
};

static size_t length_of(struct span span) {
    return (size_t)(span.end - span.start);
}

#define REFUSE(log, format, ...)                                                                   \
    cg_fail(CG_STATUS_USAGE, "%s:%zu: " format, (log)->name, (log)->line_number, __VA_ARGS__)

static _Noreturn void refuse_foreign(const struct log *log) {
    REFUSE(log, "%s", "this is not a cuguard log. Give the file that log_json=PATH wrote.");
}

/* A machine that loses power can leave zeros in place of what it had not yet stored. */
static bool is_blank(char byte) {
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\0';
}

static struct span trimmed(struct span span) {
    size_t mark = strlen(byte_order_mark);
    if (length_of(span) >= mark && memcmp(span.start, byte_order_mark, mark) == 0)
        span.start += mark;
    while (span.start < span.end && is_blank(span.start[0]))
        span.start++;
    while (span.start < span.end && is_blank(span.end[-1]))
        span.end--;
    return span;
}

static bool is_too_deep(struct span span) {
    int depth = 0;
    bool in_string = false;
    for (const char *at = span.start; at < span.end && depth <= MAX_DEPTH; at++) {
        if (*at == '"')
            in_string = !in_string;
        else if (in_string)
            at += *at == '\\';
        else
            depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
    }
    return depth > MAX_DEPTH;
}

static void check_record(const struct log *log, const json_t *record) {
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
}

static void read_record(const struct log *log, struct span span) {
    if (*span.start != '{')
        refuse_foreign(log);
    if (is_too_deep(span))
        REFUSE(log, "the record is nested deeper than the limit of %d levels.", MAX_DEPTH);
    json_t *record = json_loadb(span.start, length_of(span), JSON_ALLOW_NUL, NULL);
    if (record) {
        check_record(log, record);
        cg_defuse("", record);
        cg_merge_add(log->merge, record);
        json_decref(record);
        cg_scratch_release();
    } else if (memcmp(span.start, opening, cg_min(length_of(span), strlen(opening))) == 0) {
        log->merge->lost_records++;
        cg_warn("%s:%zu: skipped a record that is cut off.", log->name, log->line_number);
    } else {
        refuse_foreign(log);
    }
}

static const char *next_opening(struct span line) {
    return memmem(line.start + 1, length_of(line) - 1, opening, strlen(opening));
}

static bool is_json(struct span line) {
    json_t *value = json_loadb(line.start, length_of(line), JSON_ALLOW_NUL, NULL);
    bool is_valid = value != NULL;
    json_decref(value);
    return is_valid;
}

/* A record that was cut off has no line end, so the next one to be appended shares its line. */
static void read_line(const struct log *log, struct span line) {
    bool is_shared = length_of(line) && next_opening(line) && !is_json(line);
    while (length_of(line)) {
        const char *next = is_shared ? next_opening(line) : NULL;
        struct span piece = {line.start, next ? next : line.end};
        if (length_of(trimmed(piece)))
            read_record(log, trimmed(piece));
        line.start = piece.end;
    }
}

static bool next_line(struct log *log, char *buffer, struct span *line) {
    size_t length = 0;
    int byte;
    log->line_number++;
    while ((byte = getc_unlocked(log->file)) != EOF && byte != '\n') {
        if (length == MAX_LINE_MIB * CG_MIB)
            REFUSE(log, "the line is longer than the limit of %d MiB.", MAX_LINE_MIB);
        buffer[length++] = (char)byte;
    }
    if (ferror(log->file))
        cg_fail(CG_STATUS_USAGE, "cannot read %s: %s", log->name, strerror(errno));
    *line = trimmed((struct span){buffer, buffer + length});
    return length || byte != EOF;
}

void cg_log_read(struct cg_merge *merge, const char *path) {
    static char buffer[MAX_LINE_MIB * CG_MIB];
    bool is_input = strcmp(path, "-") == 0;
    struct log log = {merge, is_input ? stdin : fopen(path, "re"),
                      is_input ? "standard input" : path, 0};
    if (!log.file)
        cg_fail(CG_STATUS_USAGE, "cannot read %s: %s", path, strerror(errno));
    merge->logs++;
    size_t records_before = merge->records;
    for (struct span line; next_line(&log, buffer, &line);)
        read_line(&log, line);
    if (merge->records == records_before) {
        merge->empty_logs++;
        cg_warn("%s holds no record of any process.", log.name);
    }
    if (!is_input)
        fclose(log.file);
}
