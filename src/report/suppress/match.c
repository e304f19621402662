#include "report/suppress/match.h"

#include <limits.h>
#include <string.h>

static bool matches_path(const char *pattern, const char *path) {
    return path &&
           (cg_pattern_matches(pattern, path) || cg_pattern_matches(pattern, cg_base_name(path)));
}

static bool matches_frame(const char *pattern, const struct cg_frame *frame) {
    char buffer[PATH_MAX + 16];
    struct cg_text place = cg_text_in(buffer, sizeof buffer);
    if (frame->file)
        cg_text_format(&place, "%s:%u", frame->file, frame->line);
    if (cg_pattern_matches(pattern, frame->name) || matches_path(pattern, frame->module) ||
        (frame->file && (matches_path(pattern, frame->file) || matches_path(pattern, buffer))))
        return true;
    struct cg_text name = cg_text_in(buffer, sizeof buffer);
    cg_put_lasting_name(&name, frame->name ? frame->name : "");
    return cg_pattern_matches(pattern, buffer);
}

static bool matches_trail(const char *const *patterns, const struct cg_trail *trail) {
    for (size_t i = 0; i < CG_BUG_FRAMES && patterns[i]; i++)
        if (i == trail->count || !matches_frame(patterns[i], trail->frames[i]))
            return false;
    return true;
}

static bool matches_chain(const struct cg_chain *chain, const struct cg_subject *subject) {
    const struct cg_bug *bug = &subject->bug;
    if (chain->source_id && *subject->source_id.text &&
        strcmp(chain->source_id, subject->source_id.text) != 0)
        return false;
    bool has_access = bug->access.count;
    return matches_trail(chain->frames, has_access ? &bug->access : &bug->allocation) &&
           (matches_trail(chain->allocation, &bug->allocation) ||
            (has_access && subject->is_allocation_cut));
}

static bool matches_anywhere(const char *pattern, const struct cg_subject *subject) {
    for (size_t i = 0; i < subject->kernel_count; i++)
        if (cg_pattern_matches(pattern, subject->kernels[i]))
            return true;
    for (size_t i = 0; i < subject->frame_count; i++)
        if (matches_frame(pattern, subject->frames[i]))
            return true;
    return subject->lacks_place && strcmp(pattern, "*") == 0;
}

/* All that a pattern is tried on, as one text: a single search there rules out most entries. */
static struct cg_text words_of(const struct cg_subject *subject) {
    static char buffer[64 * CG_KIB];
    struct cg_text words = cg_text_in(buffer, sizeof buffer);
    for (size_t i = 0; i < subject->kernel_count; i++)
        cg_text_format(&words, "%s\n", subject->kernels[i]);
    for (size_t i = 0; i < subject->frame_count; i++) {
        const struct cg_frame *frame = subject->frames[i];
        const char *name = frame->name ? frame->name : "";
        cg_put_lasting_name(&words, name);
        cg_text_format(&words, "\n%s\n%s\n%s:%u\n", name, frame->module ? frame->module : "",
                       frame->file ? frame->file : "", frame->line);
    }
    return words;
}

static bool may_match(const char *pattern, const struct cg_text *words) {
    for (size_t length; *pattern && !words->truncated; pattern += length + !!pattern[length]) {
        length = strcspn(pattern, "^*$");
        if (!memmem(words->bytes, words->length, pattern, length))
            return false;
    }
    return true;
}

struct cg_suppression *cg_suppression_find(struct cg_suppression *list,
                                           const struct cg_subject *subject) {
    const struct cg_text words = words_of(subject);
    for (; list; list = list->next) {
        if (list->kind[0] != '*' && strcmp(list->kind, subject->kind) != 0)
            continue;
        if (list->chain
                ? matches_chain(list->chain, subject)
                : may_match(list->pattern, &words) && matches_anywhere(list->pattern, subject))
            break;
    }
    return list;
}
