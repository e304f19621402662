#include "model/mangling.h"

#include <string.h>

enum {
    MAX_TYPES = 256,
    MAX_DEPTH = 32
};

struct type {
    struct cg_pointee self, target;
};

struct types {
    size_t count;
    struct type list[MAX_TYPES];
};

struct reader {
    const char *at;
    bool has_failed;
    unsigned depth;
    struct types substitutions, template_arguments;
};

static const struct type opaque;

/* NOLINTBEGIN(misc-no-recursion): the grammar is recursive, and MAX_DEPTH bounds it */
static struct type read_type(struct reader *reader);
static size_t read_function(struct reader *reader, struct cg_pointee *parameters, size_t capacity);

static struct type fail(struct reader *reader) {
    reader->has_failed = true;
    reader->at = "";
    return opaque;
}

static bool take(struct reader *reader, const char *prefix) {
    size_t length = strlen(prefix);
    bool is_there = strncmp(reader->at, prefix, length) == 0;
    reader->at += is_there ? length : 0;
    return is_there;
}

static void expect(struct reader *reader, const char *prefix) {
    if (!take(reader, prefix))
        fail(reader);
}

static bool list_goes_on(struct reader *reader) {
    return !reader->has_failed && !take(reader, "E");
}

static size_t read_number(struct reader *reader, size_t base) {
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    size_t number = 0;
    for (const char *digit; (digit = memchr(digits, *reader->at, base)); reader->at++)
        number = number * base + (size_t)(digit - digits);
    return number;
}

static struct type add(struct reader *reader, struct types *types, struct type type) {
    return types->count < MAX_TYPES ? (types->list[types->count++] = type) : fail(reader);
}

static struct type look_up(struct reader *reader, const struct types *types, size_t base) {
    size_t index = *reader->at == '_' ? 0 : read_number(reader, base) + 1;
    expect(reader, "_");
    return index < types->count ? types->list[index] : fail(reader);
}

static void read_identifier(struct reader *reader) {
    if (take(reader, "Ul")) { /* a lambda */
        while (list_goes_on(reader))
            read_type(reader);
        read_number(reader, 10);
        expect(reader, "_");
    } else if (!take(reader, "cl")) { /* its call operator */
        take(reader, "L");
        do {
            size_t length = read_number(reader, 10);
            if (length && strnlen(reader->at, length) == length)
                reader->at += length;
            else
                fail(reader);
        } while (take(reader, "B"));
    }
}

static void read_template_arguments(struct reader *reader, struct types *kept) {
    if (kept)
        kept->count = 0;
    while (list_goes_on(reader)) {
        bool is_literal = take(reader, "L");
        struct type type = read_type(reader);
        if (is_literal) {
            reader->at += strcspn(reader->at, "E");
            expect(reader, "E");
        }
        if (kept)
            add(reader, kept, type);
    }
}

/* Every prefix becomes a substitution, but not the whole. Returns whether it names a template. */
static bool read_name(struct reader *reader, struct types *arguments) {
    if (take(reader, "Z")) { /* local to a function */
        read_function(reader, NULL, 0);
        expect(reader, "E");
    }
    bool is_nested = take(reader, "N");
    if (is_nested)
        take(reader, "K");
    for (;;) {
        bool is_template = take(reader, "I");
        bool is_old = !is_template && !take(reader, "St") && take(reader, "S");
        if (is_template)
            read_template_arguments(reader, arguments);
        else if (is_old)
            look_up(reader, &reader->substitutions, 36);
        else if (take(reader, "T"))
            look_up(reader, &reader->template_arguments, 10);
        else
            read_identifier(reader);
        if (is_nested ? !list_goes_on(reader) : is_template || *reader->at != 'I')
            return is_template;
        if (!is_old)
            add(reader, &reader->substitutions, opaque);
    }
}

static struct type read_compound_type(struct reader *reader) {
    bool is_restricted = take(reader, "r");
    bool is_volatile = take(reader, "V");
    bool is_const = take(reader, "K");
    struct type type = opaque;
    if (is_restricted || is_volatile || is_const) {
        type = read_type(reader);
        type.self.is_volatile |= is_volatile;
        type.self.is_const |= is_const;
    } else if (take(reader, "P") || take(reader, "R") || take(reader, "O")) {
        type.target = read_type(reader).self;
        type.target.is_known = true;
    } else if (take(reader, "A")) {
        read_number(reader, 10);
        expect(reader, "_");
        type.self = read_type(reader).self;
    } else if (take(reader, "T")) {
        type = look_up(reader, &reader->template_arguments, 10);
    } else {
        read_name(reader, NULL);
    }
    return add(reader, &reader->substitutions, type);
}

static struct type read_type(struct reader *reader) {
    static const char builtins[] = "vbcahstwijflmxydno";
    static const uint8_t bytes[] = {0, 1, 1, 1, 1, 2, 2, 4, 4, 4, 4, 8, 8, 8, 8, 8, 16, 16};
    const char *builtin = memchr(builtins, *reader->at, sizeof bytes);
    if (builtin) {
        reader->at++;
        return (struct type){.self.bytes = bytes[builtin - builtins]};
    }
    const char *start = reader->at;
    if (!take(reader, "St") && take(reader, "S")) {
        struct type type = look_up(reader, &reader->substitutions, 36);
        if (*reader->at != 'I')
            return type;
    }
    reader->at = start;
    struct type type = reader->depth++ < MAX_DEPTH ? read_compound_type(reader) : fail(reader);
    reader->depth--;
    return type;
}

/* Returns how many parameters were understood. */
static size_t read_function(struct reader *reader, struct cg_pointee *parameters, size_t capacity) {
    if (reader->depth++ >= MAX_DEPTH)
        fail(reader);
    else if (read_name(reader, parameters ? &reader->template_arguments : NULL))
        read_type(reader); /* the result */
    size_t count = 0;
    while (*reader->at && *reader->at != 'E') {
        const struct type type = read_type(reader);
        if (!reader->has_failed && count++ < capacity)
            parameters[count - 1] = type.target;
    }
    reader->depth--;
    return count;
}
/* NOLINTEND(misc-no-recursion) */

void cg_mangling_read(const char *name, struct cg_pointee *parameters, size_t count) {
    struct reader reader = {.at = name ? name : ""};
    memset(parameters, 0, count * sizeof *parameters);
    if (take(&reader, "_Z") && read_function(&reader, parameters, count) != count &&
        !reader.has_failed)
        memset(parameters, 0, count * sizeof *parameters);
}
