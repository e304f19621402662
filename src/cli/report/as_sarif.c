#include "cli/report/formats.h"

#include "cli/report/paths.h"
#include "cli/support.h"

#define ROOT_ID "SRCROOT"

static const char *const levels[CG_GROUPS] = {"error", "warning", "note", "error", "warning"};

/* In SARIF, "[text](target)" is a link, even in plain text. */
static json_t *message_of(const char *words) {
    struct cg_text safe = cg_draft_begin();
    for (; *words; words++)
        cg_text_format(&safe, cg_starts_with(words, "](") ? "%c " : "%c", *words);
    return json_pack("{ss}", "text", cg_draft_end(&safe));
}

static json_t *uri_of(const char *path) {
    return json_pack("{ss ss*}", "uri", cg_path_as_uri(path), "uriBaseId",
                     *path == '/' ? NULL : ROOT_ID);
}

static json_t *location_of(const json_t *frame) {
    const char *file = cg_field_text(frame, "file"), *name = cg_field_text(frame, "name");
    const char *path = *file ? file : cg_field_text(frame, "module");
    json_int_t line = *file ? cg_field_number(frame, "line") : 0;
    json_t *region = line > 0 ? json_pack("{sI}", "startLine", line) : NULL;
    json_t *physical = *path ? json_pack("{so so*}", "artifactLocation",
                                         uri_of(cg_path_in_root(path)), "region", region)
                             : NULL;
    return json_pack("{so* so*}", "physicalLocation", physical, "logicalLocations",
                     *name ? json_pack("[{ss ss}]", "name", name, "kind", "function") : NULL);
}

/* Code review can only annotate a line of the repository, so a library's frames are passed by. */
static const json_t *frame_to_annotate(const json_t *stack) {
    for (size_t i = 0; i < json_array_size(stack); i++)
        if (cg_path_is_in_root(cg_field_text(json_array_get(stack, i), "file")))
            return json_array_get(stack, i);
    return json_array_get(stack, 0);
}

/* The schema wants the items of both lists distinct, which their numbers ensure. */
static void add_place(json_t *stacks, json_t *related, const struct cg_place *place) {
    json_t *message = message_of(place->heading), *frames = json_array();
    for (size_t i = 0; i < json_array_size(place->stack); i++)
        json_array_append_new(
            frames, json_pack("{so}", "location", location_of(json_array_get(place->stack, i))));
    json_int_t id = (json_int_t)json_array_size(stacks);
    json_array_append_new(stacks, json_pack("{sO so s{sI}}", "message", message, "frames", frames,
                                            "properties", "id", id));
    json_t *location = location_of(frame_to_annotate(place->stack));
    json_object_set_new(location, "id", json_integer(id));
    json_object_set_new(location, "message", message);
    json_array_append_new(related, location);
}

static json_t *properties_of(const struct cg_entry *entry) {
    json_t *processes = json_array();
    for (const struct cg_hit *hit = entry->hits; hit < entry->hits + entry->hit_count; hit++) {
        const struct cg_process *process = hit->process;
        json_t *rank = process->rank == CG_NO_RANK ? NULL : json_integer(process->rank);
        json_array_append_new(processes, json_pack("{so* ss sI sI}", "rank", rank, "host",
                                                   process->host, "pid", (json_int_t)process->pid,
                                                   "count", (json_int_t)hit->times));
    }
    return json_pack("{ss sO* sO* so}", "origin", cg_field_text(entry->record, "origin"),
                     "evidence", json_object_get(entry->record, "evidence"), "suppression",
                     json_object_get(entry->record, "suppression"), "processes", processes);
}

static json_t *result_of(const struct cg_entry *entry) {
    const json_t *record = entry->record, *frame = frame_to_annotate(cg_finding_stack(record));
    const char *advice = cg_field_text(record, "advice");
    const char *words =
        cg_scratch("%s. %s\n%s%s%s", cg_say_title(entry), cg_field_text(record, "message"),
                   cg_say_hits(entry), *advice ? "\n" : "", advice);
    json_t *stacks = json_array(), *related = json_array();
    for (const struct cg_place *place = cg_places_of(record); place->heading; place++)
        if (json_array_size(place->stack))
            add_place(stacks, related, place);
    return json_pack("{ss ss so so so so so*}", "ruleId", cg_field_text(record, "kind"), "level",
                     levels[entry->group], "message", message_of(words), "relatedLocations",
                     related, "stacks", stacks, "properties", properties_of(entry), "locations",
                     frame ? json_pack("[o]", location_of(frame)) : NULL);
}

static void add_notice(json_t *notices, const char *level, const char *words) {
    json_array_append_new(notices,
                          json_pack("{ss so}", "level", level, "message", message_of(words)));
}

void cg_write_sarif(FILE *file, const struct cg_merge *merge) {
    json_t *results = json_array(), *notices = json_array(), *rules = json_array();
    json_t *kinds = json_object();
    bool is_whole = cg_merge_is_complete(merge) && !merge->findings_unread;
    add_notice(notices, is_whole ? "note" : "error", cg_say_verdict(merge));
    for (size_t i = 0; i < json_array_size(merge->remarks); i++)
        add_notice(notices, "note", json_string_value(json_array_get(merge->remarks, i)));
    for (const struct cg_entry *entry = merge->entries; entry < cg_merge_end(merge); entry++) {
        if (entry->group >= CG_GAPS) {
            add_notice(notices, levels[entry->group], cg_say_entry(entry));
            continue;
        }
        json_t *result = result_of(entry);
        if (merge->has_baseline)
            json_object_set_new(result, "baselineState",
                                json_string(entry->is_known ? "unchanged" : "new"));
        json_array_append_new(results, result);
        const char *kind = cg_field_text(entry->record, "kind");
        if (!json_object_get(kinds, kind))
            json_array_append_new(
                rules, json_pack("{ss s{ss}}", "id", kind, "shortDescription", "text", kind));
        json_object_set_new(kinds, kind, json_true());
    }
    json_t *tool = json_pack("{s{ss ss so}}", "driver", "name", "cuguard", "version", CG_VERSION,
                             "rules", rules);
    json_t *run = json_pack("{so s{so} s[{sb so}] so}", "tool", tool, "originalUriBaseIds", ROOT_ID,
                            uri_of(cg_root()), "invocations", "executionSuccessful", is_whole,
                            "toolExecutionNotifications", notices, "results", results);
    json_t *log = json_pack("{ss ss s[o]}", "$schema",
                            "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
                            "sarif-schema-2.1.0.json",
                            "version", "2.1.0", "runs", run);
    if (!log)
        cg_fail(CG_STATUS_CANNOT_RUN, "out of memory");
    json_dumpf(log, file, JSON_INDENT(2));
    putc('\n', file);
    json_decref(log);
    json_decref(kinds);
}
