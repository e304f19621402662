#include "cli/report/merge.h"

#include "cli/report/bugs.h"
#include "cli/report/gate.h"
#include "cli/report/scratch.h"
#include "cli/support.h"
#include "report/history.h"
#include "report/wording/phrases.h"
#include <stdlib.h>
#include <string.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* What is filed under the key, which is `value` if the key is new. Takes the value. */
static json_t *filed(struct cg_merge *merge, const char *key, json_t *value) {
    if (!json_object_get(merge->index, key))
        json_object_set(merge->index, key, value);
    json_decref(value);
    return json_object_get(merge->index, key);
}

/* Keeps the record for its owner, in place of the one before. */
static json_t *held(struct cg_merge *merge, const char *role, uintptr_t owner, json_t *record) {
    json_object_set(merge->index, cg_scratch("%s %lu", role, owner), record);
    return record;
}

static size_t number_for(struct cg_merge *merge, const char *key, size_t next) {
    return (size_t)json_integer_value(filed(merge, key, json_integer((json_int_t)next)));
}

static const char *place_key(const char *prefix, const json_t *frame) {
    if (*cg_field_text(frame, "file"))
        return cg_scratch("%s\n%s\n%ld", prefix, cg_field_text(frame, "file"),
                          cg_field_number(frame, "line"));
    return cg_scratch("%s\n%s\n%s", prefix, cg_field_text(frame, "module"),
                      cg_field_text(frame, "offset"));
}

/* Programs in different folders may have the same names and lines, but other text there. */
static const char *finding_key(struct cg_merge *merge, const json_t *record) {
    const char *key = cg_scratch("bug %lx", cg_logged_bug(record).place);
    const char *source = cg_field_text(record, "source_id");
    if (!*source || strcmp(json_string_value(filed(merge, key, json_string(source))), source) == 0)
        return key;
    return cg_scratch("%s %s", key, source);
}

/* All that a `repeats` record tells of its finding. Those of release 0.1.0 have no buffer. */
static const char *repeat_key(const struct cg_process *process, const json_t *record,
                              bool has_buffer) {
    if (*cg_field_text(record, "place_id"))
        return cg_scratch("repeat %p %s", (void *)process, cg_field_text(record, "place_id"));
    const char *key =
        place_key(cg_scratch("repeat %p %s", (void *)process, cg_field_text(record, "kind")),
                  cg_field_frame(record, "at"));
    const json_t *allocated = cg_field_frame(json_object_get(record, "buffer"), "allocated");
    return has_buffer ? place_key(key, allocated) : key;
}

/* A start begins a process, unless it resumes one; so a pid that is used again cannot finish the
 * earlier one. */
static struct cg_process *process_of(struct cg_merge *merge, json_t *record) {
    bool has_rank = json_is_integer(json_object_get(record, "rank"));
    int64_t rank = has_rank ? cg_field_number(record, "rank") : CG_NO_RANK;
    int64_t pid = cg_field_number(record, "pid");
    const char *host = cg_field_text(record, "host");
    const char *key = cg_scratch("process %zu %ld %ld %s", merge->logs, pid, rank, host);
    if (cg_field_is(record, "type", "start") && !json_is_true(json_object_get(record, "resumed")))
        json_object_del(merge->index, key);
    size_t number = number_for(merge, key, merge->process_count);
    if (number < merge->process_count)
        return merge->processes[number];

    struct cg_process *process = cg_zeroed(sizeof *process);
    held(merge, "first", (uintptr_t)process, record);
    *process = (struct cg_process){.host = host,
                                   .program = cg_field_text(record, "program"),
                                   .pid = pid,
                                   .rank = rank < 0 ? CG_NO_RANK : rank,
                                   .first_ms = cg_field_number(record, "time_ms")};
    merge->processes = cg_grown(merge->processes, number, sizeof(struct cg_process *));
    return merge->processes[merge->process_count++] = process;
}

static void add_hits(struct cg_merge *merge, struct cg_entry *entry,
                     const struct cg_process *process, uint64_t times) {
    const char *key = cg_scratch("hit %p %zu", (void *)process, entry->number);
    size_t at = number_for(merge, key, entry->hit_count);
    if (at == entry->hit_count) {
        entry->hits = cg_grown(entry->hits, at, sizeof *entry->hits);
        entry->hits[entry->hit_count++] = (struct cg_hit){process, 0};
    }
    entry->hits[at].times += times;
    entry->times += times;
}

static void add_label(struct cg_merge *merge, struct cg_entry *entry, const char *label) {
    if (!*label)
        return;
    entry->labels = filed(merge, cg_scratch("labels %zu", entry->number), json_object());
    json_object_set_new(entry->labels, label, json_true());
}

/* Until the merge is finished, an entry's number is its index. */
static struct cg_entry *add_entry(struct cg_merge *merge, enum cg_group group, const char *key,
                                  const struct cg_process *process, json_t *record,
                                  uint64_t times) {
    size_t number = number_for(merge, cg_scratch("entry %d %s", group, key), merge->entry_count);
    if (number == merge->entry_count) {
        merge->entries = cg_grown(merge->entries, number, sizeof *merge->entries);
        merge->entries[merge->entry_count++] = (struct cg_entry){.group = group, .number = number};
    }
    struct cg_entry *entry = &merge->entries[number];
    if (!entry->first ||
        cg_field_number(record, "time_ms") < cg_field_number(entry->record, "time_ms")) {
        entry->record = held(merge, "earliest", number, record);
        entry->first = process;
    }
    add_hits(merge, entry, process, times);
    add_label(merge, entry, cg_field_text(record, "label"));
    return entry;
}

static const char *pinpoint_key(const json_t *record) {
    return cg_scratch("pinpointed %s %s", cg_field_text(record, "kind"),
                      cg_field_text(record, "pinpoint_site"));
}

static void add_finding(struct cg_merge *merge, struct cg_process *process, json_t *record) {
    if (cg_gate_hides(merge->suppressions, record)) {
        process->findings_read++;
        merge->suppressed++;
        return;
    }
    size_t number =
        add_entry(merge, CG_BUGS, finding_key(merge, record), process, record, 1)->number;
    process->findings_read++;
    if (*cg_field_text(record, "pinpoint_site") && !cg_finding_is_damage(record))
        number_for(merge, pinpoint_key(record), number);
    for (int has_buffer = 0; has_buffer <= 1; has_buffer++) {
        const char *key = repeat_key(process, record, has_buffer);
        if (number_for(merge, key, number) != number) /* a repeat could mean either bug */
            json_object_set_new(merge->index, key, json_null());
    }
}

static void add_repeats(struct cg_merge *merge, struct cg_process *process, json_t *record) {
    const json_t *number = json_object_get(
        merge->index, repeat_key(process, record, json_object_get(record, "buffer")));
    uint64_t count = cg_field_count(record, "count");
    if (!json_is_integer(number) || !count)
        return;
    struct cg_entry *entry = &merge->entries[json_integer_value(number)];
    add_hits(merge, entry, process, count - 1);
    add_label(merge, entry, cg_field_text(record, "label"));
}

static void add_note(struct cg_merge *merge, struct cg_process *process, json_t *record) {
    enum cg_group group = cg_field_is(record, "evidence", "suspected") ? CG_SUSPICIONS : CG_NOTES;
    if (!cg_gate_hides(merge->suppressions, record))
        add_entry(merge, group, finding_key(merge, record), process, record, 1);
    process->has_crashed |= cg_field_is(record, "kind", "crash");
}

static void add_sample(struct cg_process *process, const json_t *site, double bytes) {
    process->samples = cg_grown(process->samples, process->sample_count, sizeof *process->samples);
    process->samples[process->sample_count++] = (struct cg_sample){process->last_ms, bytes, site};
}

/* A place can be listed once for each of its callers, and under both `top` and `growing`. */
static void add_sites(struct cg_merge *merge, struct cg_process *process, const json_t *sites,
                      size_t first_sample) {
    size_t listed_before = process->sample_count, index;
    json_t *listed;
    json_array_foreach(sites, index, listed) {
        const char *key = place_key(cg_scratch("site %s", cg_field_text(listed, "space")),
                                    cg_field_frame(listed, "at"));
        const json_t *site = filed(merge, key, json_incref(listed));
        size_t at = first_sample;
        while (at < process->sample_count && process->samples[at].site != site)
            at++;
        if (at == process->sample_count)
            add_sample(process, site, 0);
        if (at >= listed_before)
            process->samples[at].bytes += (double)cg_field_count(listed, "bytes");
    }
}

static void add_census(struct cg_merge *merge, struct cg_process *process, json_t *record) {
    const char *space;
    json_t *amount;
    double total = 0;
    json_object_foreach(json_object_get(record, "totals"), space, amount) {
        total += (double)cg_field_count(amount, "bytes");
    }
    if (total > process->peak_bytes)
        process->peak_bytes = total;
    size_t first_sample = process->sample_count;
    add_sample(process, NULL, total);
    add_sites(merge, process, json_object_get(record, "top"), first_sample);
    add_sites(merge, process, json_object_get(record, "growing"), first_sample);
    process->last_census = held(merge, "census", (uintptr_t)process, record);
}

static void list_spot(json_t *spots, const char *what, const char *detail, int64_t count) {
    json_array_append_new(spots, json_pack("{ss ss* sI}", "what", what, "detail", detail, "count",
                                           (json_int_t)count));
}

/* Release 0.1.0 wrote no `not_checked`, so the list is made from these fields. */
static json_t *spots_from_fields(const json_t *summary) {
    json_t *spots = json_array(), *pool;
    if (cg_field_is(summary, "heap_checked_by", "none"))
        list_spot(spots, CG_THE_HEAP, CG_MALLOC_BELONGS_TO "another allocator", 0);
    for (const struct cg_count_row *row = cg_count_rows; row < cg_count_rows + CG_COUNT_KINDS;
         row++)
        if (row->blind_spot && !row->is_sampled && cg_field_count(summary, row->key))
            list_spot(spots, row->blind_spot, NULL, cg_field_number(summary, row->key));
    size_t index;
    json_array_foreach(json_object_get(summary, "pools"), index, pool) {
        list_spot(spots, CG_POOL_BLOCKS, json_string_value(pool), 0);
    }
    if (json_is_true(json_object_get(summary, "simulated")))
        list_spot(spots, "kernels", CG_WAS_SIMULATED, 0);
    return spots;
}

static void count_summary(struct cg_merge *merge, struct cg_process *process, json_t *record) {
    if (!json_object_get(record, "not_checked"))
        json_object_set_new(record, "not_checked", spots_from_fields(record));
    size_t index;
    json_t *spot;
    json_array_foreach(json_object_get(record, "not_checked"), index, spot) {
        const char *key =
            cg_scratch("%s\n%s", cg_field_text(spot, "what"), cg_field_text(spot, "detail"));
        struct cg_entry *entry =
            add_entry(merge, CG_BLIND_SPOTS, key, process, spot, cg_field_count(spot, "count"));
        entry->total += cg_field_count(spot, "total");
    }
    uint64_t findings = cg_field_count(record, "findings");
    merge->findings_unread += findings - cg_min(findings, process->findings_read);
    merge->suppressed += cg_field_count(record, "suppressed");
    uint64_t calls = cg_field_count(record, "calls_checked");
    process->was_missed = json_is_false(json_object_get(record, "intercepted")) ||
                          (json_object_get(record, "calls_checked") && !calls);
    merge->calls_checked += process->has_finished ? calls : 0;
}

/* A start that follows a summary takes that back: the exec that it was written for failed. A
 * process that crashes writes a summary on its way out. */
static void add_start_or_summary(struct cg_merge *merge, struct cg_process *process,
                                 json_t *record) {
    bool is_summary = cg_field_is(record, "type", "summary");
    process->summary = is_summary ? held(merge, "summary", (uintptr_t)process, record) : NULL;
    process->has_finished = is_summary && (process->has_finished || !process->has_crashed);
}

void cg_merge_add(struct cg_merge *merge, json_t *record) {
    static const struct {
        const char *type;
        void (*add)(struct cg_merge *merge, struct cg_process *process, json_t *record);
    } types[] = {{"start", add_start_or_summary},
                 {"finding", add_finding},
                 {"note", add_note},
                 {"repeats", add_repeats},
                 {"census", add_census},
                 {"summary", add_start_or_summary}};
    if (!merge->index)
        merge->index = json_object();
    for (size_t i = 0; i < CG_COUNT(types); i++) {
        if (!cg_field_is(record, "type", types[i].type))
            continue;
        struct cg_process *process = process_of(merge, record);
        process->last_ms = cg_field_number(record, "time_ms");
        merge->records++;
        json_object_del(record, CG_PLACED);
        merge->is_simulated |= json_is_true(json_object_get(record, "simulated"));
        types[i].add(merge, process, record);
    }
}

/* For processes, and for hits, which begin with one. */
static int by_rank(const void *one, const void *other) {
    const struct cg_process *a = *(void *const *)one, *b = *(void *const *)other;
    if (a->rank != b->rank)
        return ORDER((uint64_t)a->rank, (uint64_t)b->rank); /* those without one come last */
    if (a->first_ms != b->first_ms)
        return ORDER(a->first_ms, b->first_ms);
    return a->pid != b->pid ? ORDER(a->pid, b->pid) : ORDER((uintptr_t)a, (uintptr_t)b);
}

static int by_group_and_time(const void *one, const void *other) {
    const struct cg_entry *a = one, *b = other;
    if (a->group != b->group)
        return ORDER(a->group, b->group);
    int order = ORDER(cg_field_number(a->record, "time_ms"), cg_field_number(b->record, "time_ms"));
    return order ? order : ORDER(a->number, b->number);
}

/* The bug of the access that another run trapped at this damage's site, or NULL. */
static struct cg_entry *cause_of(const struct cg_merge *merge, const struct cg_entry *entry) {
    if (entry->group != CG_BUGS || !cg_finding_is_damage(entry->record))
        return NULL;
    const json_t *number = json_object_get(merge->index, pinpoint_key(entry->record));
    struct cg_entry *cause = number ? &merge->entries[json_integer_value(number)] : NULL;
    return cause && !cg_finding_is_damage(cause->record) ? cause : NULL;
}

/* Damage and its store are one bug. Moves entries, so none can be added afterwards. */
static void fold_damage_into_causes(struct cg_merge *merge) {
    for (struct cg_entry *entry = merge->entries; entry < cg_merge_end(merge); entry++) {
        struct cg_entry *cause = cause_of(merge, entry);
        if (!cause)
            continue;
        for (size_t i = 0; i < entry->hit_count; i++)
            add_hits(merge, cause, entry->hits[i].process, entry->hits[i].times);
        for (void *at = json_object_iter(entry->labels); at;
             at = json_object_iter_next(entry->labels, at))
            add_label(merge, cause, json_object_iter_key(at));
        free(entry->hits);
        entry->hits = NULL;
    }
    size_t kept = 0;
    for (size_t i = 0; i < merge->entry_count; i++)
        if (merge->entries[i].hits)
            merge->entries[kept++] = merge->entries[i];
    merge->entry_count = kept;
}

void cg_merge_finish(struct cg_merge *merge) {
    for (size_t i = 0; i < merge->process_count; i++)
        if (merge->processes[i]->summary)
            count_summary(merge, merge->processes[i], merge->processes[i]->summary);
    if (merge->process_count)
        qsort(merge->processes, merge->process_count, sizeof(struct cg_process *), by_rank);
    for (size_t i = 0; i < merge->process_count; i++) {
        const struct cg_process *process = merge->processes[i];
        merge->unfinished += !process->has_finished;
        if (!process->has_finished || process->was_missed)
            add_entry(merge, CG_GAPS, cg_scratch("%zu", i), process, NULL, 1);
    }
    fold_damage_into_causes(merge);
    if (merge->entry_count)
        qsort(merge->entries, merge->entry_count, sizeof *merge->entries, by_group_and_time);
    for (struct cg_entry *entry = merge->entries; entry < cg_merge_end(merge); entry++) {
        entry->number = ++merge->counts[entry->group];
        qsort(entry->hits, entry->hit_count, sizeof *entry->hits, by_rank);
    }
    cg_bugs_settle(merge);
}

void cg_merge_free(struct cg_merge *merge) {
    for (size_t i = 0; i < merge->entry_count; i++)
        free(merge->entries[i].hits);
    for (size_t i = 0; i < merge->process_count; i++) {
        free(merge->processes[i]->samples);
        free(merge->processes[i]);
    }
    free(merge->entries);
    free(merge->processes);
    json_decref(merge->index);
    json_decref(merge->remarks);
    *merge = (struct cg_merge){0};
}

bool cg_merge_has_findings(const struct cg_merge *merge) {
    return merge->counts[CG_BUGS] > merge->known || merge->findings_unread;
}

bool cg_merge_is_complete(const struct cg_merge *merge) {
    return !merge->empty_logs && !merge->counts[CG_GAPS] && !merge->lost_records;
}
