#include "cli/report/blind_spots.h"

#include "cli/report/phrases.h"
#include "cli/support.h"
#include <stdlib.h>

static double sum_of(const json_t *spot, const char *field) {
    return json_number_value(json_object_get(spot, field));
}

static void add(json_t *spots, const char *what, const char *detail, int64_t count, int64_t total) {
    char *key = *detail ? cg_formatted("%s (%s)", what, detail) : cg_formatted("%s", what);
    const json_t *before = json_object_get(spots, key);
    json_object_set_new(spots, key,
                        json_pack("{ss sf sf sf}", "words", key, "count",
                                  sum_of(before, "count") + (double)count, "total",
                                  sum_of(before, "total") + (double)total, "processes",
                                  sum_of(before, "processes") + 1));
    free(key);
}

/* Release 0.1.0 wrote no list, so its blind spots are read from these fields. */
static void add_unlisted(json_t *spots, const json_t *summary) {
    static const char *const counts[][2] = {
        {"buffers_of_unknown_bounds", "copy buffers of unknown bounds"},
        {"cuda_blocks_unguarded", "CUDA blocks left without guards"},
        {"exit_checks_skipped", "device guards and leaks at an exit during a CUDA call"},
        {"leak_scans_without_roots", "leaks, in scans that could not list all memory and threads"},
        {"driver_entries_unknown", "driver entries newer than cuguard"}};
    if (cg_field_is(summary, "heap_checked_by", "none"))
        add(spots, "the heap", "malloc belongs to another allocator", 0, 0);
    for (size_t i = 0; i < CG_COUNT(counts); i++)
        if (cg_field_number(summary, counts[i][0]) > 0)
            add(spots, counts[i][1], "", cg_field_number(summary, counts[i][0]), 0);
    size_t index;
    const json_t *pool;
    json_array_foreach(json_object_get(summary, "pools"), index, pool) {
        add(spots, "the blocks of a pool", json_is_string(pool) ? json_string_value(pool) : "", 0,
            0);
    }
    if (json_is_true(json_object_get(summary, "simulated")))
        add(spots, "kernels", "the GPU was simulated", 0, 0);
}

void cg_blind_spots_add(json_t *spots, const json_t *summary) {
    const json_t *list = json_object_get(summary, "not_checked"), *spot;
    size_t index;
    if (!list)
        add_unlisted(spots, summary);
    json_array_foreach(list, index, spot) {
        add(spots, cg_field_text(spot, "what"), cg_field_text(spot, "detail"),
            cg_field_number(spot, "count"), cg_field_number(spot, "total"));
    }
}

void cg_put_blind_spot(const struct cg_page *page, const json_t *spot) {
    double count = sum_of(spot, "count"), total = sum_of(spot, "total");
    cg_put(page, "Not checked: %s", cg_field_text(spot, "words"));
    if (total > 0)
        cg_put(page, " (tried %.0f of %.0f)", total - count, total);
    else if (count > 0)
        cg_put(page, " (%.0f)", count);
    cg_put(page, ", in ");
    cg_put_count(page, sum_of(spot, "processes"), "process.", "processes.");
}
