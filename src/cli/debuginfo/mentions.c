#include "cli/debuginfo/mentions.h"

#include "base/text.h"
#include "cli/support.h"
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum {
    LARGEST_SOURCE = 64 << 20
};

/* Keeps the last file, since a function's variables are asked about in a row. */
static const char *text_of(const char *path) {
    static char *known_path, *text;
    if (known_path && strcmp(known_path, path) == 0)
        return text;
    free(known_path);
    free(text);
    known_path = cg_formatted("%s", path);
    text = NULL;
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > LARGEST_SOURCE)
        return NULL;
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    text = cg_zeroed(status.st_size + 1);
    text[fread(text, 1, status.st_size, file)] = '\0';
    (void)fclose(file);
    return text;
}

static const char *skip_lines(const char *text, size_t count) {
    for (; count && *text; count--) {
        text += strcspn(text, "\n");
        text += *text == '\n';
    }
    return text;
}

/* Of a word, a comment, a string, or else one character. */
static size_t token_length(const char *text, bool is_fortran) {
    if (cg_starts_with(text, is_fortran ? "!" : "//"))
        return strcspn(text, "\n");
    if (cg_starts_with(text, "/*") && strstr(text + 2, "*/"))
        return strstr(text + 2, "*/") + 2 - text;
    size_t length = 0;
    if (*text == '"') {
        length = 1 + strcspn(text + 1, "\"\n");
        return length + (text[length] == '"');
    }
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return cg_max(length, 1);
}

static bool has_initialiser(const char *after_name) {
    const char *next = after_name + strspn(after_name, " \t");
    while (*next == '[') {
        next += strcspn(next, "]");
        next += strspn(next, "] \t");
    }
    return *next == '=' || *next == '{' || *next == '(';
}

/* As an argument, so that it is no "and". */
static bool follows_address_sign(const char *text, const char *name) {
    if (name == text || *--name != '&')
        return false;
    while (name > text && isspace((unsigned char)name[-1]))
        name--;
    return name > text && strchr("(,=", name[-1]);
}

static const char *end_of_statement(const char *line, bool is_fortran) {
    const char *end = line + strcspn(line, "\n");
    if (!is_fortran)
        return memchr(line, ';', end - line) ? end : end + strcspn(end, ";{}");
    while (*end && memchr(line, '&', end - line)) {
        line = end + 1;
        end = line + strcspn(line, "\n");
    }
    return end;
}

enum cg_mention cg_mention_of(const char *name, const char *path, size_t declared_line,
                              size_t line) {
    const char *text = text_of(path), *suffix = strrchr(path, '.');
    if (!text || !declared_line)
        return CG_SOURCE_MISSING;
    bool is_fortran = suffix && tolower((unsigned char)suffix[1]) == 'f';
    int (*compare)(const char *, const char *, size_t) = is_fortran ? strncasecmp : strncmp;
    const char *at = skip_lines(text, declared_line - 1);
    const char *end = end_of_statement(skip_lines(at, line - declared_line), is_fortran);

    enum cg_mention mention =
        CG_SOURCE_MISSING; /* also if a macro declares it, or the file changed */
    bool is_no_use = false;
    for (size_t length; at < end; at += length) {
        length = token_length(at, is_fortran);
        if (length == strlen(name) && compare(at, name, length) == 0 && !is_no_use) {
            if (mention != CG_SOURCE_MISSING && follows_address_sign(text, at) &&
                strchr(",);", at[length]))
                return CG_ADDRESS_TAKEN;
            bool is_use =
                mention != CG_SOURCE_MISSING || (!is_fortran && has_initialiser(at + length));
            mention = is_use ? CG_MENTIONED : CG_NOT_MENTIONED;
        }
        if (!strchr(" \t(", *at))
            is_no_use = *at == '.' || (length == strlen("sizeof") && cg_starts_with(at, "sizeof"));
    }
    return mention;
}
