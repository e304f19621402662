#include "cli/report/prose.h"

#include "base/options.h"
#include "cli/report/bugs.h"
#include "cli/report/paths.h"
#include "report/wording/phrases.h"
#include <string.h>

enum {
    MAX_PROCESSES_NAMED = 8,
    MAX_LABELS_NAMED = 100
};

const char *cg_say_size(uint64_t bytes) {
    struct cg_text text = cg_draft_begin();
    cg_phrase_size(&text, bytes);
    return cg_draft_end(&text);
}

static struct cg_frame frame_of(const json_t *logged) {
    struct cg_frame frame = cg_field_as_frame(logged);
    frame.file = frame.file ? cg_path_in_root(frame.file) : NULL;
    return frame;
}

const char *cg_say_frame(const json_t *frame) {
    struct cg_text text = cg_draft_begin();
    cg_phrase_frame(&text, frame_of(frame), false);
    return cg_draft_end(&text);
}

const char *cg_say_call(const json_t *call) {
    struct cg_text text = cg_draft_begin();
    cg_phrase_call(&text, (struct cg_call_facts){
                              cg_field_text_or_null(call, "role"), cg_field_text(call, "call"),
                              cg_field_text_or_null(call, "name"), cg_field_count(call, "bytes"),
                              cg_field_count(call, "count"), (int)cg_field_number(call, "result")});
    return cg_draft_end(&text);
}

const struct cg_place *cg_places_of(const json_t *record) {
    const json_t *buffer = json_object_get(record, "buffer");
    const json_t *related = json_object_get(record, "related");
    bool is_noticed = cg_finding_is_damage(record) && !cg_field_is(record, "origin", "device");
    const struct cg_place own[] = {
        {"in the application at", json_object_get(record, CG_PLACED), "", false},
        {is_noticed ? cg_roles[CG_ROLE_FOUND_BROKEN].heading : "at", json_object_get(record, "at"),
         cg_field_text(record, "source"), false},
        {CG_WITHIN, json_object_get(record, "within"), "", false},
        {cg_phrase_allocated(cg_field_text(buffer, "space")), json_object_get(buffer, "allocated"),
         "", false},
        {CG_FREED_AT, json_object_get(buffer, "freed"), "", false}};
    size_t count = 0;
    struct cg_place *places =
        cg_scratch_zeroed(sizeof own + (json_array_size(related) + 1) * sizeof *places);
    for (size_t i = 0; i < CG_COUNT(own); i++)
        if (json_array_size(own[i].stack))
            places[count++] = own[i];
    for (size_t i = 0; i < json_array_size(related); i++) {
        const json_t *call = json_array_get(related, i);
        places[count++] =
            (struct cg_place){cg_say_call(call), json_object_get(call, "at"), "", true};
    }
    return places;
}

const char *cg_say_process(const struct cg_process *process) {
    const char *pid =
        cg_scratch("pid %ld%s%s", process->pid, *process->host ? " on " : "", process->host);
    return process->rank == CG_NO_RANK ? pid : cg_scratch("rank %ld (%s)", process->rank, pid);
}

const char *cg_say_title(const struct cg_entry *entry) {
    static const char *const labels[] = {NULL, "suspicion", "note"};
    const json_t *record = entry->record;
    if (entry->group == CG_GAPS)
        return cg_say_process(entry->first);
    struct cg_text text = cg_draft_begin();
    if (entry->group == CG_BLIND_SPOTS)
        cg_phrase_blind_spot(&text, cg_field_text(record, "what"),
                             cg_field_text_or_null(record, "detail"), 0, 0);
    else
        cg_phrase_title(&text, labels[entry->group], cg_field_text(record, "origin"),
                        cg_field_text(record, "kind"),
                        json_is_true(json_object_get(record, "guess")));
    cg_text_put(&text, entry->is_known ? " (known)" : entry->is_new ? " (new)" : "");
    return cg_draft_end(&text);
}

const char *cg_say_cause(const struct cg_entry *entry) {
    return cg_say_frame(json_array_get(cg_finding_stack(entry->record), 0));
}

static void put_ranks(struct cg_text *text, const struct cg_hit *hits, size_t count) {
    cg_text_put(text, hits[0].process->rank == hits[count - 1].process->rank ? "rank " : "ranks ");
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && hits[last + 1].process->rank - hits[last].process->rank <= 1)
            last++;
        cg_text_format(text, "%s%ld", first ? ", " : "", hits[first].process->rank);
        if (hits[last].process->rank != hits[first].process->rank)
            cg_text_format(text, "-%ld", hits[last].process->rank);
    }
}

static void put_labels_and_thread(struct cg_text *text, const struct cg_entry *entry) {
    size_t named = 0, count = json_object_size(entry->labels);
    for (void *at = json_object_iter(entry->labels); at && named < MAX_LABELS_NAMED;
         at = json_object_iter_next(entry->labels, at))
        cg_text_format(text, "%s'%s'", named++ ? ", " : " In ", json_object_iter_key(at));
    if (named < count)
        cg_text_format(text, " and %zu more", count - named);
    cg_text_put(text, count ? "." : "");
    const char *thread = cg_field_text(entry->record, "thread_name");
    bool is_main = cg_field_number(entry->record, "thread") == entry->first->pid;
    if (*thread && (count || !is_main) && !cg_field_count(entry->record, "leaked_blocks"))
        cg_text_format(text, " %s thread '%s'.", entry->times > 1 ? "First on" : "On", thread);
}

const char *cg_say_hits(const struct cg_entry *entry) {
    size_t ranked = 0;
    while (entry->hit_count > 1 && ranked < entry->hit_count &&
           entry->hits[ranked].process->rank != CG_NO_RANK)
        ranked++;
    struct cg_text text = cg_draft_begin();
    if (ranked)
        put_ranks(&text, entry->hits, ranked);
    size_t named = cg_min(entry->hit_count, ranked + MAX_PROCESSES_NAMED);
    for (size_t i = ranked; i < named; i++)
        cg_text_format(&text, "%s%s", i ? ", " : "", cg_say_process(entry->hits[i].process));
    if (named < entry->hit_count)
        cg_text_format(&text, " and %zu more", entry->hit_count - named);
    if (entry->times > 1 && entry->group == CG_BUGS)
        cg_text_format(&text, ", %lu times in all", entry->times);
    if (entry->hit_count > 1)
        cg_text_format(&text, "; first by %s", cg_say_process(entry->first));
    cg_text_put(&text, ".");
    put_labels_and_thread(&text, entry);
    return cg_scratch("Hit by %s", cg_draft_end(&text));
}

static void put_indented(struct cg_text *text, const char *lines) {
    while (*lines) {
        size_t length = strcspn(lines, "\n");
        cg_text_format(text, "  %.*s\n", (int)length, lines);
        lines += length + (lines[length] != '\0');
    }
}

static void put_finding(struct cg_text *text, const struct cg_entry *entry) {
    const json_t *record = entry->record;
    cg_text_format(text, "%s\n", cg_say_title(entry));
    put_indented(text, cg_field_text(record, "message"));
    put_indented(text, cg_say_hits(entry));
    for (const struct cg_place *place = cg_places_of(record); place->heading; place++) {
        bool is_main = place->stack == json_object_get(record, "at");
        const struct cg_stack stack = cg_logged_stack(place->stack);
        struct cg_frame frames[CG_STACK_FRAMES];
        size_t count =
            cg_stack_shown(frames, &stack, place->is_related ? CG_OTHER_FRAMES : CG_MAIN_FRAMES,
                           cg_options.all_frames);
        if (place->stack == json_object_get(record, CG_PLACED))
            count = 1; /* its callers follow, in the whole stack */
        for (size_t i = 0; i < count; i++)
            frames[i].file = frames[i].file ? cg_path_in_root(frames[i].file) : NULL;
        cg_text_format(text, "  %s%s ", place->heading, place->is_related ? "," : "");
        cg_phrase_stack(text, frames, count, place->source, is_main, false);
    }
    bool ends_with_command = cg_field_is(record, "origin", "device");
    put_indented(text, ends_with_command ? "" : cg_field_text(record, "advice"));
    if (*cg_field_text(record, "suppression"))
        cg_text_format(text, "  " CG_TO_SUPPRESS ": %s\n", cg_field_text(record, "suppression"));
    put_indented(text, ends_with_command ? cg_field_text(record, "advice") : "");
}

static const char *age_of(const struct cg_process *process, int64_t time_ms) {
    return cg_scratch("after %.1f s", ((double)time_ms - (double)process->first_ms) / 1000);
}

const char *cg_say_gap(const struct cg_process *process) {
    const char *who = cg_say_process(process);
    if (*process->program)
        who = cg_scratch("%s, running %s,", who, process->program);
    if (process->has_finished)
        return cg_scratch("%s was not checked: no CUDA call of its was intercepted.", who);
    return cg_scratch("%s never finished. %s %s.", who,
                      process->has_crashed ? "It crashed" : "Its log ends",
                      age_of(process, process->last_ms));
}

static void put_census(struct cg_text *text, const struct cg_process *process) {
    const json_t *census = process->last_census, *amount, *site;
    const char *space, *separator = ": ";
    cg_text_format(text, "  Last census, %s", age_of(process, cg_field_number(census, "time_ms")));
    json_object_foreach(json_object_get(census, "totals"), space, amount) {
        /* Keys are not defused, so only a plain word is shown. */
        if (space[strspn(space, "abcdefghijklmnopqrstuvwxyz_")])
            continue;
        cg_text_format(text, "%s%s %s", separator, space,
                       cg_say_size(cg_field_count(amount, "bytes")));
        separator = ", ";
    }
    cg_text_put(text, ".\n");
    bool grows = json_array_size(json_object_get(census, "growing"));
    size_t index;
    json_array_foreach(json_object_get(census, grows ? "growing" : "top"), index, site) {
        cg_text_format(text, "  %s: %s of %s memory", grows ? "growing" : "held",
                       cg_say_size(cg_field_count(site, "bytes")), cg_field_text(site, "space"));
        cg_phrase_count(text, " in ", cg_field_count(site, "blocks"), "block", "blocks");
        if (cg_field_count(site, "growth_bytes"))
            cg_text_format(text, " (up %s)", cg_say_size(cg_field_count(site, "growth_bytes")));
        cg_text_format(text, " from %s\n", cg_say_frame(cg_field_frame(site, "at")));
    }
}

const char *cg_say_entry(const struct cg_entry *entry) {
    struct cg_text text = cg_draft_begin();
    if (entry->group == CG_BLIND_SPOTS) {
        cg_text_put(&text, CG_NOT_CHECKED);
        cg_phrase_blind_spot(&text, cg_say_title(entry), NULL, entry->times, entry->total);
        cg_phrase_count(&text, ", in ", entry->hit_count, "process.", "processes.");
    } else if (entry->group == CG_GAPS) {
        cg_text_format(&text, "%s\n", cg_say_gap(entry->first));
        if (entry->first->last_census && !entry->first->has_finished)
            put_census(&text, entry->first);
    } else {
        put_finding(&text, entry);
    }
    return cg_draft_end(&text);
}

const char *cg_say_verdict(const struct cg_merge *merge) {
    if (!merge->process_count)
        return "INCOMPLETE: the logs hold no process, so nothing is known to be checked.";
    struct cg_text text = cg_draft_begin();
    bool is_complete = cg_merge_is_complete(merge);
    cg_text_put(&text, is_complete ? "" : "INCOMPLETE: ");
    if (merge->counts[CG_BUGS])
        cg_phrase_count(&text, "", merge->counts[CG_BUGS], "bug", "bugs");
    else
        cg_text_put(&text,
                    merge->findings_unread || !is_complete ? "no bug on record" : CG_NO_FINDINGS);
    cg_phrase_count(&text, " in ", merge->process_count, "process.", "processes.");
    if (merge->has_baseline)
        cg_text_format(&text, " Against the baseline: %zu new, %zu known, %zu fixed.",
                       merge->counts[CG_BUGS] - merge->known, merge->known, merge->fixed);
    cg_phrase_if_any(&text, merge->findings_unread,
                     "finding was counted, but its record is missing.",
                     "findings were counted, but their records are missing.");
    cg_phrase_if_any(&text, merge->unfinished, "never finished.", "never finished.");
    cg_phrase_if_any(&text, merge->counts[CG_GAPS] - merge->unfinished, "was not checked.",
                     "were not checked.");
    cg_phrase_if_any(&text, merge->lost_records, "record was cut off.", "records were cut off.");
    cg_phrase_if_any(&text, merge->empty_logs, "log is empty.", "logs are empty.");
    cg_phrase_asides(&text, merge->counts[CG_SUSPICIONS], merge->counts[CG_NOTES],
                     merge->suppressed, 0);
    if (merge->unfinished < merge->process_count) {
        cg_phrase_calls_checked(&text, " ", merge->calls_checked);
        cg_text_put(&text, merge->unfinished ? " in those that finished." : ".");
    }
    cg_text_put(&text, merge->is_simulated ? CG_NO_KERNEL_RAN : "");
    return cg_draft_end(&text);
}
