#include "cli/debuginfo/mentions.h"

#include "base/text.h"
#include "cli/support.h"
#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    LARGEST_SOURCE = 64 << 20,
    MAX_ALIASES = 8
};

struct source {
    char *path, *text;
    struct stat status;
};

struct token {
    const char *text;
    size_t length;
};

struct statement {
    struct token target;           /* the last name before its first "=" */
    int use_depth, question_depth; /* in parentheses */
    bool uses, assigns, calls, declares;
};

struct scan {
    struct token name, aliases[MAX_ALIASES];
    const char *text, *line; /* the file, and the line asked about */
    bool is_fortran, is_declared, is_no_use;
    bool line_uses, line_has_other_call;
    int depth, bracket_depth;
    struct statement statement;
    struct cg_mentions found;
};

/* Keeps the last file, since a function's variables are asked about in a row. */
static const struct source *source_at(const char *path) {
    static struct source last;
    if (last.path && strcmp(last.path, path) == 0)
        return &last;
    free(last.path);
    free(last.text);
    last = (struct source){.path = cg_formatted("%s", path)};
    if (stat(path, &last.status) != 0 || !S_ISREG(last.status.st_mode) ||
        last.status.st_size > LARGEST_SOURCE)
        return &last;
    FILE *file = fopen(path, "re");
    if (!file)
        return &last;
    last.text = cg_zeroed(last.status.st_size + 1);
    last.text[fread(last.text, 1, last.status.st_size, file)] = '\0';
    (void)fstat(fileno(file), &last.status); /* it may have been edited meanwhile */
    (void)fclose(file);
    return &last;
}

static bool is_later(struct timespec one, struct timespec other) {
    return one.tv_sec != other.tv_sec ? one.tv_sec > other.tv_sec : one.tv_nsec > other.tv_nsec;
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
    if (cg_starts_with(text, "->"))
        return 2;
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

static bool is_same(const struct scan *scan, struct token one, struct token other) {
    return one.length && one.length == other.length &&
           (scan->is_fortran ? strncasecmp : strncmp)(one.text, other.text, one.length) == 0;
}

static bool is_among(const struct scan *scan, struct token token, const char *const *words) {
    for (; *words; words++)
        if (is_same(scan, token, (struct token){*words, strlen(*words)}))
            return true;
    return false;
}

static struct token *find_alias(struct scan *scan, struct token token) {
    for (struct token *alias = scan->aliases; alias < scan->aliases + MAX_ALIASES; alias++)
        if (token.length ? is_same(scan, *alias, token) : !alias->length)
            return alias;
    return NULL;
}

static void close_statement(struct scan *scan, const char *end) {
    const struct statement *statement = &scan->statement;
    /* In `c ? f(name) : f(other)` either call may be the one that runs. */
    bool is_conditional = statement->question_depth < statement->use_depth;
    if (end >= scan->line) {
        scan->line_uses |= statement->uses;
        scan->line_has_other_call |=
            statement->uses ? is_conditional : statement->calls && !statement->declares;
    } else if (statement->uses) {
        enum cg_use use = statement->use_depth ? CG_PASSED_BEFORE : CG_USED_BEFORE;
        scan->found.use = is_conditional ? CG_USED_ON_SOME_PATH : cg_max(scan->found.use, use);
    }
    if (statement->assigns && statement->target.length) {
        struct token *alias = find_alias(scan, statement->target);
        if (!alias)
            alias = find_alias(scan, (struct token){0});
        if (alias)
            *alias = statement->uses ? statement->target : (struct token){0};
    }
    scan->statement = (struct statement){.question_depth = INT_MAX};
}

static void note_use(struct scan *scan, struct token token) {
    const char *after = token.text + token.length;
    if (!scan->is_declared) {
        scan->is_declared = scan->statement.declares = true;
        if (!scan->is_fortran && has_initialiser(after))
            scan->found.use = CG_USED_BEFORE;
        return;
    }
    scan->statement.uses = true;
    scan->statement.use_depth = scan->depth;
    scan->found.takes_address |= is_same(scan, token, scan->name) &&
                                 follows_address_sign(scan->text, token.text) &&
                                 strchr(",);", *after);
}

static void note_word(struct scan *scan, struct token token) {
    static const char *const branches[] = {"if", "else", "case", "return", NULL};
    static const char *const departures[] = {"else", "return", "break", "continue", "goto", "throw",
                                             "case", "exit",   "abort", "endif",    NULL};
    if (token.text < scan->line && is_among(scan, token, departures))
        scan->found.use = cg_min(scan->found.use, CG_USED_ON_SOME_PATH);
    scan->found.follows_branch |=
        scan->found.use < CG_PASSED_BEFORE && is_among(scan, token, branches);
    if (scan->is_no_use)
        return;
    if (is_same(scan, token, scan->name) || find_alias(scan, token))
        note_use(scan, token);
    if (!scan->statement.assigns && !scan->depth && !scan->bracket_depth)
        scan->statement.target = token;
}

static void note_sign(struct scan *scan, const char *sign) {
    struct statement *statement = &scan->statement;
    statement->calls |= *sign == '(';
    statement->assigns |= *sign == '=' && !scan->depth;
    scan->depth = cg_max(scan->depth + (*sign == '(') - (*sign == ')'), 0);
    scan->bracket_depth = cg_max(scan->bracket_depth + (*sign == '[') - (*sign == ']'), 0);
    if (*sign == '?')
        statement->question_depth = cg_min(statement->question_depth, scan->depth);
    bool is_brace = (*sign == '{' || *sign == '}') && !scan->depth && !statement->assigns;
    if (*sign == ';' || is_brace || (scan->is_fortran && *sign == '\n' && sign[-1] != '&'))
        close_statement(scan, sign);
}

static void scan_tokens(struct scan *scan, const char *at, const char *end) {
    static const char *const no_uses[] = {".", "->", "sizeof", "decltype", NULL};
    while (at < end) {
        struct token token = {at, token_length(at, scan->is_fortran)};
        if (isalpha((unsigned char)*at) || *at == '_')
            note_word(scan, token);
        else if (token.length == 1)
            note_sign(scan, at);
        if (!strchr(" \t(", *at))
            scan->is_no_use = is_among(scan, token, no_uses);
        at += token.length;
    }
    close_statement(scan, end);
}

static bool line_holds(const char *line, const char *name) {
    return memmem(line, strcspn(line, "\n"), name, strlen(name));
}

struct cg_mentions cg_mentions_of(const char *name, const char *path, const struct stat *built,
                                  size_t declared_line, size_t line) {
    const struct source *source = source_at(path);
    if (!source->text || !declared_line)
        return (struct cg_mentions){.use = CG_SOURCE_MISSING};
    const char *suffix = strrchr(path, '.');
    bool is_fortran = suffix && tolower((unsigned char)suffix[1]) == 'f';
    const char *declaration = skip_lines(source->text, declared_line - 1);
    /* An older file that was moved into place shows only in its time of change. */
    if (is_later(source->status.st_mtim, built->st_mtim) ||
        is_later(source->status.st_ctim, built->st_ctim) ||
        (!is_fortran && !line_holds(declaration, name)))
        return (struct cg_mentions){.use = CG_SOURCE_CHANGED};

    struct scan scan = {.name = {name, strlen(name)},
                        .text = source->text,
                        .line = skip_lines(declaration, line - declared_line),
                        .is_fortran = is_fortran,
                        .statement.question_depth = INT_MAX,
                        .found.use = CG_NOT_USED};
    scan_tokens(&scan, declaration, end_of_statement(scan.line, is_fortran));
    if (!scan.is_declared)
        scan.found.use = CG_SOURCE_MISSING; /* a macro declares it */
    else if (scan.line_uses)
        scan.found.use =
            scan.line_has_other_call ? cg_max(scan.found.use, CG_USED_ON_SOME_PATH) : CG_USED_HERE;
    return scan.found;
}
