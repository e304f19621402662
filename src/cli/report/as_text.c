#include "cli/report/formats.h"

#include "cli/report/blind_spots.h"
#include "cli/report/phrases.h"
#include <string.h>

enum {
    MAIN_FRAMES = 8,
    OTHER_FRAMES = 3
};

static void put_lines(const struct cg_page *page, const char *text) {
    while (*text) {
        size_t length = strcspn(text, "\n");
        cg_put(page, "  %.*s\n", (int)length, text);
        text += length + (text[length] != '\0');
    }
}

static void put_stack(const struct cg_page *page, const char *heading, const json_t *stack,
                      size_t max_frames, const char *source) {
    for (size_t i = 0; i < cg_min(json_array_size(stack), max_frames); i++) {
        const json_t *frame = json_array_get(stack, i);
        cg_put(page, "  %s ", i ? "    called from" : heading);
        cg_put_frame(page, frame);
        cg_put(page, "\n");
        if (i == 0 && *source)
            cg_put(page, "  %5ld | %s\n", cg_field_number(frame, "line"), source);
    }
}

void cg_write_entry_text(const struct cg_page *page, const struct cg_entry *entry) {
    const json_t *record = entry->record, *buffer = json_object_get(record, "buffer");
    cg_put_title(page, record);
    cg_put(page, "\n");
    put_lines(page, cg_field_text(record, "message"));
    cg_put(page, "  ");
    cg_put_hits(page, entry);
    cg_put(page, "\n");
    put_stack(page, cg_heading_of_at(record), json_object_get(record, "at"), MAIN_FRAMES,
              cg_field_text(record, "source"));
    put_stack(page, cg_heading_of_allocation(buffer), json_object_get(buffer, "allocated"),
              OTHER_FRAMES, "");
    put_stack(page, "freed at", json_object_get(buffer, "freed"), OTHER_FRAMES, "");
    size_t index;
    const json_t *related;
    json_array_foreach(json_object_get(record, "related"), index, related) {
        cg_put(page, "  ");
        cg_put_role(page, related);
        cg_put(page, ", ");
        cg_put_frame(page, cg_field_frame(related, "at"));
        cg_put(page, "\n");
    }
    bool ends_with_command = cg_field_is(record, "origin", "device");
    if (!ends_with_command)
        put_lines(page, cg_field_text(record, "advice"));
    if (*cg_field_text(record, "suppression"))
        cg_put(page, "  To suppress it: %s\n", cg_field_text(record, "suppression"));
    if (ends_with_command)
        put_lines(page, cg_field_text(record, "advice"));
}

static void put_sites(const struct cg_page *page, const char *heading, const json_t *sites) {
    size_t index;
    const json_t *site;
    json_array_foreach(sites, index, site) {
        cg_put(page, "  %s: ", heading);
        cg_put_holding(page, site);
        cg_put(page, "\n");
    }
}

void cg_write_gap_text(const struct cg_page *page, const struct cg_process *process) {
    cg_put_gap(page, process);
    cg_put(page, "\n");
    if (!process->last_census)
        return;
    cg_put(page, "  ");
    cg_put_census_totals(page, process);
    cg_put(page, "\n");
    const json_t *growing = json_object_get(process->last_census, "growing");
    if (json_array_size(growing))
        put_sites(page, "growing", growing);
    else
        put_sites(page, "held", json_object_get(process->last_census, "top"));
}

static void put_notes(const struct cg_page *page, const struct cg_entries *notes) {
    for (size_t i = 0; i < notes->count; i++) {
        cg_write_entry_text(page, &notes->items[i]);
        cg_put(page, "\n");
    }
}

void cg_write_text(const struct cg_page *page, const struct cg_merge *merge) {
    for (size_t i = 0; i < merge->bugs.count; i++) {
        cg_put(page, "%zu. ", i + 1);
        cg_write_entry_text(page, &merge->bugs.items[i]);
        cg_put(page, "\n");
    }
    put_notes(page, &merge->suspicions);
    put_notes(page, &merge->notes);
    for (size_t i = 0; i < merge->process_count; i++) {
        if (!cg_process_is_gap(merge->processes[i]))
            continue;
        cg_write_gap_text(page, merge->processes[i]);
        cg_put(page, "\n");
    }
    const char *key;
    const json_t *spot;
    json_object_foreach(merge->blind_spots, key, spot) {
        cg_put_blind_spot(page, spot);
        cg_put(page, "\n");
    }
    cg_put(page, "cuguard: ");
    cg_put_verdict(page, merge);
    cg_put(page, "\n");
}
