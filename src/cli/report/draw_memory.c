#include "cli/report/drawings.h"

#include "cli/report/phrases.h"

enum {
    WIDTH = 800,
    HEIGHT = 250,
    LEFT = 76,
    RIGHT = WIDTH - 30,
    TOP = 12,
    BOTTOM = HEIGHT - 28,
    STEPS = 4,
    MAX_SITES = 6 /* the style sheet has a colour for each */
};

struct chart {
    const struct cg_page *page;
    const struct cg_process *process;
    double max_ms, max_bytes;
};

static double age_ms(const struct chart *chart, const struct cg_sample *sample) {
    double age = (double)sample->time_ms - (double)chart->process->first_ms;
    return age > 0 ? age : 0;
}

static void put_axes(const struct chart *chart) {
    bool in_hours = chart->max_ms > 2 * 3600e3;
    for (int i = 0; i <= STEPS; i++) {
        int y = BOTTOM - (BOTTOM - TOP) * i / STEPS;
        cg_mark(chart->page, "<path class=\"grid\" d=\"M%d %dH%d\"/>", LEFT, y, RIGHT);
        cg_mark(chart->page, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">", LEFT - 8, y + 4);
        cg_put_bytes(chart->page, chart->max_bytes * i / STEPS);
        double time = chart->max_ms * i / STEPS / (in_hours ? 3600e3 : 1e3);
        cg_mark(chart->page, "</text><text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%.*f %s</text>",
                LEFT + (RIGHT - LEFT) * i / STEPS, HEIGHT - 6, time < 100 ? 1 : 0, time,
                in_hours ? "h" : "s");
    }
}

/* The line breaks where a census did not list the site, since its size there is unknown. */
static void put_line(const struct chart *chart, int64_t site, size_t colour) {
    const struct cg_process *process = chart->process;
    size_t censuses_since = 2;
    cg_mark(chart->page, "<path class=\"line c%zu\" d=\"", colour);
    for (size_t i = 0; i < process->sample_count; i++) {
        const struct cg_sample *sample = &process->samples[i];
        censuses_since += sample->site == CG_ALL_SITES;
        if (sample->site != site)
            continue;
        cg_mark(chart->page, "%c%.1f %.1fh0", censuses_since > 1 ? 'M' : 'L',
                LEFT + (RIGHT - LEFT) * age_ms(chart, sample) / chart->max_ms,
                BOTTOM - (BOTTOM - TOP) * sample->bytes / chart->max_bytes);
        censuses_since = 0;
    }
    cg_mark(chart->page, "\"/>");
}

/* The highest sample of each of the largest sites, largest first. Returns how many. */
static size_t find_peaks(const struct cg_process *process, struct cg_sample *peaks) {
    size_t count = 0;
    for (; count < MAX_SITES; count++) {
        const struct cg_sample *best = NULL;
        for (size_t i = 0; i < process->sample_count; i++) {
            const struct cg_sample *sample = &process->samples[i];
            bool is_taken = sample->site == CG_ALL_SITES;
            for (size_t j = 0; j < count; j++)
                is_taken |= peaks[j].site == sample->site;
            if (!is_taken && (!best || sample->bytes > best->bytes))
                best = sample;
        }
        if (!best)
            break;
        peaks[count] = *best;
    }
    return count;
}

void cg_draw_memory(const struct cg_page *page, const struct cg_merge *merge,
                    const struct cg_process *process) {
    struct chart chart = {page, process, 1, STEPS};
    for (size_t i = 0; i < process->sample_count; i++) {
        if (age_ms(&chart, &process->samples[i]) > chart.max_ms)
            chart.max_ms = age_ms(&chart, &process->samples[i]);
        while (process->samples[i].bytes > chart.max_bytes)
            chart.max_bytes *= 2;
    }
    struct cg_sample peaks[MAX_SITES];
    size_t count = find_peaks(process, peaks);
    cg_mark(page,
            "<figure class=\"memory\"><svg viewBox=\"0 0 %d %d\" role=\"img\" "
            "aria-label=\"Memory by site over time\">",
            WIDTH, HEIGHT);
    put_axes(&chart);
    put_line(&chart, CG_ALL_SITES, 0);
    for (size_t i = 0; i < count; i++)
        put_line(&chart, peaks[i].site, i + 1);
    cg_mark(page, "</svg><figcaption><ul class=\"legend\"><li><i class=\"c0\"></i>all memory</li>");
    for (size_t i = 0; i < count; i++) {
        const json_t *site = json_array_get(merge->sites, (size_t)peaks[i].site);
        cg_mark(page, "<li><i class=\"c%zu\"></i><code>", i + 1);
        cg_put_frame(page, cg_field_frame(site, "at"));
        cg_mark(page, "</code> ");
        cg_put(page, "%s, at most ", cg_field_text(site, "space"));
        cg_put_bytes(page, peaks[i].bytes);
        cg_mark(page, "</li>");
    }
    cg_mark(page, "</ul></figcaption></figure>\n");
}
