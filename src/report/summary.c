#include "report/summary.h"

#include "base/options.h"
#include "report/as_json.h"
#include "report/history.h"
#include "report/json.h"
#include "report/output.h"
#include <errno.h>

struct cg_run cg_run;

#define X(name, key, words) {key, words},
static const struct { const char *key, *blind_spot; } counts[] = {CG_COUNTS(X)};
#undef X

static const char *heap_checker(void) {
    if (cg_run.has_asan)
        return "asan";
    return cg_run.malloc_owner ? "none" : "cuguard";
}

void cg_summary_write_start(void) {
    struct cg_text text = cg_output_buffer();
    cg_record_begin(&text, "start");
    cg_json_string(&text, "cuguard", CG_VERSION);
    cg_json_string(&text, "program", program_invocation_name);
    cg_json_signed(&text, "driver_version", cg_run.driver_version);
    cg_json_bool(&text, "simulated", cg_run.is_simulated);
    cg_json_bool(&text, "exact", cg_options.exact);
    cg_record_end(&text);
    cg_output_records(&text);
}

static void write_record(void) {
    struct cg_text text = cg_output_buffer();
    cg_record_begin(&text, "summary");
    cg_json_number(&text, "findings", cg_run.findings);
    cg_json_number(&text, "notes", cg_run.notes);
    for (size_t i = 0; i < CG_COUNT(counts); i++)
        cg_json_number(&text, counts[i].key, cg_history_total(i));
    cg_json_string(&text, "heap_checked_by", heap_checker());
    cg_json_bool(&text, "simulated", cg_run.is_simulated);
    cg_json_bool(&text, "intercepted", !cg_run.missed_cuda);
    cg_record_end(&text);
    cg_output_records(&text);
}

static void put_count(struct cg_text *text, const char *before, uint64_t count, const char *one,
                      const char *many) {
    cg_text_format(text, "%s%lu %s", before, count, count == 1 ? one : many);
}

static void put_blind_spots(struct cg_text *text) {
    const char *separator = " Not checked: ";
    if (cg_run.malloc_owner && !cg_run.has_asan) {
        cg_text_format(text, "%sthe heap (malloc belongs to %s)", separator, cg_run.malloc_owner);
        separator = ", ";
    }
    for (size_t i = 0; i < CG_COUNT(counts); i++) {
        if (!counts[i].blind_spot || !cg_history_total(i))
            continue;
        cg_text_format(text, "%s%s (%lu)", separator, counts[i].blind_spot, cg_history_total(i));
        separator = ", ";
    }
    if (separator[0] == ',')
        cg_text_put(text, ".");
}

static void write_line(void) {
    struct cg_text text = cg_output_buffer();
    if (cg_run.findings)
        put_count(&text, "", cg_run.findings, "finding", "findings");
    else
        cg_text_put(&text, "no findings");
    put_count(&text, " in ", cg_history_total(CG_COUNT_CALLS), "CUDA call", "CUDA calls");
    put_count(&text, " checked (", cg_history_total(CG_COUNT_COPIES), "copy", "copies");
    put_count(&text, ", ", cg_history_total(CG_COUNT_LAUNCHES), "launch", "launches");
    put_count(&text, ", ", cg_history_total(CG_COUNT_CUDA_BLOCKS), "CUDA block)", "CUDA blocks)");
    if (cg_run.has_asan)
        cg_text_put(&text, "; heap checked by AddressSanitizer");
    else if (!cg_run.malloc_owner)
        cg_text_put(&text, "; heap guarded");
    cg_text_put(&text, ".");
    put_blind_spots(&text);
    if (cg_run.is_simulated)
        cg_text_put(&text, " The GPU was simulated: no kernel ran.");
    cg_output_line("%s", text.bytes);
}

void cg_summary_write_end(void) {
    write_record();
    if (cg_run.missed_cuda)
        cg_output_line("WARNING: this program loaded the CUDA driver, but no call was intercepted: "
                       "NOTHING WAS CHECKED. "
                       "If it uses CUDA, link the executable itself with -lcuguard or run it with "
                       "`cuguard --`, and "
                       "do not open its libraries with RTLD_DEEPBIND.");
    else if (cg_options.summary)
        write_line();
}
