#include "report/output/census_record.h"

#include "report/output/as_json.h"
#include "report/output/output.h"
#include "report/report.h"

enum {
    FRAMES = 3
};

static void put_amount(struct cg_text *text, const struct cg_holding *holding) {
    cg_json_number(text, "blocks", holding->blocks);
    cg_json_number(text, "bytes", holding->bytes);
}

static void put_sites(struct cg_text *text, const char *key, const struct cg_holding *sites) {
    cg_json_open(text, key, '[');
    for (size_t i = 0; i < CG_CENSUS_SITES && sites[i].blocks; i++) {
        const struct cg_stack stack =
            cg_stack_of(sites[i].site, cg_allocator_entry(sites[i].space));
        cg_json_open(text, NULL, '{');
        cg_json_string(text, "space", cg_space_names[sites[i].space]);
        put_amount(text, &sites[i]);
        cg_json_number(text, "growth_bytes", sites[i].growth_bytes);
        cg_json_number(text, "lost_blocks", sites[i].lost_blocks);
        cg_json_string(text, "call", stack.call);
        cg_record_stack(text, "at", &stack, FRAMES);
        cg_json_close(text, '}');
    }
    cg_json_close(text, ']');
}

static void write_locked(const void *argument) {
    static const enum cg_space spaces[] = {CG_SPACE_HEAP, CG_SPACE_PINNED, CG_SPACE_MANAGED,
                                           CG_SPACE_DEVICE};
    const struct cg_census *census = argument;
    if (!cg_report_is_open()) /* no record may follow the summary */
        return;
    struct cg_text text = cg_output_buffer();
    cg_record_begin(&text, "census");
    cg_json_open(&text, "totals", '{');
    for (size_t i = 0; i < CG_COUNT(spaces); i++) {
        cg_json_open(&text, cg_space_names[spaces[i]], '{');
        put_amount(&text, &census->totals[spaces[i]]);
        cg_json_close(&text, '}');
    }
    cg_json_close(&text, '}');
    put_sites(&text, "top", census->top);
    put_sites(&text, "growing", census->growing);
    cg_record_end(&text);
    cg_output_records(&text);
}

void cg_census_record_write(const struct cg_census *census) {
    cg_output_run(write_locked, census);
}
