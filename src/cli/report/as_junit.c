/* A bug is a failure, a gap in the logs an error, a blind spot a skip, and a note a passing case.
 */
#include "cli/report/formats.h"

#include "cli/report/blind_spots.h"
#include "cli/report/phrases.h"

static void put_entry(const struct cg_page *page, const struct cg_entry *entry, const char *group) {
    const json_t *record = entry->record;
    bool is_bug = cg_field_is(record, "type", "finding");
    cg_mark(page, "<testcase classname=\"cuguard.%s\" name=\"", group);
    cg_put(page, "%s at ", cg_field_text(record, "kind"));
    cg_put_frame(page, json_array_get(cg_finding_stack(record), 0));
    if (is_bug) {
        cg_mark(page, "\"><failure type=\"");
        cg_put(page, "%s", cg_field_text(record, "kind"));
        cg_mark(page, "\" message=\"");
        cg_put(page, "%s", cg_field_text(record, "message"));
        cg_mark(page, "\">");
    } else {
        cg_mark(page, "\"><system-out>");
    }
    cg_write_entry_text(page, entry);
    cg_mark(page, "</%s></testcase>\n", is_bug ? "failure" : "system-out");
}

static void put_gap(const struct cg_page *page, const struct cg_process *process) {
    cg_mark(page, "<testcase classname=\"cuguard.processes\" name=\"");
    cg_put_process(page, process);
    cg_mark(page, "\"><error type=\"incomplete\" message=\"");
    cg_put_gap(page, process);
    cg_mark(page, "\">");
    cg_write_gap_text(page, process);
    cg_mark(page, "</error></testcase>\n");
}

void cg_write_junit(const struct cg_page *page, const struct cg_merge *merge) {
    size_t gaps = merge->unfinished + merge->missed, skips = json_object_size(merge->blind_spots);
    bool lacks_records = merge->empty_logs || merge->lost_records || merge->findings_unread > 0;
    cg_mark(page,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
            "<testsuite name=\"cuguard\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" "
            "skipped=\"%zu\">\n",
            merge->bugs.count + merge->suspicions.count + merge->notes.count + gaps + skips + 1,
            merge->bugs.count, gaps + lacks_records, skips);
    for (size_t i = 0; i < merge->bugs.count; i++)
        put_entry(page, &merge->bugs.items[i], "bugs");
    for (size_t i = 0; i < merge->suspicions.count; i++)
        put_entry(page, &merge->suspicions.items[i], "suspicions");
    for (size_t i = 0; i < merge->notes.count; i++)
        put_entry(page, &merge->notes.items[i], "notes");
    for (size_t i = 0; i < merge->process_count; i++)
        if (cg_process_is_gap(merge->processes[i]))
            put_gap(page, merge->processes[i]);
    const char *key;
    const json_t *spot;
    json_object_foreach(merge->blind_spots, key, spot) {
        cg_mark(page, "<testcase classname=\"cuguard.not_checked\" name=\"");
        cg_put(page, "%s", key);
        cg_mark(page, "\"><skipped message=\"");
        cg_put_blind_spot(page, spot);
        cg_mark(page, "\"/></testcase>\n");
    }
    cg_mark(page, "<testcase classname=\"cuguard\" name=\"logs are readable\">%s<system-out>",
            lacks_records ? "<error type=\"incomplete\" message=\"Records are missing.\"/>" : "");
    cg_put_verdict(page, merge);
    cg_mark(page, "</system-out></testcase>\n</testsuite>\n</testsuites>\n");
}
