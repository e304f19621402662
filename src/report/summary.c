#include "report/summary.h"

#include "base/options.h"
#include "base/os.h"
#include "report/as_json.h"
#include "report/history.h"
#include "report/json.h"
#include "report/output.h"
#include "report/suppress.h"
#include "symbols/symbols.h"
#include <errno.h>
#include <string.h>

struct cg_run cg_run;

const struct cg_pool cg_known_pools[CG_KNOWN_POOLS] = {
    {"PyTorch", "/libc10_cuda.", "PYTORCH_NO_CUDA_MEMORY_CACHING", "1"},
    {"CuPy", "/cupy/cuda/memory.", NULL, "cupy.cuda.set_allocator(None)"},
    {"RMM", "/librmm", NULL, "rmm.reinitialize(pool_allocator=False)"},
    {"JAX", "/xla_cuda_plugin.", "XLA_PYTHON_CLIENT_ALLOCATOR", "platform"},
};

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

static void put_lists(struct cg_text *text) {
    enum {
        ROOM_TO_FINISH = 32 * 1024
    };
    cg_json_open(text, "pools", '[');
    for (size_t i = 0; i < CG_KNOWN_POOLS; i++)
        if (cg_run.has_pool[i])
            cg_json_string(text, NULL, cg_known_pools[i].name);
    cg_json_close(text, ']');
    cg_json_open(text, "suppressions_used", '[');
    for (const struct cg_suppression *entry = cg_suppressions();
         entry && text->length + ROOM_TO_FINISH < text->capacity; entry = entry->next) {
        if (!entry->uses)
            continue;
        cg_json_open(text, NULL, '{');
        cg_json_string(text, "kind", entry->kind);
        cg_json_string(text, "pattern", entry->pattern);
        cg_json_number(text, "count", entry->uses);
        cg_json_close(text, '}');
    }
    cg_json_close(text, ']');
}

static void write_record(void) {
    struct cg_text text = cg_output_buffer();
    cg_record_begin(&text, "summary");
    cg_json_number(&text, "findings", cg_run.findings);
    cg_json_number(&text, "notes", cg_run.notes);
    cg_json_number(&text, "suppressed", cg_suppressed_count());
    for (size_t i = 0; i < CG_COUNT(counts); i++)
        cg_json_number(&text, counts[i].key, cg_history_total(i));
    cg_json_string(&text, "heap_checked_by", heap_checker());
    cg_json_bool(&text, "simulated", cg_run.is_simulated);
    cg_json_bool(&text, "intercepted", !cg_run.missed_cuda);
    put_lists(&text);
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
    if (cg_symbols_first_gap()) {
        cg_text_format(text, "%sthe bounds of some variables (%s)", separator,
                       cg_symbols_first_gap());
        separator = ", ";
    }
    if (cg_pages_ran_out()) {
        cg_text_format(text, "%swhatever cuguard had no memory to record", separator);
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

static void put_pools(struct cg_text *text) {
    for (size_t i = 0; i < CG_KNOWN_POOLS; i++) {
        const struct cg_pool *pool = &cg_known_pools[i];
        if (!cg_run.has_pool[i])
            continue;
        cg_text_format(text,
                       " Blocks of %s's pool were checked only as slabs; %s%s%s turns it off.",
                       pool->name, pool->variable ? pool->variable : "", pool->variable ? "=" : "",
                       pool->value);
    }
}

static void put_suppressed(struct cg_text *text) {
    size_t used = 0;
    for (const struct cg_suppression *entry = cg_suppressions(); entry; entry = entry->next)
        used += entry->uses != 0;
    if (cg_suppressed_count())
        put_count(text, " ", cg_suppressed_count(), "finding suppressed", "findings suppressed");
    if (used)
        put_count(text, " (", used, "suppression used)", "suppressions used)");
    if (cg_suppressed_count())
        cg_text_put(text, ".");
}

static void write_line(void) {
    struct cg_text text = cg_output_buffer();
    if (cg_run.fatal_signal)
        cg_text_format(&text, "the process CRASHED with SIG%s; ",
                       sigabbrev_np(cg_run.fatal_signal));
    if (cg_run.findings)
        put_count(&text, "", cg_run.findings, "finding", "findings");
    else
        cg_text_put(&text, "no findings");
    put_count(&text, " in ", cg_history_total(CG_COUNT_CALLS), "CUDA call", "CUDA calls");
    put_count(&text, " checked (", cg_history_total(CG_COUNT_COPIES), "copy or memset",
              "copies and memsets");
    put_count(&text, ", ", cg_history_total(CG_COUNT_LAUNCHES), "launch", "launches");
    put_count(&text, ", ", cg_history_total(CG_COUNT_CUDA_BLOCKS), "CUDA block)", "CUDA blocks)");
    if (cg_run.has_asan)
        cg_text_put(&text, "; heap checked by AddressSanitizer");
    else if (!cg_run.malloc_owner)
        cg_text_put(&text, "; heap guarded");
    cg_text_put(&text, ".");
    put_suppressed(&text);
    put_blind_spots(&text);
    put_pools(&text);
    if (cg_run.has_compute_sanitizer)
        cg_text_put(&text, " Kernels were left to compute-sanitizer.");
    if (cg_run.is_simulated)
        cg_text_put(&text, " The GPU was simulated: no kernel ran.");
    cg_output_line("%s", text.bytes);
}

void cg_summary_write_end(void) {
    write_record();
    if (cg_run.missed_cuda)
        cg_output_alert(
            "WARNING: this program loaded the CUDA driver, but no call was intercepted: "
            "NOTHING WAS CHECKED. "
            "If it uses CUDA, link the executable itself with -lcuguard or run it with "
            "`cuguard --`, and "
            "do not open its libraries with RTLD_DEEPBIND.");
    else if (cg_options.summary)
        write_line();
}
