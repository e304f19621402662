#include "report/summary.h"

#include "base/options.h"
#include "base/os.h"
#include "report/as_json.h"
#include "report/history.h"
#include "report/identity.h"
#include "report/json.h"
#include "report/output.h"
#include "report/suppress.h"
#include "symbols/symbols.h"
#include <string.h>
#include <unistd.h>

struct cg_run cg_run;

const struct cg_pool cg_known_pools[CG_KNOWN_POOLS] = {
    {"PyTorch", "/libc10_cuda.", "PYTORCH_NO_CUDA_MEMORY_CACHING", "1"},
    {"CuPy", "/cupy/cuda/memory.", NULL, "cupy.cuda.set_allocator(None)"},
    {"RMM", "/librmm", NULL, "rmm.reinitialize(pool_allocator=False)"},
    {"JAX", "/xla_cuda_plugin.", "XLA_PYTHON_CLIENT_ALLOCATOR", "platform"},
};

#define X(name, its_key, ...) {.key = its_key, .blind_spot = __VA_ARGS__},
static const struct {
    const char *key, *blind_spot;
    bool is_sampled;
    enum cg_count total;
} counts[] = {CG_COUNTS(X)};
#undef X

enum {
    DETAIL_BYTES = 256
};

struct blind_spot {
    const char *key, *what, *detail;
    uint64_t count, total; /* skipped, and out of how many; 0 if not known */
};

typedef void spot_writer(struct cg_text *text, struct blind_spot spot);

static void put_pool(struct cg_text *text, spot_writer *put, const struct cg_pool *pool) {
    char buffer[DETAIL_BYTES];
    struct cg_text detail = cg_text_in(buffer, sizeof buffer);
    cg_text_format(&detail, "%s's was checked only as slabs; %s%s%s turns it off", pool->name,
                   pool->variable ? pool->variable : "", pool->variable ? "=" : "", pool->value);
    put(text, (struct blind_spot){"pools", "the blocks of a pool", .detail = buffer});
}

/* The one list of what was not checked, for the line and the record alike. */
static void put_blind_spots(struct cg_text *text, spot_writer *put) {
    char buffer[DETAIL_BYTES];
    struct cg_text owner = cg_text_in(buffer, sizeof buffer);
    if (cg_run.missed_cuda || !cg_history_total(CG_COUNT_CALLS))
        put(text, (struct blind_spot){"cuda", "any use of CUDA", .detail = "no call was seen"});
    if (cg_run.malloc_owner && !cg_run.has_asan) {
        cg_text_format(&owner, "malloc belongs to %s", cg_run.malloc_owner);
        put(text, (struct blind_spot){"heap", "the heap", .detail = buffer});
    }
    if (cg_symbols_first_gap())
        put(text, (struct blind_spot){"symbols", "the bounds of some variables",
                                      .detail = cg_symbols_first_gap()});
    if (cg_pages_ran_out())
        put(text,
            (struct blind_spot){"memory", .what = "whatever cuguard had no memory to record"});
    for (size_t i = 0; i < CG_COUNT(counts); i++) {
        uint64_t count = cg_history_total(i);
        uint64_t total = counts[i].is_sampled ? cg_history_total(counts[i].total) : 0;
        uint64_t skipped = counts[i].is_sampled ? total - cg_min(count, total) : count;
        if (counts[i].blind_spot && skipped)
            put(text,
                (struct blind_spot){counts[i].key, counts[i].blind_spot, NULL, skipped, total});
    }
    for (size_t i = 0; i < CG_KNOWN_POOLS; i++)
        if (cg_run.has_pool[i])
            put_pool(text, put, &cg_known_pools[i]);
    if (cg_run.has_compute_sanitizer)
        put(text, (struct blind_spot){"compute_sanitizer", "kernels",
                                      .detail = "left to compute-sanitizer"});
    if (cg_run.is_simulated)
        put(text, (struct blind_spot){"simulated", "kernels", .detail = "the GPU was simulated"});
}

static void put_spot_as_json(struct cg_text *text, struct blind_spot spot) {
    cg_json_open(text, NULL, '{');
    cg_json_string(text, "key", spot.key);
    cg_json_string(text, "what", spot.what);
    if (spot.detail)
        cg_json_string(text, "detail", spot.detail);
    if (spot.count)
        cg_json_number(text, "count", spot.count);
    if (spot.total)
        cg_json_number(text, "total", spot.total);
    cg_json_close(text, '}');
}

/* Each ends the sentence, and the next one reopens it. The simulator has a sentence of its own. */
static void put_spot_as_words(struct cg_text *text, struct blind_spot spot) {
    static const char heading[] = " Not checked: ";
    if (strcmp(spot.key, "simulated") == 0) {
        cg_text_put(text, " The GPU was simulated: no kernel ran.");
        return;
    }
    bool is_first = !strstr(text->bytes, heading);
    text->length -= !is_first;
    cg_text_format(text, "%s%s", is_first ? heading : ", ", spot.what);
    if (spot.detail)
        cg_text_format(text, " (%s)", spot.detail);
    else if (spot.total)
        cg_text_format(text, " (tried %lu of %lu)", spot.total - spot.count, spot.total);
    else if (spot.count)
        cg_text_format(text, " (%lu)", spot.count);
    cg_text_put(text, ".");
}

static const char *heap_checker(void) {
    if (cg_run.has_asan)
        return "asan";
    return cg_run.malloc_owner ? "none" : "cuguard";
}

void cg_summary_write_start(void) {
    struct cg_text text = cg_output_buffer();
    cg_record_begin(&text, "start");
    cg_json_string(&text, "cuguard", CG_VERSION);
    cg_json_string(&text, "program", cg_identity_program());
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
    cg_json_open(text, "not_checked", '[');
    put_blind_spots(text, put_spot_as_json);
    cg_json_close(text, ']');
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
    cg_json_number(&text, "suspicions", cg_run.suspicions);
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
    cg_text_format(&text, "==%d== cuguard: ", getpid());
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
    if (cg_run.suspicions)
        put_count(&text, " ", cg_run.suspicions, "suspicion.", "suspicions.");
    put_suppressed(&text);
    put_blind_spots(&text, put_spot_as_words);
    cg_text_put(&text, "\n");
    cg_output_text(&text);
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
