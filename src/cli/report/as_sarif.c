#include "cli/report/formats.h"

#include "cli/report/blind_spots.h"
#include "cli/report/paths.h"
#include "cli/report/phrases.h"
#include "cli/support.h"
#include <stdlib.h>
#include <string.h>

#define ROOT_ID "SRCROOT"

/* A page in memory, which becomes a SARIF message. */
struct draft {
    struct cg_page page;
    char *text;
    size_t length;
};

static const struct cg_page *begin(struct draft *draft, const char *root) {
    *draft = (struct draft){.page.root = root};
    draft->page.file = open_memstream(&draft->text, &draft->length);
    if (!draft->page.file)
        cg_fail(CG_STATUS_CANNOT_RUN, "out of memory");
    return &draft->page;
}

/* In SARIF, "[text](target)" is a link, even in plain text. */
static json_t *as_message(struct draft *draft) {
    fclose(draft->page.file);
    char *safe = cg_zeroed(2 * draft->length + 1), *end = safe;
    for (const char *at = draft->text; *at; at++) {
        *end++ = *at;
        if (at[0] == ']' && at[1] == '(')
            *end++ = ' ';
    }
    json_t *message = json_pack("{ss}", "text", safe);
    free(safe);
    free(draft->text);
    return message;
}

static json_t *uri_of(const char *path) {
    char *uri = cg_path_as_uri(path);
    json_t *artifact =
        json_pack("{ss ss*}", "uri", uri, "uriBaseId", *path == '/' ? NULL : ROOT_ID);
    free(uri);
    return artifact;
}

static json_t *location_of(const char *root, const json_t *frame) {
    const char *file = cg_field_text(frame, "file"), *name = cg_field_text(frame, "name");
    json_t *location = json_object();
    if (*file || *cg_field_text(frame, "module")) {
        char *path = cg_path_in_root(root, *file ? file : cg_field_text(frame, "module"));
        json_int_t line = *file ? cg_field_number(frame, "line") : 0;
        json_t *region = line > 0 ? json_pack("{sI}", "startLine", line) : NULL;
        json_object_set_new(
            location, "physicalLocation",
            json_pack("{so so*}", "artifactLocation", uri_of(path), "region", region));
        free(path);
    }
    if (*name)
        json_object_set_new(location, "logicalLocations",
                            json_pack("[{ss ss}]", "name", name, "kind", "function"));
    return location;
}

/* Code review can only annotate a line of the repository, so a library's frames are passed by. */
static const json_t *frame_to_annotate(const char *root, const json_t *stack) {
    size_t index;
    const json_t *frame;
    json_array_foreach(stack, index, frame) {
        if (cg_path_is_in_root(root, cg_field_text(frame, "file")))
            return frame;
    }
    return json_array_get(stack, 0);
}

/* The stack is named by a heading, or else by the role of a related call. */
static void add_stack(const char *root, json_t *result, const json_t *stack, const char *heading,
                      const json_t *related) {
    if (!json_array_size(stack))
        return;
    struct draft draft;
    const struct cg_page *page = begin(&draft, root);
    if (related)
        cg_put_role(page, related);
    else
        cg_put(page, "%s", heading);
    json_t *message = as_message(&draft), *frames = json_array();
    size_t index;
    const json_t *frame;
    json_array_foreach(stack, index, frame) {
        json_array_append_new(frames, json_pack("{so}", "location", location_of(root, frame)));
    }
    /* The schema wants the items of both lists distinct, which their numbers ensure. */
    json_t *stacks = json_object_get(result, "stacks");
    json_int_t id = (json_int_t)json_array_size(stacks);
    json_array_append_new(stacks, json_pack("{sO so s{sI}}", "message", message, "frames", frames,
                                            "properties", "id", id));
    json_t *location = location_of(root, frame_to_annotate(root, stack));
    json_object_set_new(location, "id", json_integer(id));
    json_object_set_new(location, "message", message);
    json_array_append_new(json_object_get(result, "relatedLocations"), location);
}

static json_t *properties_of(const struct cg_entry *entry) {
    json_t *processes = json_array();
    for (size_t i = 0; i < entry->hit_count; i++) {
        const struct cg_process *process = entry->hits[i].process;
        json_t *rank = process->rank == CG_NO_RANK ? NULL : json_integer(process->rank);
        double times = entry->hits[i].times;
        json_int_t count = times < (double)INT64_MAX ? (json_int_t)times : INT64_MAX;
        json_array_append_new(processes,
                              json_pack("{so* ss sI sI}", "rank", rank, "host", process->host,
                                        "pid", (json_int_t)process->pid, "count", count));
    }
    return json_pack("{ss sO* sO* so}", "origin", cg_field_text(entry->record, "origin"),
                     "evidence", json_object_get(entry->record, "evidence"), "suppression",
                     json_object_get(entry->record, "suppression"), "processes", processes);
}

static json_t *result_of(const char *root, const struct cg_entry *entry, const char *level) {
    const json_t *record = entry->record, *buffer = json_object_get(record, "buffer");
    struct draft draft;
    const struct cg_page *page = begin(&draft, root);
    cg_put_title(page, record);
    cg_put(page, ". %s\n", cg_field_text(record, "message"));
    cg_put_hits(page, entry);
    if (*cg_field_text(record, "advice"))
        cg_put(page, "\n%s", cg_field_text(record, "advice"));
    json_t *result = json_pack("{ss ss so s[] s[] so}", "ruleId", cg_field_text(record, "kind"),
                               "level", level, "message", as_message(&draft), "relatedLocations",
                               "stacks", "properties", properties_of(entry));
    const json_t *frame = frame_to_annotate(root, cg_finding_stack(record));
    if (frame)
        json_object_set_new(result, "locations", json_pack("[o]", location_of(root, frame)));
    add_stack(root, result, json_object_get(record, "at"), cg_heading_of_at(record), NULL);
    add_stack(root, result, json_object_get(buffer, "allocated"), cg_heading_of_allocation(buffer),
              NULL);
    add_stack(root, result, json_object_get(buffer, "freed"), "freed at", NULL);
    size_t index;
    const json_t *related;
    json_array_foreach(json_object_get(record, "related"), index, related) {
        add_stack(root, result, json_object_get(related, "at"), NULL, related);
    }
    return result;
}

static void add_results(const char *root, const struct cg_entries *entries, const char *level,
                        json_t *results, json_t *rules_by_kind) {
    for (size_t i = 0; i < entries->count; i++) {
        const char *kind = cg_field_text(entries->items[i].record, "kind");
        json_array_append_new(results, result_of(root, &entries->items[i], level));
        json_object_set_new(rules_by_kind, kind,
                            json_pack("{ss s{ss}}", "id", kind, "shortDescription", "text", kind));
    }
}

static json_t *invocation_of(const char *root, const struct cg_merge *merge) {
    struct draft draft;
    bool is_whole = cg_merge_is_complete(merge) && merge->findings_unread == 0;
    cg_put_verdict(begin(&draft, root), merge);
    json_t *notices =
        json_pack("[{ss so}]", "level", is_whole ? "note" : "error", "message", as_message(&draft));
    for (size_t i = 0; i < merge->process_count; i++) {
        if (!cg_process_is_gap(merge->processes[i]))
            continue;
        cg_write_gap_text(begin(&draft, root), merge->processes[i]);
        json_array_append_new(
            notices, json_pack("{ss so}", "level", "error", "message", as_message(&draft)));
    }
    const char *key;
    const json_t *spot;
    json_object_foreach(merge->blind_spots, key, spot) {
        cg_put_blind_spot(begin(&draft, root), spot);
        json_array_append_new(
            notices, json_pack("{ss so}", "level", "warning", "message", as_message(&draft)));
    }
    return json_pack("{sb so}", "executionSuccessful", is_whole, "toolExecutionNotifications",
                     notices);
}

void cg_write_sarif(const struct cg_page *page, const struct cg_merge *merge) {
    json_t *results = json_array(), *rules_by_kind = json_object(), *rules = json_array(), *rule;
    add_results(page->root, &merge->bugs, "error", results, rules_by_kind);
    add_results(page->root, &merge->suspicions, "warning", results, rules_by_kind);
    add_results(page->root, &merge->notes, "note", results, rules_by_kind);
    const char *kind;
    json_object_foreach(rules_by_kind, kind, rule) {
        json_array_append(rules, rule);
    }
    json_t *tool = json_pack("{s{ss ss so}}", "driver", "name", "cuguard", "version", CG_VERSION,
                             "rules", rules);
    json_t *run = json_pack("{so s{so} s[o] so}", "tool", tool, "originalUriBaseIds", ROOT_ID,
                            uri_of(page->root), "invocations", invocation_of(page->root, merge),
                            "results", results);
    json_t *log = json_pack("{ss ss s[o]}", "$schema",
                            "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
                            "sarif-schema-2.1.0.json",
                            "version", "2.1.0", "runs", run);
    if (!log)
        cg_fail(CG_STATUS_CANNOT_RUN, "out of memory");
    json_dumpf(log, page->file, JSON_INDENT(2));
    putc('\n', page->file);
    json_decref(log);
    json_decref(rules_by_kind);
}
