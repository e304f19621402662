#include "cli/report/formats.h"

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
    FILE *file;
    const struct cg_process *process;
    double max_ms, max_bytes;
};

static double age_ms(const struct chart *chart, const struct cg_sample *sample) {
    double age = (double)sample->time_ms - (double)chart->process->first_ms;
    return age > 0 ? age : 0;
}

static const char *size_of(double bytes) {
    return cg_say_size(bytes < (double)INT64_MAX ? (uint64_t)bytes : INT64_MAX);
}

static void put_axes(const struct chart *chart) {
    bool in_hours = chart->max_ms > 2 * 3600e3;
    for (int i = 0; i <= STEPS; i++) {
        int y = BOTTOM - (BOTTOM - TOP) * i / STEPS;
        fprintf(chart->file, "<path class=\"grid\" d=\"M%d %dH%d\"/>", LEFT, y, RIGHT);
        fprintf(chart->file, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text>", LEFT - 8,
                y + 4, size_of(chart->max_bytes * i / STEPS));
        double time = chart->max_ms * i / STEPS / (in_hours ? 3600e3 : 1e3);
        fprintf(chart->file, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%.*f %s</text>",
                LEFT + (RIGHT - LEFT) * i / STEPS, HEIGHT - 6, time < 100 ? 1 : 0, time,
                in_hours ? "h" : "s");
    }
}

/* The line breaks where a census did not list the site, since its size there is unknown. */
static void put_line(const struct chart *chart, const json_t *site, size_t colour) {
    const struct cg_process *process = chart->process;
    size_t censuses_since = 2;
    fprintf(chart->file, "<path class=\"line c%zu\" d=\"", colour);
    for (size_t i = 0; i < process->sample_count; i++) {
        const struct cg_sample *sample = &process->samples[i];
        censuses_since += !sample->site;
        if (sample->site != site)
            continue;
        fprintf(chart->file, "%c%.1f %.1fh0", censuses_since > 1 ? 'M' : 'L',
                LEFT + (RIGHT - LEFT) * age_ms(chart, sample) / chart->max_ms,
                BOTTOM - (BOTTOM - TOP) * sample->bytes / chart->max_bytes);
        censuses_since = 0;
    }
    fprintf(chart->file, "\"/>");
}

/* The highest sample of each of the largest sites, largest first. Returns how many. */
static size_t find_peaks(const struct cg_process *process, struct cg_sample *peaks) {
    size_t count = 0;
    for (; count < MAX_SITES; count++) {
        const struct cg_sample *best = NULL;
        for (size_t i = 0; i < process->sample_count; i++) {
            const struct cg_sample *sample = &process->samples[i];
            bool is_taken = !sample->site;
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

void cg_draw_memory(FILE *file, const struct cg_process *process) {
    struct chart chart = {file, process, 1, STEPS};
    for (size_t i = 0; i < process->sample_count; i++) {
        if (age_ms(&chart, &process->samples[i]) > chart.max_ms)
            chart.max_ms = age_ms(&chart, &process->samples[i]);
        while (process->samples[i].bytes > chart.max_bytes)
            chart.max_bytes *= 2;
    }
    struct cg_sample peaks[MAX_SITES];
    size_t count = find_peaks(process, peaks);
    fprintf(file,
            "<figure class=\"memory\"><svg viewBox=\"0 0 %d %d\" role=\"img\" "
            "aria-label=\"Memory by site over time\">",
            WIDTH, HEIGHT);
    put_axes(&chart);
    put_line(&chart, NULL, 0);
    for (size_t i = 0; i < count; i++)
        put_line(&chart, peaks[i].site, i + 1);
    fprintf(file, "</svg><figcaption><ul class=\"legend\"><li><i class=\"c0\"></i>all memory</li>");
    for (size_t i = 0; i < count; i++) {
        cg_mark(file, "<li><i class=\"c%s\"></i><code>%s</code> %s, at most %s</li>",
                cg_scratch("%zu", i + 1), cg_say_frame(cg_field_frame(peaks[i].site, "at")),
                cg_field_text(peaks[i].site, "space"), size_of(peaks[i].bytes));
    }
    fprintf(file, "</ul></figcaption></figure>\n");
}
