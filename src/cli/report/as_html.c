#include "cli/report/formats.h"

#include "report/wording/phrases.h"
#include <string.h>

enum {
    MAX_CHARTS = 4,
    OPEN_GAPS = 4
};

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<title>cuguard report</title>\n<style>\n"
    ":root{color-scheme:light dark;--page:#f5f6f8;--card:#fff;--ink:#1c2230;--dim:#596275;"
    "--rule:#d9dde5;--bad:#c62828;--warn:#a15c00;--good:#23783a;--block:#c5d5ee}\n"
    "@media(prefers-color-scheme:dark){:root{--page:#14171d;--card:#1e232c;--ink:#e6e9ef;"
    "--dim:#a0a9ba;--rule:#38404e;--bad:#ff7b72;--warn:#e3b341;--good:#56d364;--block:#3a4f73}}\n"
    "body{font:15px/1.5 system-ui,sans-serif;background:var(--page);color:var(--ink);"
    "max-width:56rem;margin:2rem auto;padding:0 1rem;overflow-wrap:anywhere}\n"
    "h1{font-size:1.5rem;margin:0}h2{font-size:1.15rem;margin:2rem 0 .5rem}"
    "h3{font-size:1.05rem;margin:0}p{margin:.5rem 0}a{color:inherit}\n"
    "code,pre{font:13px/1.6 ui-monospace,monospace}pre{background:var(--page);margin:.3rem 0;"
    "padding:.4rem .7rem;border-radius:4px;white-space:pre-wrap}\n"
    "header,article{background:var(--card);border:1px solid var(--rule);border-radius:6px;"
    "border-left:5px solid var(--tone,var(--rule));padding:1rem 1.25rem;margin:.8rem 0}\n"
    ".bug{--tone:var(--bad)}.gap,.suspicion{--tone:var(--warn)}.clean{--tone:var(--good)}"
    ".bug h3,.verdict{color:var(--tone);font-weight:600}\n"
    ".hits,figcaption,dt,th,.callers{color:var(--dim)}figcaption{font-size:13px}\n"
    "dl{display:grid;grid-template-columns:fit-content(35%) 1fr;gap:.3rem 1rem}dd{margin:0}\n"
    "summary{cursor:pointer;font-weight:600}details{margin:.5rem 0}"
    "table{border-collapse:collapse;width:100%;font-size:13px}"
    "th,td{text-align:left;padding:.15rem .8rem .15rem 0;border-bottom:1px solid var(--rule)}"
    "th{white-space:nowrap}.failed{color:var(--bad)}\n"
    "figure{margin:1rem 0}svg{width:100%;display:block}svg text{font-size:13px;fill:var(--dim)}"
    ".block{fill:var(--block)}.touched{fill:#5b8bd9}.bad{fill:var(--bad)}\n"
    ".bytes code{border:1px solid var(--bad);color:var(--bad);padding:1px 3px;border-radius:3px;"
    "white-space:nowrap}\n"
    ".grid{stroke:var(--rule)}.line{fill:none;stroke:currentColor;stroke-width:3;"
    "stroke-linecap:round;stroke-linejoin:round}.line.c0{stroke-width:7;opacity:.4}\n"
    ".legend{list-style:none;padding:0;margin:.4rem 0}.legend i{display:inline-block;width:1.2rem;"
    "border-top:4px solid;margin-right:.5rem;vertical-align:middle}\n"
    ".c0{color:#98a1b3}.c1{color:#d55e00}.c2{color:#1f83c9}.c3{color:#009e73}.c4{color:#cc79a7}"
    ".c5{color:#c79a00}.c6{color:#8465d6}\n"
    "</style></head><body>\n";

static void put_if_any(FILE *file, const char *markup, const char *text) {
    if (*text)
        cg_mark(file, markup, text);
}

static void put_place(FILE *file, const struct cg_place *place) {
    cg_mark(file, "<dt>%s</dt><dd><code>%s</code>", place->heading,
            cg_say_frame(json_array_get(place->stack, 0)));
    put_if_any(file, "<pre>%s</pre>", place->source + strspn(place->source, " "));
    for (size_t i = 1; i < json_array_size(place->stack); i++)
        cg_mark(file, "<div class=\"callers\"><code>" CG_CALLED_FROM " %s</code></div>",
                cg_say_frame(json_array_get(place->stack, i)));
    fputs("</dd>\n", file);
}

static void put_recent_calls(FILE *file, const json_t *calls, bool is_open) {
    if (!json_array_size(calls))
        return;
    cg_mark(file,
            "<details%s><summary>CUDA calls before it, oldest first</summary>"
            "<table><tr><th>Call</th><th>Place</th><th>Thread</th></tr>\n",
            is_open ? " open" : "");
    for (size_t i = 0; i < json_array_size(calls); i++) {
        const json_t *call = json_array_get(calls, i);
        cg_mark(file, "<tr class=\"%s\"><td>%s</td><td><code>%s</code></td><td>%s</td></tr>\n",
                cg_field_number(call, "result") ? "failed" : "", cg_say_call(call),
                cg_say_frame(cg_field_frame(call, "at")),
                cg_scratch("%ld", cg_field_number(call, "thread")));
    }
    fputs("</table></details>\n", file);
}

static void put_finding(FILE *file, const struct cg_entry *entry) {
    static const char *const styles[] = {"bug", "suspicion", "note"};
    const char *style = styles[entry->group], *number = cg_scratch("%zu", entry->number);
    const json_t *record = entry->record;
    cg_mark(file, "<article class=\"%s\" id=\"%s-%s\"><h3>%s. %s</h3>\n", style, style, number,
            number, cg_say_title(entry));
    put_if_any(file, "<p>%s</p>\n", cg_field_text(record, "message"));
    cg_mark(file, "<p class=\"hits\">%s</p>\n", cg_say_hits(entry));
    cg_draw_buffer(file, record);
    fputs("<dl>", file);
    for (const struct cg_place *place = cg_places_of(record); place->heading; place++)
        put_place(file, place);
    fputs("</dl>\n", file);
    put_if_any(file, "<p>%s</p>\n", cg_field_text(record, "advice"));
    put_recent_calls(file, json_object_get(record, "recent_calls"), entry->number == 1);
    put_if_any(file, "<details><summary>" CG_TO_SUPPRESS "</summary><pre>%s</pre></details>",
               cg_field_text(record, "suppression"));
    fputs("</article>\n", file);
}

static void put_group(FILE *file, const struct cg_merge *merge, enum cg_group group,
                      const char *heading) {
    if (merge->counts[group])
        cg_mark(file, "<h2>%s</h2>\n", heading);
    for (const struct cg_entry *entry = merge->entries; entry < cg_merge_end(merge); entry++) {
        if (entry->group == group && group == CG_GAPS)
            cg_mark(
                file,
                "<article "
                "class=\"gap\"><details%s><summary>%s</summary><pre>%s</pre></details></article>\n",
                entry->number <= OPEN_GAPS ? " open" : "", cg_say_title(entry),
                cg_say_entry(entry));
        else if (entry->group == group)
            put_finding(file, entry);
    }
}

static void put_header(FILE *file, const struct cg_merge *merge) {
    const char *style = cg_merge_is_complete(merge) ? "clean" : "gap";
    cg_mark(file, "<header class=\"%s\"><h1>cuguard report</h1><p class=\"verdict\">%s</p><ol>\n",
            cg_merge_has_findings(merge) ? "bug" : style, cg_say_verdict(merge));
    for (size_t i = 0; i < merge->counts[CG_BUGS]; i++)
        cg_mark(file, "<li><a href=\"#bug-%s\">%s</a> <code>%s</code></li>\n",
                cg_scratch("%zu", i + 1), cg_say_title(&merge->entries[i]),
                cg_say_cause(&merge->entries[i]));
    fputs("</ol>\n", file);
    for (const struct cg_entry *entry = merge->entries; entry < cg_merge_end(merge); entry++)
        if (entry->group == CG_BLIND_SPOTS)
            cg_mark(file, "<p>%s</p>\n", cg_say_entry(entry));
    for (size_t i = 0; i < json_array_size(merge->remarks); i++)
        cg_mark(file, "<p>%s</p>\n", json_string_value(json_array_get(merge->remarks, i)));
    fputs("</header>\n", file);
}

static bool matters_more(const struct cg_process *a, const struct cg_process *b) {
    if (a->has_finished != b->has_finished)
        return !a->has_finished;
    if (!a->findings_read != !b->findings_read)
        return a->findings_read;
    return a->peak_bytes > b->peak_bytes;
}

static void put_charts(FILE *file, const struct cg_merge *merge) {
    const struct cg_process *chosen[MAX_CHARTS + 1];
    size_t counted = 0;
    for (size_t i = 0; i < merge->process_count; i++) {
        if (!merge->processes[i]->sample_count)
            continue;
        size_t at = cg_min(counted++, MAX_CHARTS);
        for (; at && matters_more(merge->processes[i], chosen[at - 1]); at--)
            chosen[at] = chosen[at - 1];
        chosen[at] = merge->processes[i];
    }
    if (counted)
        fprintf(file, "<h2>Memory by site over time</h2>\n");
    if (counted > MAX_CHARTS)
        fprintf(file,
                "<p>%d of %zu processes: first the unfinished, then those with a bug, then the "
                "largest.</p>\n",
                MAX_CHARTS, counted);
    for (size_t i = 0; i < cg_min(counted, MAX_CHARTS); i++) {
        cg_mark(file, "<article><h3>%s</h3>", cg_say_process(chosen[i]));
        cg_draw_memory(file, chosen[i]);
        fputs("</article>\n", file);
    }
}

void cg_write_html(FILE *file, const struct cg_merge *merge) {
    fputs(head, file);
    put_header(file, merge);
    put_group(file, merge, CG_BUGS, "Bugs, the earliest first");
    put_group(file, merge, CG_SUSPICIONS, "Suspicions");
    put_group(file, merge, CG_GAPS, "Incomplete processes");
    put_charts(file, merge);
    put_group(file, merge, CG_NOTES, "Notes");
    fputs("</body></html>\n", file);
}
