#include "cli/report/merge.h"

#include "cli/report/blind_spots.h"
#include "cli/support.h"
#include <stdlib.h>
#include <string.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

void cg_merge_init(struct cg_merge *merge) {
    *merge = (struct cg_merge){.bugs.index = json_object(),
                               .suspicions.index = json_object(),
                               .notes.index = json_object(),
                               .blind_spots = json_object(),
                               .sites = json_array(),
                               .site_index = json_object(),
                               .running = json_object()};
}

void cg_merge_begin_log(struct cg_merge *merge) {
    json_object_clear(merge->running);
}

/* The number filed under the key, which is `next` if the key is new. Frees the key. */
static size_t number_for(json_t *index, char *key, size_t next) {
    if (!json_object_get(index, key))
        json_object_set_new(index, key, json_integer((json_int_t)next));
    size_t number = (size_t)cg_field_number(index, key);
    free(key);
    return number;
}

static char *place_key(const char *prefix, const json_t *frame) {
    if (*cg_field_text(frame, "file"))
        return cg_formatted("%s\n%s\n%ld", prefix, cg_field_text(frame, "file"),
                            cg_field_number(frame, "line"));
    return cg_formatted("%s\n%s\n%s", prefix, cg_field_text(frame, "module"),
                        cg_field_text(frame, "offset"));
}

static char *entry_key(const json_t *record) {
    const char *kind = cg_field_text(record, "kind");
    const json_t *buffer = json_object_get(record, "buffer");
    const json_t *frame = json_array_get(cg_finding_stack(record), 0);
    bool is_damaged_variable = cg_finding_is_damage(record) &&
                               !cg_field_frame(buffer, "allocated") &&
                               *cg_field_text(buffer, "name");
    if (frame && !is_damaged_variable)
        return place_key(kind, frame);
    return cg_formatted("%s\n\n%s\n%s\n%s", kind, cg_field_text(buffer, "function"),
                        cg_field_text(buffer, "name"), cg_field_text(record, "error_name"));
}

static char *call_key(const json_t *record) {
    return place_key(cg_field_text(record, "kind"), cg_field_frame(record, "at"));
}

static char *call_and_block_key(const json_t *record) {
    char *call = call_key(record);
    char *key = place_key(call, cg_field_frame(json_object_get(record, "buffer"), "allocated"));
    free(call);
    return key;
}

/* A start always begins a process, so a pid that is used again cannot finish the earlier one. */
static struct cg_process *process_of(struct cg_merge *merge, const json_t *record) {
    const json_t *given_rank = json_object_get(record, "rank");
    int64_t rank = json_is_integer(given_rank) && json_integer_value(given_rank) >= 0
                       ? json_integer_value(given_rank)
                       : CG_NO_RANK;
    int64_t pid = cg_field_number(record, "pid");
    char *key = cg_formatted("%ld %ld %s", pid, rank, cg_field_text(record, "host"));
    if (cg_field_is(record, "type", "start"))
        json_object_del(merge->running, key);
    size_t number = number_for(merge->running, key, merge->process_count);
    if (number < merge->process_count)
        return merge->processes[number];

    struct cg_process *process = cg_zeroed(sizeof *process);
    *process = (struct cg_process){.host = cg_formatted("%s", cg_field_text(record, "host")),
                                   .program = cg_formatted("%s", cg_field_text(record, "program")),
                                   .pid = pid,
                                   .rank = rank,
                                   .first_ms = cg_field_number(record, "time_ms"),
                                   .entries_by_call = json_object()};
    merge->processes = cg_grown(merge->processes, number, sizeof(struct cg_process *));
    merge->processes[merge->process_count++] = process;
    return process;
}

static void add_hit(struct cg_entry *entry, const struct cg_process *process, double times) {
    entry->hits = cg_grown(entry->hits, entry->hit_count, sizeof *entry->hits);
    entry->hits[entry->hit_count++] = (struct cg_hit){process, times};
}

static size_t add_entry(struct cg_entries *entries, const struct cg_process *process,
                        json_t *record) {
    size_t number = number_for(entries->index, entry_key(record), entries->count);
    if (number == entries->count) {
        entries->items = cg_grown(entries->items, number, sizeof *entries->items);
        entries->items[entries->count++] = (struct cg_entry){.serial = number};
    }
    struct cg_entry *entry = &entries->items[number];
    if (!entry->record ||
        cg_field_number(record, "time_ms") < cg_field_number(entry->record, "time_ms")) {
        json_decref(entry->record);
        entry->record = json_incref(record);
        entry->first = process;
    }
    add_hit(entry, process, 1);
    return number;
}

/* Where one key fits two bugs, a `repeats` record could mean either. Takes the key. */
static void index_for_repeats(struct cg_process *process, char *key, size_t number) {
    const json_t *earlier = json_object_get(process->entries_by_call, key);
    bool is_clear =
        !earlier || (json_is_integer(earlier) && (size_t)json_integer_value(earlier) == number);
    json_object_set_new(process->entries_by_call, key,
                        is_clear ? json_integer((json_int_t)number) : json_null());
    free(key);
}

static void add_finding(struct cg_merge *merge, struct cg_process *process, json_t *record) {
    size_t number = add_entry(&merge->bugs, process, record);
    process->has_finding = true;
    process->findings_read++;
    index_for_repeats(process, call_key(record), number);
    index_for_repeats(process, call_and_block_key(record), number);
}

static void add_repeats(struct cg_merge *merge, struct cg_process *process, json_t *record) {
    char *key = json_object_get(record, "buffer") ? call_and_block_key(record) : call_key(record);
    const json_t *number = json_object_get(process->entries_by_call, key);
    int64_t count = cg_field_number(record, "count");
    if (json_is_integer(number) && count > 1)
        add_hit(&merge->bugs.items[json_integer_value(number)], process, (double)(count - 1));
    free(key);
}

static void add_note(struct cg_merge *merge, struct cg_process *process, json_t *record) {
    add_entry(cg_finding_is_suspicion(record) ? &merge->suspicions : &merge->notes, process,
              record);
    process->has_crashed |= cg_field_is(record, "kind", "crash");
}

static void add_sample(struct cg_process *process, int64_t site, double bytes) {
    process->samples = cg_grown(process->samples, process->sample_count, sizeof *process->samples);
    process->samples[process->sample_count++] =
        (struct cg_sample){process->last_ms, bytes > 0 ? bytes : 0, site};
}

/* A place can be listed once for each of its callers, and under both `top` and `growing`. */
static void add_sites(struct cg_merge *merge, struct cg_process *process, const json_t *sites,
                      size_t first_sample) {
    size_t listed_before = process->sample_count, index;
    json_t *site;
    json_array_foreach(sites, index, site) {
        char *key = place_key(cg_field_text(site, "space"), cg_field_frame(site, "at"));
        size_t number = number_for(merge->site_index, key, json_array_size(merge->sites));
        if (number == json_array_size(merge->sites))
            json_array_append(merge->sites, site);
        double bytes = (double)cg_field_number(site, "bytes");
        size_t at = first_sample;
        while (at < process->sample_count && process->samples[at].site != (int64_t)number)
            at++;
        if (at == process->sample_count)
            add_sample(process, (int64_t)number, bytes);
        else if (at >= listed_before && bytes > 0)
            process->samples[at].bytes += bytes;
    }
}

static void add_census(struct cg_merge *merge, struct cg_process *process, json_t *record) {
    const char *space;
    json_t *amount;
    double total = 0;
    json_object_foreach(json_object_get(record, "totals"), space, amount) {
        total += (double)cg_field_number(amount, "bytes");
    }
    size_t first_sample = process->sample_count;
    add_sample(process, CG_ALL_SITES, total);
    add_sites(merge, process, json_object_get(record, "top"), first_sample);
    add_sites(merge, process, json_object_get(record, "growing"), first_sample);
    json_decref(process->last_census);
    process->last_census = json_incref(record);
}

static void add_start(struct cg_merge *merge, struct cg_process *process, json_t *record) {
    (void)process;
    merge->is_simulated |= json_is_true(json_object_get(record, "simulated"));
}

static void add_summary(struct cg_merge *merge, struct cg_process *process, json_t *record) {
    int64_t findings = cg_field_number(record, "findings");
    if (findings > process->findings_read)
        merge->findings_unread += (double)(findings - process->findings_read);
    const json_t *calls = json_object_get(record, "calls_checked");
    process->was_missed = json_is_false(json_object_get(record, "intercepted")) ||
                          (calls && json_integer_value(calls) <= 0);
    cg_blind_spots_add(merge->blind_spots, record);
    merge->suppressed += (double)cg_field_number(record, "suppressed");
    merge->is_simulated |= json_is_true(json_object_get(record, "simulated"));
    if (process->has_crashed) /* it writes a summary on its way out */
        return;
    process->has_finished = true;
    merge->calls_checked += (double)cg_field_number(record, "calls_checked");
    json_decref(process->last_census);
    process->last_census = NULL;
}

void cg_merge_add(struct cg_merge *merge, json_t *record) {
    static const struct {
        const char *type;
        void (*add)(struct cg_merge *merge, struct cg_process *process, json_t *record);
    } types[] = {{"start", add_start},     {"finding", add_finding}, {"note", add_note},
                 {"repeats", add_repeats}, {"census", add_census},   {"summary", add_summary}};
    for (size_t i = 0; i < CG_COUNT(types); i++) {
        if (!cg_field_is(record, "type", types[i].type))
            continue;
        struct cg_process *process = process_of(merge, record);
        process->last_ms = cg_field_number(record, "time_ms");
        merge->records++;
        types[i].add(merge, process, record);
    }
}

static int order_processes(const struct cg_process *a, const struct cg_process *b) {
    if (a->rank != b->rank)
        return ORDER((uint64_t)a->rank, (uint64_t)b->rank); /* those without one come last */
    if (a->first_ms != b->first_ms)
        return ORDER(a->first_ms, b->first_ms);
    return a->pid != b->pid ? ORDER(a->pid, b->pid) : ORDER((uintptr_t)a, (uintptr_t)b);
}

static int by_rank(const void *a, const void *b) {
    return order_processes(*(struct cg_process *const *)a, *(struct cg_process *const *)b);
}

static int by_process(const void *a, const void *b) {
    return order_processes(((const struct cg_hit *)a)->process,
                           ((const struct cg_hit *)b)->process);
}

static int by_time(const void *one, const void *other) {
    const struct cg_entry *a = one, *b = other;
    int order = ORDER(cg_field_number(a->record, "time_ms"), cg_field_number(b->record, "time_ms"));
    return order ? order : ORDER(a->serial, b->serial);
}

static void fold_hits(struct cg_entry *entry) {
    qsort(entry->hits, entry->hit_count, sizeof *entry->hits, by_process);
    size_t last = 0;
    for (size_t i = 1; i < entry->hit_count; i++) {
        if (entry->hits[i].process == entry->hits[last].process)
            entry->hits[last].times += entry->hits[i].times;
        else
            entry->hits[++last] = entry->hits[i];
    }
    entry->hit_count = last + 1;
}

static void sort_entries(struct cg_entries *entries) {
    for (size_t i = 0; i < entries->count; i++)
        fold_hits(&entries->items[i]);
    if (entries->count)
        qsort(entries->items, entries->count, sizeof *entries->items, by_time);
}

void cg_merge_finish(struct cg_merge *merge) {
    sort_entries(&merge->bugs);
    sort_entries(&merge->suspicions);
    sort_entries(&merge->notes);
    if (merge->process_count)
        qsort(merge->processes, merge->process_count, sizeof(struct cg_process *), by_rank);
    for (size_t i = 0; i < merge->process_count; i++) {
        merge->unfinished += !merge->processes[i]->has_finished;
        merge->missed += merge->processes[i]->has_finished && merge->processes[i]->was_missed;
    }
}

static void free_entries(struct cg_entries *entries) {
    for (size_t i = 0; i < entries->count; i++) {
        json_decref(entries->items[i].record);
        free(entries->items[i].hits);
    }
    free(entries->items);
    json_decref(entries->index);
}

void cg_merge_free(struct cg_merge *merge) {
    free_entries(&merge->bugs);
    free_entries(&merge->suspicions);
    free_entries(&merge->notes);
    for (size_t i = 0; i < merge->process_count; i++) {
        struct cg_process *process = merge->processes[i];
        free(process->host);
        free(process->program);
        free(process->samples);
        json_decref(process->last_census);
        json_decref(process->entries_by_call);
        free(process);
    }
    free(merge->processes);
    json_decref(merge->blind_spots);
    json_decref(merge->sites);
    json_decref(merge->site_index);
    json_decref(merge->running);
}

bool cg_merge_has_findings(const struct cg_merge *merge) {
    return merge->bugs.count || merge->findings_unread > 0;
}

bool cg_merge_is_complete(const struct cg_merge *merge) {
    return !merge->empty_logs && !merge->unfinished && !merge->missed && !merge->lost_records;
}
