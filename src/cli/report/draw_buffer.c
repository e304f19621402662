#include "cli/report/formats.h"

#include "report/wording/phrases.h"
#include <string.h>

enum {
    WIDTH = 800,
    MARGIN = 70,
    BAR_HEIGHT = 26,
    BUFFER_Y = 22,
    RANGE_Y = 54,
    /* What lies outside the buffer stays visible however small, and never crowds it out. */
    MIN_OUTSIDE = 24,
    MAX_OUTSIDE = 200,
    MIN_BAR = 3
};

/* Offsets from the buffer's start, and the widths given to each part. */
struct layout {
    double size, first, end;
    double before, inside, after;
};

static double clamped(double value, double low, double high) {
    if (value < low)
        return low;
    return value > high ? high : value;
}

static double outside_width(double bytes, double size) {
    return bytes > 0 ? clamped(bytes / (size + bytes) * WIDTH, MIN_OUTSIDE, MAX_OUTSIDE) : 0;
}

static double x_of(const struct layout *layout, double offset) {
    double start = MARGIN + layout->before;
    if (offset < 0)
        return start - layout->before * offset / layout->first;
    if (offset <= layout->size)
        return start + layout->inside * offset / layout->size;
    return start + layout->inside +
           layout->after * (offset - layout->size) / (layout->end - layout->size);
}

static void put_bar(FILE *file, const struct layout *layout, const char *style, int y, double first,
                    double end) {
    if (end <= first)
        return;
    double x = x_of(layout, first);
    fprintf(file, "<rect class=\"%s\" x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\"/>", style, x,
            y, clamped(x_of(layout, end) - x, MIN_BAR, WIDTH), BAR_HEIGHT);
}

static void put_range(FILE *file, const struct layout *layout, const char *label, bool is_all_bad) {
    double first = clamped(0, layout->first, layout->end);
    double end = clamped(layout->size, layout->first, layout->end);
    fprintf(file, "<text x=\"0\" y=\"%d\">%s</text>", RANGE_Y + 18, label);
    put_bar(file, layout, "bad", RANGE_Y, layout->first, first);
    put_bar(file, layout, is_all_bad ? "bad" : "touched", RANGE_Y, first, end);
    put_bar(file, layout, "bad", RANGE_Y, end, layout->end);
}

static void put_caption(FILE *file, const json_t *buffer, const struct layout *layout,
                        const char *label) {
    double bytes = layout->end - layout->first;
    fprintf(file, "%.0f bytes of ", layout->size);
    cg_mark(file, *cg_field_text(buffer, "name") ? "%s memory (%s)" : "%s memory",
            cg_field_text(buffer, "space"), cg_field_text(buffer, "name"));
    fprintf(file, ". The %s covers %.0f byte%s from offset %.0f", label, bytes,
            bytes == 1 ? "" : "s", layout->first);
    if (layout->first < 0)
        fprintf(file, ", and starts %.0f before the buffer", -layout->first);
    if (layout->end > layout->size)
        fprintf(file, ", and ends %.0f past the buffer", layout->end - layout->size);
    fprintf(file, ". Not to scale.");
}

static void put_guard_bytes(FILE *file, const json_t *damage) {
    const char *hex = cg_field_text(damage, "hex");
    size_t digits = strspn(hex, "0123456789abcdef");
    if (digits < 2)
        return;
    fprintf(file, "<p class=\"bytes\">" CG_BYTES_WRITTEN " ");
    for (size_t i = 0; i + 2 <= digits; i += 2)
        fprintf(file, "<code>%.2s</code> ", hex + i);
    if (cg_field_number(damage, "bytes") > (int64_t)(digits / 2))
        fprintf(file, "...");
    fprintf(file, "</p>");
}

void cg_draw_buffer(FILE *file, const json_t *record) {
    const json_t *buffer = json_object_get(record, "buffer");
    bool is_damage = cg_finding_is_damage(record);
    const json_t *range = json_object_get(record, is_damage ? "damage" : "access");
    struct layout layout = {.size = (double)cg_field_number(buffer, "size"),
                            .first = (double)cg_field_number(range, "offset")};
    layout.end = layout.first + (double)cg_field_number(range, "bytes");
    if (layout.size <= 0 || layout.end <= layout.first)
        return;
    layout.before = outside_width(-layout.first, layout.size);
    layout.after = outside_width(layout.end - layout.size, layout.size);
    layout.inside = WIDTH - MARGIN - layout.before - layout.after;
    const char *label = is_damage ? "damage" : "access";
    if (cg_field_is(range, "kind", "read") || cg_field_is(range, "kind", "write"))
        label = cg_field_is(range, "kind", "read") ? "read" : "write";

    fprintf(file,
            "<figure class=\"buffer\"><svg viewBox=\"0 0 %d %d\" role=\"img\" "
            "aria-label=\"The buffer and the %s\">",
            WIDTH, RANGE_Y + BAR_HEIGHT + 2, label);
    fprintf(file, "<text x=\"0\" y=\"%d\">buffer</text>", BUFFER_Y + 18);
    fprintf(file, "<text x=\"%.1f\" y=\"15\">0</text>", x_of(&layout, 0));
    fprintf(file, "<text x=\"%.1f\" y=\"15\" text-anchor=\"end\">%.0f</text>",
            x_of(&layout, layout.size), layout.size);
    put_bar(file, &layout, "block", BUFFER_Y, 0, layout.size);
    put_range(file, &layout, label, is_damage || cg_field_frame(buffer, "freed"));
    fprintf(file, "</svg><figcaption>");
    put_caption(file, buffer, &layout, label);
    fprintf(file, "</figcaption>");
    put_guard_bytes(file, range);
    fprintf(file, "</figure>\n");
}
