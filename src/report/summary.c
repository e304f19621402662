#include "report/summary.h"

#include "base/options.h"
#include "report/history.h"
#include "report/identity.h"
#include "report/output/json.h"
#include "report/output/output.h"
#include "report/suppress/suppress.h"
#include "report/wording/notices.h"
#include "report/wording/wording.h"

struct cg_run cg_run;

const struct cg_known_pool cg_known_pools[CG_KNOWN_POOLS] = {
    {"PyTorch", "/libc10_cuda.", "PYTORCH_NO_CUDA_MEMORY_CACHING", "1",
     CG_POOL_ADVICE("PyTorch", "PYTORCH_NO_CUDA_MEMORY_CACHING=1")},
    {"CuPy", "/cupy/cuda/memory.",
     .advice = CG_POOL_ADVICE("CuPy", "cupy.cuda.set_allocator(None)")},
    {"RMM", "/librmm", .advice = CG_POOL_ADVICE("RMM", "rmm.reinitialize(pool_allocator=False)")},
    {"JAX", "/xla_cuda_plugin.", "XLA_PYTHON_CLIENT_ALLOCATOR", "platform",
     CG_POOL_ADVICE("JAX", "XLA_PYTHON_CLIENT_ALLOCATOR=platform")},
};

void cg_summary_write_start(bool is_resumed) {
    struct cg_text text = cg_output_buffer();
    cg_record_begin(&text, "start");
    cg_json_string(&text, "cuguard", CG_VERSION);
    cg_json_string(&text, "program", cg_identity()->program);
    cg_json_signed(&text, "driver_version", cg_run.driver_version);
    cg_json_bool(&text, "simulated", cg_run.is_simulated);
    cg_json_bool(&text, "exact", cg_options.exact);
    if (is_resumed)
        cg_json_bool(&text, "resumed", true);
    cg_record_end(&text);
    cg_output_records(&text);
}

static void put_blind_spots(struct cg_text *text, const uint64_t *counts) {
    cg_json_open(text, "not_checked", '[');
    for (const struct cg_blind_spot *spot = cg_word_blind_spots(counts); spot->key; spot++) {
        cg_json_open(text, NULL, '{');
        cg_json_string(text, "key", spot->key);
        cg_json_string(text, "what", spot->what);
        if (spot->detail)
            cg_json_string(text, "detail", spot->detail);
        cg_json_if_any(text, "count", spot->skipped);
        cg_json_if_any(text, "total", spot->total);
        cg_json_close(text, '}');
    }
    cg_json_close(text, ']');
    cg_json_open(text, "pools", '[');
    for (size_t i = 0; i < CG_KNOWN_POOLS; i++)
        if (cg_pool_is_opaque(i))
            cg_json_string(text, NULL, cg_known_pools[i].name);
    cg_json_close(text, ']');
}

static void put_traps(struct cg_text *text) {
    cg_json_open(text, "traps", '[');
    if (cg_run.has_page_traps)
        cg_json_string(text, NULL, "pages");
    if (cg_run.has_watchpoints)
        cg_json_string(text, NULL, "watchpoints");
    cg_json_close(text, ']');
    if (cg_run.why_no_watchpoints)
        cg_json_string(text, "why_no_watchpoints", cg_run.why_no_watchpoints);
}

/* Returns how many were used. */
static size_t put_suppressions(struct cg_text *text) {
    cg_json_open(text, "suppressions_used", '[');
    size_t used = 0;
    for (const struct cg_suppression *entry = cg_suppressions; entry; entry = entry->next) {
        used += entry->uses != 0;
        if (!entry->uses || !cg_record_has_room(text))
            continue;
        cg_json_open(text, NULL, '{');
        cg_json_string(text, "kind", entry->kind);
        cg_json_string(text, "pattern", entry->pattern);
        cg_json_number(text, "count", entry->uses);
        cg_json_close(text, '}');
    }
    cg_json_close(text, ']');
    return used;
}

void cg_summary_write_end(bool has_checked) {
    struct cg_text text = cg_output_buffer();
    cg_record_begin(&text, "summary");
    cg_json_number(&text, "findings", cg_run.findings);
    cg_json_number(&text, "notes", cg_run.notes);
    cg_json_number(&text, "suspicions", cg_run.suspicions);
    cg_json_number(&text, "suppressed", cg_run.suppressed);
    uint64_t counts[CG_COUNT_KINDS]; /* read once, so that the record and the line agree */
    for (size_t i = 0; i < CG_COUNT_KINDS; i++) {
        counts[i] = has_checked || i != CG_COUNT_CALLS ? cg_history_total(i) : 0;
        cg_json_number(&text, cg_count_rows[i].key, counts[i]);
    }
    cg_json_if_any(&text, "ended_by_signal", (uint64_t)cg_run.ending_signal);
    const char *allocator = cg_run.malloc_owner ? "none" : "cuguard";
    cg_json_string(&text, "heap_checked_by", cg_run.has_asan ? "asan" : allocator);
    cg_json_bool(&text, "simulated", cg_run.is_simulated);
    put_traps(&text);
    cg_json_bool(&text, "intercepted", !cg_run.missed_cuda);
    put_blind_spots(&text, counts);
    size_t suppressions_used = put_suppressions(&text);
    cg_record_end(&text);
    cg_output_records(&text);

    text = cg_output_buffer();
    cg_word_closing_line(&text, counts, suppressions_used);
    if (cg_run.missed_cuda)
        cg_output_alert(CG_NOTHING_INTERCEPTED);
    else if (cg_options.summary)
        cg_output_text(&text);
}
