#include "report/bug.h"

#include "base/intern.h"
#include <string.h>

enum {
    SHORTEST_HASH = 8
};

#define DIGITS "0123456789"

/* Compilers and test macros number what has no name, from the top of the file. */
static const char *const counted[] = {"#", "$_", "_INTERNAL_TEST_", "T_E_S_T____", "_ANON_FUNC_"};

static bool is_counter(const struct cg_text *before) {
    for (size_t i = 0; i < CG_COUNT(counted); i++)
        if (cg_ends_with(before->bytes, counted[i]))
            return true;
    return false;
}

/* As in f.isra.0, f.llvm.123 and "f [clone .cold]"; clang names a lambda by its path and line. */
static bool is_suffix(const char *rest) {
    return *rest == '.' || cg_starts_with(rest, " [clone") || cg_starts_with(rest, "(lambda at ");
}

void cg_put_lasting_name(struct cg_text *text, const char *name) {
    for (const char *at = name; *at && (at == name || !is_suffix(at));) {
        size_t digits = strspn(at, DIGITS), hex = strspn(at, DIGITS "abcdef");
        if (cg_starts_with(at, "::h") && strspn(at + 3, DIGITS "abcdef") == 16)
            at += strlen("::h") + 16;
        else if (hex >= SHORTEST_HASH)
            at += hex;
        else if (digits && is_counter(text))
            at += digits;
        else
            cg_text_append(text, at++, 1);
    }
}

/* The depth of a recursion makes no new bug. Lambdas all have one name, as Python's modules do. */
static bool is_recursion(const struct cg_trail *trail, const struct cg_frame *frame) {
    if (!frame->name || cg_starts_with(frame->name, "operator()") ||
        (frame->is_python && cg_ends_with(frame->name, ">")))
        return false;
    for (size_t i = 0; i < trail->count; i++)
        if (trail->frames[i]->name && strcmp(trail->frames[i]->name, frame->name) == 0)
            return true;
    return false;
}

struct cg_trail cg_trail_of(const struct cg_stack *stack) {
    struct cg_trail trail = {0};
    for (size_t i = 0; i < stack->count && trail.count < CG_BUG_FRAMES; i++) {
        const struct cg_frame *frame = stack->frames[i];
        if (i && cg_frame_runs_tests(frame))
            break;
        if (!i || (!cg_frame_is_system(frame) && !is_recursion(&trail, frame)))
            trail.frames[trail.count++] = frame;
    }
    return trail;
}

static uint64_t with_word(uint64_t hash, const char *word) {
    return cg_hash_text(cg_hash_text(hash, word), "\n");
}

static uint64_t with_name(uint64_t hash, const char *name) {
    char buffer[1024];
    struct cg_text lasting = cg_text_in(buffer, sizeof buffer);
    cg_put_lasting_name(&lasting, name ? name : "");
    return with_word(hash, buffer);
}

static const char *file_of(const struct cg_frame *frame) {
    const char *path = frame->file ? frame->file : frame->module;
    return path ? cg_base_name(path) : NULL;
}

static uint64_t with_names(uint64_t hash, const struct cg_trail *trail) {
    for (size_t i = 0; i < trail->count; i++) {
        const struct cg_frame *frame = trail->frames[i];
        hash = with_name(hash, frame->name);
        hash = frame->file ? with_word(hash, file_of(frame))
                           : with_name(hash, frame->name ? NULL : file_of(frame));
    }
    return with_word(hash, NULL);
}

/* Lines, not addresses, since an unrolled loop has several for one call. */
static uint64_t with_lines(uint64_t hash, const struct cg_trail *trail) {
    for (size_t i = 0; i < trail->count; i++) {
        const struct cg_frame *frame = trail->frames[i];
        hash = cg_hash_text(hash ^ (frame->file ? frame->line : frame->offset), "line");
    }
    return hash;
}

struct cg_digest cg_digest_of(uint64_t hash) {
    struct cg_digest digest;
    struct cg_text text = cg_text_in(digest.text, sizeof digest.text);
    cg_text_format(&text, "%016lx", hash);
    return digest;
}

struct cg_bug cg_bug_of(const struct cg_bug_facts *facts) {
    struct cg_bug bug = {.access = cg_trail_of(facts->at),
                         .allocation = cg_trail_of(facts->allocated)};
    /* Damage is found by whichever call comes next, so only its buffer tells one from another. */
    if (facts->is_damage && (bug.allocation.count || (facts->variable && *facts->variable)))
        bug.access.count = 0;
    /* A note accuses no caller, and one for each would bury the rest. */
    if (facts->is_note && bug.access.count && strcmp(facts->kind, "leak") != 0) {
        bug.access.count = 1;
        bug.allocation.count = 0;
    }
    uint64_t hash = with_word(with_word(1, facts->kind), facts->error_name);
    if (!bug.allocation.count)
        hash = with_name(with_name(hash, facts->variable), facts->function);
    hash = with_names(with_names(hash, &bug.access), &bug.allocation);
    bug.id = cg_digest_of(hash);
    bug.place = with_lines(with_lines(hash, &bug.access), &bug.allocation);
    return bug;
}

/* Blanks and a closing comment do not count. */
static uint64_t with_code(uint64_t hash, const char *line, bool is_python) {
    for (; *line &&
           (is_python ? *line != '#' : !cg_starts_with(line, "//") && !cg_starts_with(line, "/*"));
         line++)
        if (*line != ' ' && *line != '\t')
            hash = cg_hash_text(hash, (const char[]){*line, '\0'});
    return with_word(hash, NULL);
}

struct cg_digest cg_bug_source_id(const struct cg_bug *bug) {
    const struct cg_trail *trail = bug->access.count ? &bug->access : &bug->allocation;
    uint64_t hash = 1;
    bool has_source = false;
    for (size_t i = 0; i < trail->count; i++) {
        const char *line = cg_source_line(trail->frames[i]);
        has_source |= *line != '\0';
        hash = with_code(hash, line, trail->frames[i]->is_python);
    }
    return has_source ? cg_digest_of(hash) : (struct cg_digest){""};
}
