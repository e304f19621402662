/* The sentences of a run's summary. */
#include "os/libc_words.h"
#include "os/os.h"
#include "report/history.h"
#include "report/pinpoint.h"
#include "report/summary.h"
#include "report/wording/phrases.h"
#include "report/wording/wording.h"
#include "unwind/python.h"
#include <string.h>
#include <unistd.h>

enum {
    MAX_SPOTS = CG_COUNT_KINDS + CG_KNOWN_POOLS + 11,
    DETAIL_BYTES = 256
};

const struct cg_blind_spot *cg_word_blind_spots(const uint64_t *counts) {
    static struct cg_blind_spot spots[MAX_SPOTS];
    static char owner[DETAIL_BYTES];
    struct cg_blind_spot *next = spots;
    if (cg_run.missed_cuda || !counts[CG_COUNT_CALLS])
        *next++ = (struct cg_blind_spot){"cuda", "any use of CUDA", .detail = "no call was seen"};
    if (cg_run.malloc_owner && !cg_run.has_asan) {
        struct cg_text detail = cg_text_in(owner, sizeof owner);
        cg_text_format(&detail, CG_MALLOC_BELONGS_TO "%s", cg_run.malloc_owner);
        *next++ = (struct cg_blind_spot){"heap", CG_THE_HEAP, .detail = owner};
    }
    if (cg_symbols_first_gap())
        *next++ = (struct cg_blind_spot){"symbols", "the bounds of some variables",
                                         .detail = cg_symbols_first_gap()};
    if (cg_run.has_unknown_python)
        *next++ = (struct cg_blind_spot){"python", "Python's frames and small buffers",
                                         .detail = "cuguard does not know this interpreter"};
    if (cg_run.has_unknown_messages)
        *next++ = (struct cg_blind_spot){"messages", "the calls of an MPI or NCCL library",
                                         .detail = "it is linked in, or of an unknown kind"};
    if (cg_python_has_dropped)
        *next++ =
            (struct cg_blind_spot){"python_stacks", .what = "the Python frames of some stacks"};
    if (cg_pages_ran_out())
        *next++ =
            (struct cg_blind_spot){"memory", .what = "whatever cuguard had no memory to record"};
    if (cg_pinpoint.is_set && !cg_pinpoint_has_matched())
        *next++ = (struct cg_blind_spot){"pinpoint_site", "the site to pinpoint",
                                         .detail = "no allocation matched pinpoint_site"};
    for (size_t i = 0; i < CG_COUNT_KINDS; i++) {
        const struct cg_count_row *row = &cg_count_rows[i];
        uint64_t total = row->is_sampled ? counts[row->total] : 0;
        uint64_t skipped = row->is_sampled ? total - cg_min(counts[i], total) : counts[i];
        if (row->blind_spot && skipped)
            *next++ = (struct cg_blind_spot){row->key, row->blind_spot, NULL, skipped, total};
    }
    for (size_t i = 0; i < CG_KNOWN_POOLS; i++)
        if (cg_pool_is_opaque(i))
            *next++ =
                (struct cg_blind_spot){"pools", CG_POOL_BLOCKS, .detail = cg_known_pools[i].advice};
    if (cg_run.has_compute_sanitizer)
        *next++ = (struct cg_blind_spot){"compute_sanitizer", "kernels",
                                         .detail = "left to compute-sanitizer"};
    if (cg_run.is_simulated)
        *next++ = (struct cg_blind_spot){"simulated", "kernels", .detail = CG_WAS_SIMULATED};
    next->key = NULL;
    return spots;
}

void cg_word_closing_line(struct cg_text *text, const uint64_t *counts, size_t suppressions_used) {
    cg_text_format(text, CG_LINE_PREFIX, getpid());
    if (cg_run.fatal_signal)
        cg_text_format(text, "the process CRASHED with SIG%s; ",
                       cg_signal_abbreviation(cg_run.fatal_signal));
    else if (cg_run.ending_signal)
        cg_text_format(text, "the process was ended by SIG%s; ",
                       cg_signal_abbreviation(cg_run.ending_signal));
    if (cg_run.findings)
        cg_phrase_count(text, "", cg_run.findings, "finding", "findings");
    else
        cg_text_put(text, CG_NO_FINDINGS);
    cg_phrase_calls_checked(text, " in ", counts[CG_COUNT_CALLS]);
    cg_phrase_count(text, " (", counts[CG_COUNT_COPIES], "copy or memset", "copies and memsets");
    cg_phrase_count(text, ", ", counts[CG_COUNT_LAUNCHES], "launch", "launches");
    cg_phrase_count(text, ", ", counts[CG_COUNT_CUDA_BLOCKS], "CUDA block)", "CUDA blocks)");
    if (counts[CG_COUNT_MESSAGES])
        cg_phrase_count(text, " and ", counts[CG_COUNT_MESSAGES], "message", "messages");
    if (cg_run.has_asan)
        cg_text_put(text, "; heap checked by AddressSanitizer");
    else if (!cg_run.malloc_owner)
        cg_text_put(text, "; heap guarded");
    if (cg_run.has_page_traps)
        cg_text_format(text, "; traps by pages%s",
                       cg_run.has_watchpoints ? " and watchpoints" : "");
    else if (!cg_run.has_asan)
        cg_text_put(text, "; no traps");
    cg_text_put(text, ".");
    cg_phrase_asides(text, cg_run.suspicions, 0, cg_run.suppressed, suppressions_used);
    const struct cg_blind_spot *spots = cg_word_blind_spots(counts), *spot = spots;
    /* The simulator comes last, and has a sentence of its own. */
    for (; spot->key && strcmp(spot->key, "simulated") != 0; spot++) {
        cg_text_put(text, spot == spots ? " " CG_NOT_CHECKED : ", ");
        cg_phrase_blind_spot(text, spot->what, spot->detail, spot->skipped, spot->total);
    }
    cg_text_format(text, "%s%s\n", spot == spots ? "" : ".",
                   cg_run.is_simulated ? CG_NO_KERNEL_RAN : "");
}
