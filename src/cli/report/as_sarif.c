#include "cli/report/formats.h"

#include "cli/report/paths.h"
#include "cli/support.h"
#include <string.h>

#define ROOT_ID "SRCROOT"

static const char *const levels[CG_GROUPS] = {"error", "warning", "note", "error", "warning"};

static const struct rule {
    const char *kind, *description, *help;
} known_rules[] = {
    {"transfer-overrun", "A copy or memset reaches outside its buffer.",
     "Compare the call's count of bytes with the size at the allocation."},
    {"overrun", "A load or store went outside a buffer.",
     "Check the buffer's indices. If only damage was found, cuguard --pinpoint finds the store."},
    {"kernel-overrun", "A kernel wrote outside a buffer.",
     "Check the kernel's bounds test. compute-sanitizer gives the line."},
    {"kernel-fault", "A kernel faulted on the GPU.",
     "Check the launch's arguments. compute-sanitizer gives the line."},
    {"use-after-free", "Memory was used after its release.",
     "Release it after its last use, and wait for queued work first."},
    {"bad-free", "Memory was released twice, or in the wrong way.",
     "Release each block once, by its start, with the partner of its allocator."},
    {"bad-pointer", "A pointer does not lead to memory of the kind that its use needs.",
     "Check where the pointer comes from, and whether it is the host's or the device's."},
    {"stack-smash", "A stack frame was overwritten.",
     "Check the function's local arrays. -fsanitize=address stops at the store."},
    {"in-flight-race", "The host used a buffer while a copy of it was pending.",
     "Wait first for the copy's stream, or for an event recorded after the copy."},
    {"stream-race", "Two pieces of queued work use the same bytes in no order.",
     "Order them with an event, or put both in one stream."},
    {"bad-handle", "A stream, event or graph is destroyed, or belongs to another device.",
     "Destroy it once, after its last use, and call cudaSetDevice in each thread."},
    {"uninitialized-copy", "A copy reads bytes that nothing has written.",
     "Fill the buffer first, or copy only the part that was filled."},
    {"call-failed", "The driver refused a CUDA call.", "Check its arguments and its result."},
    {"leak", "Blocks were allocated and never released.", "Release each after its last use."},
    {"hang", "A CUDA call has waited for a long time.", "Look at the work that is pending."},
    {NULL, "cuguard found an error at run time.", "The message says what happened."}};

/* In SARIF, "[text](target)" is a link, even in plain text, and "{0}" is a placeholder. */
static json_t *message_of(const char *words) {
    struct cg_text safe = cg_draft_begin();
    for (; *words; words++) {
        cg_text_repeat(&safe, *words, strchr("{}", *words) ? 2 : 1);
        cg_text_put(&safe, cg_starts_with(words, "](") ? " " : "");
    }
    return json_pack("{ss}", "text", cg_draft_end(&safe));
}

static json_t *rule_of(const char *kind) {
    const struct rule *rule = known_rules;
    while (rule->kind && strcmp(rule->kind, kind) != 0)
        rule++;
    return json_pack("{ss so so so}", "id", kind, "shortDescription", message_of(kind),
                     "fullDescription", message_of(rule->description), "help",
                     message_of(rule->help));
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
    for (size_t i = 0; i < json_array_size(stack); i++)
        if (*cg_field_text(json_array_get(stack, i), "file"))
            return json_array_get(stack, i);
    return json_array_get(stack, 0);
}

/* GitHub refuses a whole upload for one result without a file and a line. */
static json_t *annotation_of(const json_t *frame, const char *program) {
    json_t *location = location_of(frame);
    json_t *physical = json_object_get(location, "physicalLocation");
    if (!json_object_get(physical, "region")) {
        const char *file = cg_field_text(frame, "file"), *module = cg_field_text(frame, "module");
        const char *path = cg_path_in_root(*file ? file : *module ? module : program);
        path = *path == '/' ? cg_base_name(path) : path;
        json_object_set_new(location, "physicalLocation",
                            json_pack("{so s{si}}", "artifactLocation",
                                      uri_of(*path ? path : "unknown"), "region", "startLine", 1));
    }
    return location;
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
    json_t *location = annotation_of(frame_to_annotate(place->stack), "");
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
    return json_pack("{ss ss so so so so s[o] s{ss ss}}", "ruleId", cg_field_text(record, "kind"),
                     "level", levels[entry->group], "message", message_of(words),
                     "relatedLocations", related, "stacks", stacks, "properties",
                     properties_of(entry), "locations",
                     annotation_of(frame, entry->first->program ? entry->first->program : ""),
                     "partialFingerprints", "cuguardBug/v1", entry->id, "primaryLocationLineHash",
                     cg_scratch("%s:1", entry->id));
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
            json_array_append_new(rules, rule_of(kind));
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
