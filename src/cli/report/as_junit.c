/* A bug is a failure, a gap in the logs an error, a blind spot a skip, and a note a passing case.
 */
#include "cli/report/formats.h"

static void put_case(FILE *file, const struct cg_entry *entry) {
    static const char *const classes[] = {"bugs", "suspicions", "notes", "processes",
                                          "not_checked"};
    const char *kind = cg_field_text(entry->record, "kind"), *text = cg_say_entry(entry);
    cg_mark(file, "<testcase classname=\"cuguard.%s\" name=\"%s\">", classes[entry->group],
            entry->group < CG_GAPS ? cg_scratch("%s at %s", kind, cg_say_cause(entry))
                                   : cg_say_title(entry));
    if (entry->group == CG_BUGS && entry->is_known)
        cg_mark(file, "<skipped message=\"known bug\"/><system-out>%s</system-out>", text);
    else if (entry->group == CG_BUGS)
        cg_mark(file, "<failure type=\"%s\" message=\"%s\">%s</failure>", kind,
                cg_field_text(entry->record, "message"), text);
    else if (entry->group == CG_GAPS)
        cg_mark(file, "<error type=\"incomplete\" message=\"%s\">%s</error>",
                cg_say_gap(entry->first), text);
    else if (entry->group == CG_BLIND_SPOTS)
        cg_mark(file, "<skipped message=\"%s\"/>", text);
    else
        cg_mark(file, "<system-out>%s</system-out>", text);
    fputs("</testcase>\n", file);
}

void cg_write_junit(FILE *file, const struct cg_merge *merge) {
    bool lacks_records = merge->empty_logs || merge->lost_records || merge->findings_unread;
    fprintf(file,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
            "<testsuite name=\"cuguard\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" "
            "skipped=\"%zu\">\n",
            merge->entry_count + json_array_size(merge->remarks) + 1,
            merge->counts[CG_BUGS] - merge->known, merge->counts[CG_GAPS] + lacks_records,
            merge->counts[CG_BLIND_SPOTS] + merge->known);
    for (const struct cg_entry *entry = merge->entries; entry < cg_merge_end(merge); entry++)
        put_case(file, entry);
    for (size_t i = 0; i < json_array_size(merge->remarks); i++)
        cg_mark(file, "<testcase classname=\"cuguard.remarks\" name=\"%s\"/>\n",
                json_string_value(json_array_get(merge->remarks, i)));
    fprintf(file, "<testcase classname=\"cuguard\" name=\"logs are readable\">%s",
            lacks_records ? "<error type=\"incomplete\" message=\"Records are missing.\"/>" : "");
    cg_mark(file, "<system-out>%s</system-out></testcase>\n</testsuite>\n</testsuites>\n",
            cg_say_verdict(merge));
}
