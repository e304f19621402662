#include "cli/report/phrases.h"

#include "cli/report/paths.h"
#include <stdlib.h>
#include <string.h>

enum {
    MAX_PROCESSES_NAMED = 8
};

void cg_put_count(const struct cg_page *page, double count, const char *one, const char *many) {
    cg_put(page, "%.0f %s", count, count == 1 ? one : many);
}

void cg_put_bytes(const struct cg_page *page, double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < CG_COUNT(units); unit++)
        bytes /= 1024;
    cg_put(page, "%.*g %s", bytes < 999 ? 3 : 8, bytes < 999 ? bytes : (double)(uint64_t)bytes,
           units[unit]);
}

void cg_put_frame(const struct cg_page *page, const json_t *frame) {
    if (!frame) {
        cg_put(page, "an unknown place");
    } else if (*cg_field_text(frame, "file")) {
        char *path = cg_path_in_root(page->root, cg_field_text(frame, "file"));
        cg_put(page, "%s:%ld", path, cg_field_number(frame, "line"));
        free(path);
    } else {
        cg_put(page, "%s+%s", basename(cg_field_text(frame, "module")),
               cg_field_text(frame, "offset"));
    }
    if (*cg_field_text(frame, "name"))
        cg_put(page, " in %s", cg_field_text(frame, "name"));
}

static const char *verdict_of(const json_t *record) {
    static const char *const verdicts[][2] = {
        {"host", "HOST bug"}, {"device", "DEVICE bug"}, {"environment", "ENVIRONMENT problem"}};
    if (cg_field_is(record, "type", "note"))
        return cg_finding_is_suspicion(record) ? "suspicion" : "note";
    for (size_t i = 0; i < CG_COUNT(verdicts); i++)
        if (cg_field_is(record, "origin", verdicts[i][0]))
            return verdicts[i][1];
    return "UNKNOWN origin";
}

void cg_put_title(const struct cg_page *page, const json_t *record) {
    cg_put(page, "%s%s: %s", json_is_true(json_object_get(record, "guess")) ? "probable " : "",
           verdict_of(record), cg_field_text(record, "kind"));
}

void cg_put_process(const struct cg_page *page, const struct cg_process *process) {
    bool has_rank = process->rank != CG_NO_RANK;
    if (has_rank)
        cg_put(page, "rank %ld (", process->rank);
    cg_put(page, "pid %ld%s%s%s", process->pid, *process->host ? " on " : "", process->host,
           has_rank ? ")" : "");
}

static void put_ranks(const struct cg_page *page, const struct cg_hit *hits, size_t count) {
    cg_put(page, "%s", hits[0].process->rank == hits[count - 1].process->rank ? "rank " : "ranks ");
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && hits[last + 1].process->rank - hits[last].process->rank <= 1)
            last++;
        cg_put(page, "%s%ld", first ? ", " : "", hits[first].process->rank);
        if (hits[last].process->rank != hits[first].process->rank)
            cg_put(page, "-%ld", hits[last].process->rank);
    }
}

static double times_hit(const struct cg_entry *entry) {
    double times = 0;
    for (size_t i = 0; i < entry->hit_count; i++)
        times += entry->hits[i].times;
    return times;
}

void cg_put_hits(const struct cg_page *page, const struct cg_entry *entry) {
    size_t ranked = 0;
    while (entry->hit_count > 1 && ranked < entry->hit_count &&
           entry->hits[ranked].process->rank != CG_NO_RANK)
        ranked++;
    cg_put(page, "Hit by ");
    if (ranked)
        put_ranks(page, entry->hits, ranked);
    size_t named = cg_min(entry->hit_count, ranked + MAX_PROCESSES_NAMED);
    for (size_t i = ranked; i < named; i++) {
        cg_put(page, "%s", i ? ", " : "");
        cg_put_process(page, entry->hits[i].process);
    }
    if (named < entry->hit_count)
        cg_put(page, " and %zu more", entry->hit_count - named);
    double times = times_hit(entry);
    if (times > 1 && !cg_field_is(entry->record, "type", "note"))
        cg_put(page, ", %.0f times in all", times);
    if (entry->hit_count > 1) {
        cg_put(page, "; first by ");
        cg_put_process(page, entry->first);
    }
    cg_put(page, ".");
}

void cg_put_call(const struct cg_page *page, const json_t *call) {
    const char *entry = cg_field_text(call, "call"), *kernel = cg_field_text(call, "name");
    cg_put(page, "%s%s%s", entry, *entry && *kernel ? " " : "", kernel);
    if (cg_field_number(call, "bytes"))
        cg_put(page, " of %ld bytes", cg_field_number(call, "bytes"));
    if (cg_field_number(call, "count") > 1)
        cg_put(page, cg_field_number(call, "bytes") ? " in %ld blocks" : " (%ld times)",
               cg_field_number(call, "count"));
    if (cg_field_number(call, "result"))
        cg_put(page, " (returned %ld)", cg_field_number(call, "result"));
}

void cg_put_role(const struct cg_page *page, const json_t *related) {
    for (const char *at = cg_field_text(related, "role"); *at; at++)
        cg_put(page, "%c", *at == '_' ? ' ' : *at);
    cg_put(page, ": ");
    cg_put_call(page, related);
}

void cg_put_holding(const struct cg_page *page, const json_t *site) {
    cg_put_bytes(page, (double)cg_field_number(site, "bytes"));
    cg_put(page, " of %s memory in ", cg_field_text(site, "space"));
    cg_put_count(page, (double)cg_field_number(site, "blocks"), "block", "blocks");
    if (cg_field_number(site, "growth_bytes") > 0) {
        cg_put(page, " (up ");
        cg_put_bytes(page, (double)cg_field_number(site, "growth_bytes"));
        cg_put(page, ")");
    }
    cg_put(page, " from ");
    cg_put_frame(page, cg_field_frame(site, "at"));
}

static double seconds_until(const struct cg_process *process, int64_t time_ms) {
    return ((double)time_ms - (double)process->first_ms) / 1000;
}

void cg_put_census_totals(const struct cg_page *page, const struct cg_process *process) {
    const char *space, *separator = ": ";
    json_t *amount;
    cg_put(page, "Last census, after %.1f s",
           seconds_until(process, cg_field_number(process->last_census, "time_ms")));
    json_object_foreach(json_object_get(process->last_census, "totals"), space, amount) {
        /* Keys are not defused, so only a plain word is shown. */
        if (space[strspn(space, "abcdefghijklmnopqrstuvwxyz_")])
            continue;
        cg_put(page, "%s%s ", separator, space);
        cg_put_bytes(page, (double)cg_field_number(amount, "bytes"));
        separator = ", ";
    }
    cg_put(page, ".");
}

bool cg_process_is_gap(const struct cg_process *process) {
    return !process->has_finished || process->was_missed;
}

void cg_put_gap(const struct cg_page *page, const struct cg_process *process) {
    cg_put_process(page, process);
    if (*process->program)
        cg_put(page, ", running %s,", process->program);
    if (process->has_finished)
        cg_put(page, " was not checked: no CUDA call of its was intercepted.");
    else
        cg_put(page, " never finished. %s after %.1f s.",
               process->has_crashed ? "It crashed" : "Its log ends",
               seconds_until(process, process->last_ms));
}

static void put_if_any(const struct cg_page *page, double count, const char *one,
                       const char *many) {
    if (count <= 0)
        return;
    cg_put(page, " ");
    cg_put_count(page, count, one, many);
}

void cg_put_verdict(const struct cg_page *page, const struct cg_merge *merge) {
    if (!cg_merge_is_complete(merge))
        cg_put(page, "INCOMPLETE: ");
    if (!merge->process_count) {
        cg_put(page, "the logs hold no process, so nothing is known to be checked.");
        return;
    }
    if (merge->bugs.count)
        cg_put_count(page, (double)merge->bugs.count, "bug", "bugs");
    else if (cg_merge_has_findings(merge) || !cg_merge_is_complete(merge))
        cg_put(page, "no bug on record");
    else
        cg_put(page, "no findings");
    cg_put(page, " in ");
    cg_put_count(page, (double)merge->process_count, "process.", "processes.");
    put_if_any(page, merge->findings_unread, "finding was counted, but its record is missing.",
               "findings were counted, but their records are missing.");
    put_if_any(page, (double)merge->unfinished, "never finished.", "never finished.");
    put_if_any(page, (double)merge->missed, "was not checked.", "were not checked.");
    put_if_any(page, (double)merge->lost_records, "record was cut off.", "records were cut off.");
    put_if_any(page, (double)merge->empty_logs, "log is empty.", "logs are empty.");
    put_if_any(page, (double)merge->suspicions.count, "suspicion.", "suspicions.");
    put_if_any(page, (double)merge->notes.count, "note.", "notes.");
    put_if_any(page, merge->suppressed, "finding suppressed.", "findings suppressed.");
    if (merge->unfinished < merge->process_count) {
        cg_put(page, " ");
        cg_put_count(page, merge->calls_checked, "CUDA call", "CUDA calls");
        cg_put(page, " checked%s.", merge->unfinished ? " in those that finished" : "");
    }
    if (merge->is_simulated)
        cg_put(page, " The GPU was simulated: no kernel ran.");
}

const char *cg_heading_of_at(const json_t *record) {
    return cg_finding_is_damage(record) && !cg_field_is(record, "origin", "device")
               ? "found broken at"
               : "at";
}

const char *cg_heading_of_allocation(const json_t *buffer) {
    return cg_field_is(buffer, "space", "stack") ? "declared at" : "allocated at";
}
