#include "cli/report/gate.h"

#include "cli/report/bugs.h"
#include "cli/report/prose.h"
#include "cli/support.h"
#include "report/suppress/match.h"
#include <stdlib.h>
#include <string.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

struct cg_suppression *cg_gate_read_suppressions(const char *path) {
    struct cg_suppression *list = NULL;
    char buffer[256];
    struct cg_text error = cg_text_in(buffer, sizeof buffer);
    if (!cg_suppressions_load(path, &list, &error))
        cg_fail(CG_STATUS_USAGE, "suppressions file %s: %s", path, buffer);
    return list;
}

static void add_frames(struct cg_subject *subject, const json_t *frames) {
    const struct cg_stack stack = cg_logged_stack(frames);
    for (size_t i = 0; i < stack.count && subject->frame_count < CG_COUNT(subject->frames); i++)
        subject->frames[subject->frame_count++] = stack.frames[i];
}

static void add_kernel(struct cg_subject *subject, const json_t *launch) {
    const char *name = cg_field_text(launch, "name"), *parameters = strrchr(name, '(');
    if (subject->kernel_count + 2 > CG_COUNT(subject->kernels))
        return;
    subject->kernels[subject->kernel_count++] = cg_field_text(launch, "symbol");
    subject->kernels[subject->kernel_count++] =
        parameters ? cg_scratch("%.*s", (int)(parameters - name), name) : name;
}

bool cg_gate_hides(struct cg_suppression *list, const json_t *record) {
    if (!list)
        return false;
    struct cg_subject subject = {.kind = cg_field_text(record, "kind"),
                                 .bug = cg_logged_bug(record),
                                 .lacks_place = !cg_field_frame(record, "at")};
    struct cg_text source_id = cg_text_in(subject.source_id.text, sizeof subject.source_id.text);
    cg_text_put(&source_id, cg_field_text(record, "source_id"));
    add_frames(&subject, json_object_get(record, "at"));
    add_frames(&subject, json_object_get(json_object_get(record, "buffer"), "allocated"));
    size_t index;
    const json_t *related;
    json_array_foreach(json_object_get(record, "related"), index, related) {
        if (cg_field_is(related, "role", "copy"))
            add_frames(&subject, json_object_get(related, "at"));
        else if (cg_field_is(related, "role", "suspect"))
            add_kernel(&subject, related);
    }
    struct cg_suppression *entry = cg_suppression_find(list, &subject);
    if (entry)
        entry->uses++;
    return entry;
}

static void remark(struct cg_merge *merge, const char *words) {
    if (!merge->remarks)
        merge->remarks = json_array();
    json_array_append_new(merge->remarks, json_string(words));
}

/* A suppression file need not be UTF-8, and every format must be. */
static const char *printable(const char *pattern) {
    json_t *checked = json_string(pattern);
    char *copy = cg_scratch("%s", pattern);
    for (char *at = copy; !checked && *at; at++)
        *at = (unsigned char)*at < 0x7f ? *at : '?';
    json_decref(checked);
    return copy;
}

void cg_gate_name_unused(struct cg_merge *merge) {
    json_t *used = json_object(), *use;
    for (size_t i = 0, index; i < merge->process_count; i++) {
        const json_t *uses = json_object_get(merge->processes[i]->summary, "suppressions_used");
        json_array_foreach(uses, index, use) {
            json_object_set(
                used,
                cg_scratch("%s:%s", cg_field_text(use, "kind"), cg_field_text(use, "pattern")),
                use);
        }
    }
    for (const struct cg_suppression *entry = merge->suppressions; entry; entry = entry->next) {
        const char *text = cg_scratch("%s:%s", entry->kind, printable(entry->pattern));
        if (!entry->uses && !json_object_get(used, text))
            remark(merge, cg_scratch("Unused suppression, which matched nothing (line %zu): %s",
                                     entry->line, text));
    }
    json_decref(used);
}

/* An entry, one of the baseline's that it may be, and how far it would have moved. */
struct pair {
    struct cg_entry *now;
    const struct cg_entry *then;
    const char *move;
    int64_t distance, votes;
};

static bool may_be_same(const struct cg_entry *now, const struct cg_entry *then) {
    if (now->group != then->group || strcmp(now->family.text, then->family.text) != 0)
        return false;
    const char *source_id = cg_field_text(now->record, "source_id");
    return !*source_id || !*cg_field_text(then->record, "source_id") ||
           cg_field_is(then->record, "source_id", source_id);
}

static int by_likelihood(const void *one, const void *other) {
    const struct pair *a = one, *b = other;
    if (a->votes != b->votes)
        return ORDER(b->votes, a->votes);
    return a->distance != b->distance ? ORDER(a->distance, b->distance)
                                      : ORDER(a->now->position, b->now->position);
}

/* Where names and text leave a choice, lines added above have moved most bugs alike. */
static struct pair *likely_pairs(struct cg_merge *merge, const struct cg_merge *baseline,
                                 size_t *count) {
    struct pair *pairs = NULL;
    json_t *votes = json_object();
    for (struct cg_entry *now = merge->entries; now < cg_merge_end(merge); now++)
        for (const struct cg_entry *then = baseline->entries; then < cg_merge_end(baseline);
             then++) {
            if (now->group >= CG_GAPS || !may_be_same(now, then))
                continue;
            int64_t shift = now->position - then->position;
            const char *move = cg_scratch("%s %ld", now->family.text, shift);
            json_object_set_new(votes, move, json_integer(cg_field_number(votes, move) + 1));
            pairs = cg_grown(pairs, *count, sizeof *pairs);
            pairs[(*count)++] = (struct pair){now, then, move, labs(shift), 0};
        }
    for (size_t i = 0; i < *count; i++)
        pairs[i].votes = cg_field_number(votes, pairs[i].move);
    if (pairs)
        qsort(pairs, *count, sizeof *pairs, by_likelihood);
    json_decref(votes);
    return pairs;
}

void cg_gate_compare(struct cg_merge *merge, const struct cg_merge *baseline) {
    size_t count = 0;
    struct pair *pairs = likely_pairs(merge, baseline, &count);
    bool *remains = cg_scratch_zeroed(baseline->entry_count + 1);
    for (size_t i = 0; i < count; i++) {
        bool *is_taken = &remains[pairs[i].then - baseline->entries];
        if (*is_taken || pairs[i].now->is_known)
            continue;
        *is_taken = pairs[i].now->is_known = true;
        merge->known += pairs[i].now->group == CG_BUGS;
    }
    free(pairs);
    for (size_t i = 0; i < baseline->counts[CG_BUGS]; i++) {
        const struct cg_entry *then = &baseline->entries[i];
        merge->fixed += !remains[i];
        if (!remains[i])
            remark(merge, cg_scratch("Fixed, or not reached: %s at %s",
                                     cg_field_text(then->record, "kind"), cg_say_cause(then)));
    }
    for (size_t i = 0; i < merge->entry_count; i++)
        merge->entries[i].is_new = merge->entries[i].group < CG_GAPS && !merge->entries[i].is_known;
    merge->has_baseline = true;
}
