#include "report/suppress/suppress.h"

#include "base/map.h"
#include "base/options.h"
#include "os/os.h"
#include "report/history.h"
#include "report/output/output.h"
#include "report/site_stack.h"
#include "report/summary.h"
#include "report/suppress/match.h"

struct cg_suppression *cg_suppressions;
static CG_THREAD_LOCAL struct {
    unsigned depth, ignored;
    bool has_used_entry;
} scope;

void cg_suppressions_start(void) {
    char buffer[256];
    struct cg_text error = cg_text_in(buffer, sizeof buffer);
    const char *path = cg_options.suppressions;
    if (*path && !cg_suppressions_load(path, &cg_suppressions, &error)) {
        cg_output_alert("suppressions file %s: %s", path, buffer);
        cg_exit(CG_STATUS_USAGE);
    }
}

static void add_frames(struct cg_subject *subject, cg_site site) {
    if (subject->frame_count + CG_RAW_FRAMES <= CG_COUNT(subject->frames))
        subject->frame_count += cg_stack_all_frames(subject->frames + subject->frame_count, site);
}

static void add_kernel(struct cg_subject *subject, const char *kernel) {
    if (!kernel)
        return;
    subject->kernels[subject->kernel_count++] = kernel;
    subject->kernels[subject->kernel_count++] = cg_symbols_demangle(kernel, false);
}

static const char *kernel_given(const struct cg_finding *finding) {
    bool names_kernel =
        finding->problem == CG_KERNEL_GIVEN_FREED || finding->problem == CG_KERNEL_GIVEN_PAGEABLE;
    return names_kernel ? finding->detail : NULL;
}

/* The copy in a race is its cause; the other related calls are bystanders. */
static struct cg_suppression *find_entry(const struct cg_finding *finding) {
    static struct cg_subject subject;
    subject = (struct cg_subject){.kind = cg_kind_names[finding->problem],
                                  .bug = cg_finding_bug(finding),
                                  .lacks_place = !finding->at,
                                  .is_allocation_cut = cg_site_is_cut(finding->buffer.allocated)};
    subject.source_id = cg_bug_source_id(&subject.bug);
    add_frames(&subject, finding->at);
    add_frames(&subject, finding->buffer.allocated);
    add_kernel(&subject, kernel_given(finding));
    for (size_t i = 0; i < finding->related_count; i++)
        if (finding->related[i].role == CG_ROLE_SUSPECT)
            add_kernel(&subject, finding->related[i].kernel);
        else if (finding->related[i].role == CG_ROLE_COPY)
            add_frames(&subject, finding->related[i].site);
    return cg_suppression_find(cg_suppressions, &subject);
}

struct verdict {
    struct cg_map_node node;
    bool is_settled;
    struct cg_suppression *entry;
};

/* A finding that comes again is not matched again. The key covers all that find_entry reads. */
static struct cg_suppression *entry_for(const struct cg_finding *finding) {
    static struct cg_map verdicts;
    uint64_t key =
        cg_hash_more(cg_hash_more(1, finding->problem << 1 | cg_is_note(finding)), finding->at);
    key = cg_hash_more(cg_hash_more(key, finding->buffer.allocated),
                       (uintptr_t)kernel_given(finding));
    key = cg_hash_more(key, (uintptr_t)finding->buffer.name);
    for (const struct cg_related *related = finding->related;
         related < finding->related + finding->related_count; related++)
        if (related->role == CG_ROLE_SUSPECT || related->role == CG_ROLE_COPY)
            key = cg_hash_more(cg_hash_more(key, related->site), (uintptr_t)related->kernel);
    struct verdict *verdict = cg_map_obtain(&verdicts, key | 1, sizeof *verdict, NULL, NULL);
    if (!verdict)
        return find_entry(finding);
    if (!verdict->is_settled)
        verdict->entry = find_entry(finding);
    verdict->is_settled = true;
    return verdict->entry;
}

bool cg_suppressed(const struct cg_finding *finding) {
    struct cg_suppression *entry = scope.depth || !cg_suppressions ? NULL : entry_for(finding);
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

static void put_trail(struct cg_text *text, const struct cg_trail *trail) {
    for (size_t i = 0; i < trail->count; i++) {
        const struct cg_frame *frame = trail->frames[i];
        char buffer[CG_BUG_NAME_BYTES];
        struct cg_text name = cg_text_in(buffer, sizeof buffer);
        cg_put_lasting_name(&name, frame->name ? frame->name : "");
        cg_text_put(text, i ? CG_CHAIN_CALLER : "");
        if (name.length)
            cg_text_format(text, "^%s%s", buffer, name.truncated ? "*" : "$");
        else
            cg_text_put(text, frame->module ? cg_base_name(frame->module) : "*");
    }
}

void cg_suppression_for(struct cg_text *text, const struct cg_finding *finding) {
    cg_text_format(text, "%s:", cg_kind_names[finding->problem]);
    const struct cg_related *culprit = cg_finding_culprit(finding);
    const struct cg_bug bug = cg_finding_bug(finding);
    const struct cg_digest source_id = cg_bug_source_id(&bug);
    const struct cg_stack noticed = cg_stack_of(finding->at, finding->entry);
    const struct cg_trail *trail = bug.access.count ? &bug.access : &bug.allocation;
    const struct cg_frame *frame = trail->count ? trail->frames[0] : noticed.frames[0];
    if (culprit && culprit->kernel) {
        cg_text_format(text, "^%.*s", 512, culprit->kernel);
    } else if (bug.access.count + bug.allocation.count > 1 || *source_id.text) {
        put_trail(text, trail);
        if (bug.access.count && bug.allocation.count) {
            cg_text_put(text, CG_CHAIN_ALLOCATION);
            put_trail(text, &bug.allocation);
        }
        if (*source_id.text)
            cg_text_format(text, CG_CHAIN_SOURCE "%s", source_id.text);
    } else if (frame->file) { /* a name alone would match in any frame of any stack */
        cg_text_format(text, "^%s:%u$", cg_base_name(frame->file), frame->line);
    } else {
        put_trail(text, &(struct cg_trail){1, {frame}});
    }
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
