#include "cli/report/formats.h"

#include "cli/report/blind_spots.h"
#include "cli/report/drawings.h"
#include "cli/report/phrases.h"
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

static void put_paragraph(const struct cg_page *page, const char *text) {
    if (!*text)
        return;
    cg_mark(page, "<p>");
    cg_put(page, "%s", text);
    cg_mark(page, "</p>\n");
}

static void put_frames(const struct cg_page *page, const json_t *stack, const char *source) {
    cg_mark(page, "<dd><code>");
    cg_put_frame(page, json_array_get(stack, 0));
    cg_mark(page, "</code>");
    if (*source) {
        cg_mark(page, "<pre>");
        cg_put(page, "%s", source + strspn(source, " "));
        cg_mark(page, "</pre>");
    }
    for (size_t i = 1; i < json_array_size(stack); i++) {
        cg_mark(page, "<div class=\"callers\"><code>called from ");
        cg_put_frame(page, json_array_get(stack, i));
        cg_mark(page, "</code></div>");
    }
    cg_mark(page, "</dd>\n");
}

static void put_stack(const struct cg_page *page, const char *heading, const json_t *stack,
                      const char *source) {
    if (!json_array_size(stack))
        return;
    cg_mark(page, "<dt>%s</dt>", heading);
    put_frames(page, stack, source);
}

static void put_places(const struct cg_page *page, const json_t *record) {
    const json_t *buffer = json_object_get(record, "buffer"), *related;
    size_t index;
    cg_mark(page, "<dl>");
    put_stack(page, cg_heading_of_at(record), json_object_get(record, "at"),
              cg_field_text(record, "source"));
    put_stack(page, cg_heading_of_allocation(buffer), json_object_get(buffer, "allocated"), "");
    put_stack(page, "freed at", json_object_get(buffer, "freed"), "");
    json_array_foreach(json_object_get(record, "related"), index, related) {
        cg_mark(page, "<dt>");
        cg_put_role(page, related);
        cg_mark(page, "</dt>");
        put_frames(page, json_object_get(related, "at"), "");
    }
    cg_mark(page, "</dl>\n");
}

static void put_recent_calls(const struct cg_page *page, const json_t *calls, bool is_open) {
    if (!json_array_size(calls))
        return;
    cg_mark(page,
            "<details%s><summary>CUDA calls before it, oldest first</summary>"
            "<table><tr><th>Call</th><th>Place</th><th>Thread</th></tr>\n",
            is_open ? " open" : "");
    size_t index;
    const json_t *call;
    json_array_foreach(calls, index, call) {
        cg_mark(page, "<tr%s><td>", cg_field_number(call, "result") ? " class=\"failed\"" : "");
        cg_put_call(page, call);
        cg_mark(page, "</td><td><code>");
        cg_put_frame(page, cg_field_frame(call, "at"));
        cg_mark(page, "</code></td><td>%ld</td></tr>\n", cg_field_number(call, "thread"));
    }
    cg_mark(page, "</table></details>\n");
}

static void put_entries(const struct cg_page *page, const struct cg_entries *entries,
                        const char *heading, const char *style) {
    if (entries->count)
        cg_mark(page, "<h2>%s</h2>\n", heading);
    for (size_t i = 0; i < entries->count; i++) {
        const json_t *record = entries->items[i].record;
        cg_mark(page, "<article class=\"%s\" id=\"%s-%zu\"><h3>%zu. ", style, style, i + 1, i + 1);
        cg_put_title(page, record);
        cg_mark(page, "</h3>\n");
        put_paragraph(page, cg_field_text(record, "message"));
        cg_mark(page, "<p class=\"hits\">");
        cg_put_hits(page, &entries->items[i]);
        cg_mark(page, "</p>\n");
        cg_draw_buffer(page, record);
        put_places(page, record);
        put_paragraph(page, cg_field_text(record, "advice"));
        put_recent_calls(page, json_object_get(record, "recent_calls"), i == 0);
        if (*cg_field_text(record, "suppression")) {
            cg_mark(page, "<details><summary>To suppress it</summary><pre>");
            cg_put(page, "%s", cg_field_text(record, "suppression"));
            cg_mark(page, "</pre></details>");
        }
        cg_mark(page, "</article>\n");
    }
}

static void put_header(const struct cg_page *page, const struct cg_merge *merge) {
    const char *style = cg_merge_is_complete(merge) ? "clean" : "gap";
    cg_mark(page, "<header class=\"%s\"><h1>cuguard report</h1><p class=\"verdict\">",
            cg_merge_has_findings(merge) ? "bug" : style);
    cg_put_verdict(page, merge);
    cg_mark(page, "</p><ol>\n");
    for (size_t i = 0; i < merge->bugs.count; i++) {
        const json_t *record = merge->bugs.items[i].record;
        cg_mark(page, "<li><a href=\"#bug-%zu\">", i + 1);
        cg_put_title(page, record);
        cg_mark(page, "</a> <code>");
        cg_put_frame(page, json_array_get(cg_finding_stack(record), 0));
        cg_mark(page, "</code></li>\n");
    }
    cg_mark(page, "</ol>\n");
    const char *key;
    const json_t *spot;
    json_object_foreach(merge->blind_spots, key, spot) {
        cg_mark(page, "<p>");
        cg_put_blind_spot(page, spot);
        cg_mark(page, "</p>\n");
    }
    cg_mark(page, "</header>\n");
}

static void put_gaps(const struct cg_page *page, const struct cg_merge *merge) {
    for (size_t i = 0, shown = 0; i < merge->process_count; i++) {
        if (!cg_process_is_gap(merge->processes[i]))
            continue;
        if (shown == 0)
            cg_mark(page, "<h2>Incomplete processes</h2><article class=\"gap\">\n");
        cg_mark(page, "<details%s><summary>", shown++ < OPEN_GAPS ? " open" : "");
        cg_put_process(page, merge->processes[i]);
        cg_mark(page, "</summary><pre>");
        cg_write_gap_text(page, merge->processes[i]);
        cg_mark(page, "</pre></details>\n");
    }
    if (merge->unfinished || merge->missed)
        cg_mark(page, "</article>\n");
}

static double peak_bytes(const struct cg_process *process) {
    double peak = 0;
    for (size_t i = 0; i < process->sample_count; i++)
        if (process->samples[i].bytes > peak)
            peak = process->samples[i].bytes;
    return peak;
}

static bool matters_more(const struct cg_process *a, const struct cg_process *b) {
    if (a->has_finished != b->has_finished)
        return !a->has_finished;
    if (a->has_finding != b->has_finding)
        return a->has_finding;
    return peak_bytes(a) > peak_bytes(b);
}

static void put_charts(const struct cg_page *page, const struct cg_merge *merge) {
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
        cg_mark(page, "<h2>Memory by site over time</h2>\n");
    if (counted > MAX_CHARTS)
        cg_mark(page,
                "<p>%d of %zu processes: first the unfinished, then those with a bug, then the "
                "largest.</p>\n",
                MAX_CHARTS, counted);
    for (size_t i = 0; i < cg_min(counted, MAX_CHARTS); i++) {
        cg_mark(page, "<article><h3>");
        cg_put_process(page, chosen[i]);
        cg_mark(page, "</h3>");
        cg_draw_memory(page, merge, chosen[i]);
        cg_mark(page, "</article>\n");
    }
}

void cg_write_html(const struct cg_page *page, const struct cg_merge *merge) {
    cg_mark(page, "%s", head);
    put_header(page, merge);
    put_entries(page, &merge->bugs, "Bugs, the earliest first", "bug");
    put_entries(page, &merge->suspicions, "Suspicions", "suspicion");
    put_gaps(page, merge);
    put_charts(page, merge);
    put_entries(page, &merge->notes, "Notes", "note");
    cg_mark(page, "</body></html>\n");
}
