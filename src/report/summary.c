#include "report/summary.h"

#include "base/options.h"
#include "os/os.h"
#include "report/history.h"
#include "report/identity.h"
#include "report/output/json.h"
#include "report/output/output.h"
#include "report/output/record.h"
#include "report/suppress/suppress.h"
#include "report/wording/phrases.h"
#include <string.h>
#include <unistd.h>

struct cg_run cg_run;

const struct cg_pool cg_known_pools[CG_KNOWN_POOLS] = {
    {"PyTorch", "/libc10_cuda.", "PYTORCH_NO_CUDA_MEMORY_CACHING", "1"},
    {"CuPy", "/cupy/cuda/memory.", NULL, "cupy.cuda.set_allocator(None)"},
    {"RMM", "/librmm", NULL, "rmm.reinitialize(pool_allocator=False)"},
    {"JAX", "/xla_cuda_plugin.", "XLA_PYTHON_CLIENT_ALLOCATOR", "platform"},
};

enum {
    DETAIL_BYTES = 256,
    ROOM_TO_FINISH = 32 * 1024
};

/* The record and the closing line are written side by side, so that they cannot disagree. */
struct summary {
    struct cg_text record, blind_spots;
};

/* `total` is 0 unless the check samples. The simulator has a sentence of its own in the line. */
static void add_spot(struct summary *summary, const char *key, const char *what, const char *detail,
                     uint64_t skipped, uint64_t total) {
    cg_json_open(&summary->record, NULL, '{');
    cg_json_string(&summary->record, "key", key);
    cg_json_string(&summary->record, "what", what);
    if (detail)
        cg_json_string(&summary->record, "detail", detail);
    cg_json_if_any(&summary->record, "count", skipped);
    cg_json_if_any(&summary->record, "total", total);
    cg_json_close(&summary->record, '}');
    if (strcmp(key, "simulated") == 0)
        return;
    cg_text_put(&summary->blind_spots, summary->blind_spots.length ? ", " : " " CG_NOT_CHECKED);
    cg_phrase_blind_spot(&summary->blind_spots, what, detail, skipped, total);
}

static void add_pool(struct summary *summary, const struct cg_pool *pool) {
    char buffer[DETAIL_BYTES];
    struct cg_text detail = cg_text_in(buffer, sizeof buffer);
    cg_text_format(&detail, "%s's was checked only as slabs; %s%s%s turns it off", pool->name,
                   pool->variable ? pool->variable : "", pool->variable ? "=" : "", pool->value);
    add_spot(summary, "pools", CG_POOL_BLOCKS, buffer, 0, 0);
}

static void add_blind_spots(struct summary *summary) {
    char buffer[DETAIL_BYTES];
    struct cg_text owner = cg_text_in(buffer, sizeof buffer);
    if (cg_run.missed_cuda || !cg_history_total(CG_COUNT_CALLS))
        add_spot(summary, "cuda", "any use of CUDA", "no call was seen", 0, 0);
    if (cg_run.malloc_owner && !cg_run.has_asan) {
        cg_text_format(&owner, CG_MALLOC_BELONGS_TO "%s", cg_run.malloc_owner);
        add_spot(summary, "heap", CG_THE_HEAP, buffer, 0, 0);
    }
    if (cg_symbols_first_gap())
        add_spot(summary, "symbols", "the bounds of some variables", cg_symbols_first_gap(), 0, 0);
    if (cg_pages_ran_out())
        add_spot(summary, "memory", "whatever cuguard had no memory to record", NULL, 0, 0);
    for (size_t i = 0; i < CG_COUNT_KINDS; i++) {
        const struct cg_count_row *row = &cg_count_rows[i];
        uint64_t count = cg_history_total(i);
        uint64_t total = row->is_sampled ? cg_history_total(row->total) : 0;
        uint64_t skipped = row->is_sampled ? total - cg_min(count, total) : count;
        if (row->blind_spot && skipped)
            add_spot(summary, row->key, row->blind_spot, NULL, skipped, total);
    }
    for (size_t i = 0; i < CG_KNOWN_POOLS; i++)
        if (cg_run.has_pool[i])
            add_pool(summary, &cg_known_pools[i]);
    if (cg_run.has_compute_sanitizer)
        add_spot(summary, "compute_sanitizer", "kernels", "left to compute-sanitizer", 0, 0);
    if (cg_run.is_simulated)
        add_spot(summary, "simulated", "kernels", CG_WAS_SIMULATED, 0, 0);
}

static const char *heap_checker(void) {
    if (cg_run.has_asan)
        return "asan";
    return cg_run.malloc_owner ? "none" : "cuguard";
}

void cg_summary_write_start(bool is_resumed) {
    struct cg_text text = cg_output_buffer();
    cg_record_begin(&text, "start");
    cg_json_string(&text, "cuguard", CG_VERSION);
    cg_json_string(&text, "program", cg_identity_program());
    cg_json_signed(&text, "driver_version", cg_run.driver_version);
    cg_json_bool(&text, "simulated", cg_run.is_simulated);
    cg_json_bool(&text, "exact", cg_options.exact);
    if (is_resumed)
        cg_json_bool(&text, "resumed", true);
    cg_record_end(&text);
    cg_output_records(&text);
}

/* Returns how many suppressions were used. */
static size_t put_lists(struct cg_text *text) {
    cg_json_open(text, "pools", '[');
    for (size_t i = 0; i < CG_KNOWN_POOLS; i++)
        if (cg_run.has_pool[i])
            cg_json_string(text, NULL, cg_known_pools[i].name);
    cg_json_close(text, ']');
    cg_json_open(text, "suppressions_used", '[');
    size_t used = 0;
    for (const struct cg_suppression *entry = cg_suppressions(); entry; entry = entry->next) {
        used += entry->uses != 0;
        if (!entry->uses || text->length + ROOM_TO_FINISH >= text->capacity)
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

static void put_counts(struct cg_text *text) {
    cg_json_number(text, "findings", cg_run.findings);
    cg_json_number(text, "notes", cg_run.notes);
    cg_json_number(text, "suspicions", cg_run.suspicions);
    cg_json_number(text, "suppressed", cg_suppressed_count());
    for (size_t i = 0; i < CG_COUNT_KINDS; i++)
        cg_json_number(text, cg_count_rows[i].key, cg_history_total(i));
    cg_json_string(text, "heap_checked_by", heap_checker());
    cg_json_bool(text, "simulated", cg_run.is_simulated);
    cg_json_bool(text, "intercepted", !cg_run.missed_cuda);
}

static void write_line(const char *blind_spots, size_t suppressions_used) {
    struct cg_text text = cg_output_buffer();
    cg_text_format(&text, CG_LINE_PREFIX, getpid());
    if (cg_run.fatal_signal)
        cg_text_format(&text, "the process CRASHED with SIG%s; ",
                       sigabbrev_np(cg_run.fatal_signal));
    if (cg_run.findings)
        cg_phrase_count(&text, "", cg_run.findings, "finding", "findings");
    else
        cg_text_put(&text, CG_NO_FINDINGS);
    cg_phrase_calls_checked(&text, " in ", cg_history_total(CG_COUNT_CALLS));
    cg_phrase_count(&text, " (", cg_history_total(CG_COUNT_COPIES), "copy or memset",
                    "copies and memsets");
    cg_phrase_count(&text, ", ", cg_history_total(CG_COUNT_LAUNCHES), "launch", "launches");
    cg_phrase_count(&text, ", ", cg_history_total(CG_COUNT_CUDA_BLOCKS), "CUDA block)",
                    "CUDA blocks)");
    if (cg_run.has_asan)
        cg_text_put(&text, "; heap checked by AddressSanitizer");
    else if (!cg_run.malloc_owner)
        cg_text_put(&text, "; heap guarded");
    cg_text_put(&text, ".");
    cg_phrase_asides(&text, cg_run.suspicions, 0, cg_suppressed_count(), suppressions_used);
    cg_text_format(&text, "%s%s%s\n", blind_spots, *blind_spots ? "." : "",
                   cg_run.is_simulated ? CG_NO_KERNEL_RAN : "");
    cg_output_text(&text);
}

void cg_summary_write_end(void) {
    char spots[16 * CG_KIB];
    struct summary summary = {cg_output_buffer(), cg_text_in(spots, sizeof spots)};
    cg_record_begin(&summary.record, "summary");
    put_counts(&summary.record);
    cg_json_open(&summary.record, "not_checked", '[');
    add_blind_spots(&summary);
    cg_json_close(&summary.record, ']');
    size_t suppressions_used = put_lists(&summary.record);
    cg_record_end(&summary.record);
    cg_output_records(&summary.record);
    if (cg_run.missed_cuda)
        cg_output_alert(
            "WARNING: this program loaded the CUDA driver, but no call was intercepted: "
            "NOTHING WAS CHECKED. "
            "If it uses CUDA, link the executable itself with -lcuguard or run it with "
            "`cuguard --`, and "
            "do not open its libraries with RTLD_DEEPBIND.");
    else if (cg_options.summary)
        write_line(spots, suppressions_used);
}
