#include "report/suppress/suppress.h"

#include "base/options.h"
#include "os/libc_words.h"
#include "os/os.h"
#include "report/history.h"
#include "report/output/output.h"
#include "report/stack.h"
#include "report/summary.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

struct cg_suppression *cg_suppressions;
static CG_THREAD_LOCAL struct {
    unsigned depth, ignored;
    bool has_used_entry;
} scope;

static bool load(const char *path, char *bytes, struct cg_text *error) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    size_t count = 0;
    ssize_t got = file;
    while (file >= 0 && count <= CG_SUPPRESSION_FILE_BYTES &&
           (got = read(file, bytes + count, CG_SUPPRESSION_FILE_BYTES + 1 - count)) > 0)
        count += (size_t)got;
    if (got < 0)
        cg_text_put(error, cg_error_description(errno));
    else if (count > CG_SUPPRESSION_FILE_BYTES)
        cg_text_put(error, "it is larger than 1 MiB");
    if (file >= 0)
        close(file);
    return !error->length && cg_suppressions_parse(bytes, count, &cg_suppressions, error);
}

void cg_suppressions_start(void) {
    char *bytes = cg_options.suppressions[0] ? cg_pages_map(CG_SUPPRESSION_FILE_BYTES + 1) : NULL;
    if (!bytes)
        return;
    char buffer[256];
    struct cg_text error = cg_text_in(buffer, sizeof buffer);
    if (!load(cg_options.suppressions, bytes, &error)) {
        cg_output_alert("suppressions file %s: %s", cg_options.suppressions, buffer);
        cg_exit(CG_USAGE_ERROR);
    }
    cg_pages_unmap(bytes, CG_SUPPRESSION_FILE_BYTES + 1);
}

static bool matches_path(const char *pattern, const char *path) {
    return path &&
           (cg_pattern_matches(pattern, path) || cg_pattern_matches(pattern, cg_base_name(path)));
}

static bool matches_frame(const char *pattern, const struct cg_frame *frame) {
    char buffer[PATH_MAX + 16];
    struct cg_text place = cg_text_in(buffer, sizeof buffer);
    if (frame->file)
        cg_text_format(&place, "%s:%u", frame->file, frame->line);
    return cg_pattern_matches(pattern, frame->name) || matches_path(pattern, frame->module) ||
           (frame->file && (matches_path(pattern, frame->file) || matches_path(pattern, buffer)));
}

static bool matches_site(const char *pattern, cg_site site) {
    const struct cg_frame *frames[CG_RAW_FRAMES];
    size_t count = cg_stack_all_frames(frames, site);
    for (size_t i = 0; i < count; i++)
        if (matches_frame(pattern, frames[i]))
            return true;
    return false;
}

static bool matches_kernel(const char *pattern, const char *kernel) {
    return kernel && (cg_pattern_matches(pattern, kernel) ||
                      cg_pattern_matches(pattern, cg_symbols_demangle(kernel, false)));
}

/* The copy in a race is its cause; the other related calls are bystanders. */
static bool matches(const struct cg_suppression *entry, const struct cg_finding *finding) {
    if (entry->kind[0] != '*' && strcmp(entry->kind, cg_kind_names[finding->problem]) != 0)
        return false;
    for (const struct cg_related *related = finding->related;
         related < finding->related + finding->related_count; related++) {
        if (related->role == CG_ROLE_SUSPECT && matches_kernel(entry->pattern, related->kernel))
            return true;
        if (related->role == CG_ROLE_COPY && matches_site(entry->pattern, related->site))
            return true;
    }
    bool names_kernel =
        finding->problem == CG_KERNEL_GIVEN_FREED || finding->problem == CG_KERNEL_GIVEN_PAGEABLE;
    return (names_kernel && matches_kernel(entry->pattern, finding->detail)) ||
           matches_site(entry->pattern, finding->at) ||
           matches_site(entry->pattern, finding->buffer.allocated) ||
           (!finding->at && strcmp(entry->pattern, "*") == 0);
}

bool cg_suppressed(const struct cg_finding *finding) {
    struct cg_suppression *entry = scope.depth ? NULL : cg_suppressions;
    while (entry && !matches(entry, finding))
        entry = entry->next;
    scope.has_used_entry = entry;
    if (!entry && !scope.depth)
        return false;
    if (cg_is_note(finding))
        return true;
    cg_run.suppressed++;
    if (entry)
        entry->uses++;
    else
        scope.ignored++;
    return true;
}

bool cg_suppression_was_used(void) {
    return scope.has_used_entry;
}

/* Damage is found by whichever call comes next, so its block's origin identifies it better. */
static struct cg_stack stack_of_cause(const struct cg_finding *finding) {
    const struct cg_related *copy = cg_finding_related(finding, CG_ROLE_COPY);
    if (copy)
        return cg_stack_of(copy->site, copy->entry);
    if (finding->damage.first && finding->buffer.allocated)
        return cg_stack_of(finding->buffer.allocated, "cu");
    return cg_stack_of(finding->at, finding->entry);
}

void cg_suppression_for(struct cg_text *text, const struct cg_finding *finding) {
    cg_text_format(text, "%s:", cg_kind_names[finding->problem]);
    const struct cg_related *culprit = cg_finding_culprit(finding);
    const struct cg_frame *frame = stack_of_cause(finding).frames[0];
    if (culprit && culprit->kernel)
        cg_text_format(text, "^%.*s", 512, culprit->kernel);
    else if (frame->name && (strcmp(frame->name, "main") != 0 || !frame->file)) /* in every stack */
        cg_text_format(text, "^%s$", frame->name);
    else if (frame->file)
        cg_text_format(text, "^%s:%u$", cg_base_name(frame->file), frame->line);
    else
        cg_text_put(text, frame->module ? cg_base_name(frame->module) : "*");
}

void cg_ignore_begin(void) {
    cg_count(CG_COUNT_OPEN_IGNORE_SCOPES);
    if (!scope.depth++)
        scope.ignored = 0;
}

bool cg_is_ignoring(void) {
    return scope.depth;
}

size_t cg_ignore_end(void) {
    if (!scope.depth)
        return 0;
    cg_history_self()->counts[CG_COUNT_OPEN_IGNORE_SCOPES]--;
    scope.depth--;
    return scope.ignored;
}

void cg_suppressions_after_fork(void) {
    if (scope.depth)
        cg_history_self()->counts[CG_COUNT_OPEN_IGNORE_SCOPES] = scope.depth;
    for (struct cg_suppression *entry = cg_suppressions; entry; entry = entry->next)
        entry->uses = 0;
}
