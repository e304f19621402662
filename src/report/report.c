#include "report/report.h"

#include "base/options.h"
#include "base/os.h"
#include "report/as_json.h"
#include "report/as_text.h"
#include "report/history.h"
#include "report/identity.h"
#include "report/launcher.h"
#include "report/ledger.h"
#include "report/output.h"
#include "report/repeats.h"
#include "report/summary.h"
#include "report/suppress.h"
#include <stdio.h>

enum {
    MAX_NOTES_SHOWN = 10,
    RANK_BYTES = 128
};

static bool has_started, has_finished;
static void (*name_buffer)(struct cg_block *buffer);

static void start_locked(const void *unused) {
    (void)unused;
    if (!has_started && cg_output_has_log())
        cg_summary_write_start();
    has_started = true;
}

/* What the program printed before the finding is often the best clue to where it was. */
static void flush_standard_output(void) {
    if (ftrylockfile(stdout) != 0)
        return;
    fflush_unlocked(stdout);
    funlockfile(stdout);
}

static void finish_locked(const void *unused) {
    (void)unused;
    if (!has_finished) {
        start_locked(NULL);
        cg_repeats_write();
        cg_summary_write_end();
    }
    has_finished = true;
    if (!cg_run.findings)
        return;
    flush_standard_output();
    if (cg_options.abort_on_error)
        cg_abort();
    cg_exit(cg_options.exitcode);
}

/* CTest counts the lines that start so, and groups them by the rest; a leak has its own form. */
static void put_sanitizer_line(struct cg_text *text, const struct cg_finding *finding) {
    if (finding->leak.blocks)
        cg_text_format(text, "========= Leaked %lu bytes at 0x%lx\n", finding->leak.bytes,
                       finding->buffer.start);
    else
        cg_text_format(text, "========= Error: %s (%s)\n", cg_kind_name(finding->problem),
                       cg_origin_name(finding->origin));
}

static void write_text(const struct cg_finding *finding) {
    char buffer[RANK_BYTES];
    struct cg_text rank = cg_text_in(buffer, sizeof buffer);
    cg_identity_put_rank(&rank);
    struct cg_text text = cg_output_buffer();
    if (cg_options.sanitizer_lines && !cg_is_note(finding))
        put_sanitizer_line(&text, finding);

    cg_finding_as_text(&text, finding, cg_output_has_colour());

    if (cg_is_note(finding) && finding->problem != CG_CRASH) {
        cg_output_text(&text);
        return;
    }
    const char *log = cg_output_report(&text);
    if (log)
        cg_output_alert("%s%s: the report is in %s", cg_kind_name(finding->problem), rank.bytes,
                        log);
}

static void write_finding(const struct cg_finding *finding) {
    if (!cg_is_note(finding))
        cg_launchers_tell(CG_NEWS_FINDING);
    if (!cg_is_note(finding) || finding->problem == CG_CRASH || finding->problem == CG_HANG ||
        cg_run.notes <= MAX_NOTES_SHOWN)
        write_text(finding);
    if (!cg_output_has_log())
        return;
    struct cg_text text = cg_output_buffer();
    cg_finding_as_json(&text, finding);
    cg_output_records(&text);
}

static void report_locked(const void *argument) {
    struct cg_finding finding = *(const struct cg_finding *)argument;
    finding.crash.signal = cg_run.fatal_signal;
    if (!cg_is_note(&finding) || finding.problem == CG_CRASH)
        cg_pages_release_reserve();
    if (name_buffer)
        name_buffer(&finding.buffer);
    if (cg_suppressed(&finding))
        return;
    start_locked(NULL);
    if (cg_repeats_is_first(&finding)) {
        *(cg_is_note(&finding) ? &cg_run.notes : &cg_run.findings) += 1;
        write_finding(&finding);
    }
    if (cg_is_note(&finding))
        return;
    if (cg_options.halt_on_error || has_finished)
        finish_locked(NULL);
    cg_ledger_add(&finding);
}

void cg_report(const struct cg_finding *finding) {
    if (cg_output_run(report_locked, finding) || cg_is_note(finding))
        return;
    cg_launchers_tell(CG_NEWS_FINDING);
    cg_output_alert("%s %s, found while another report was being written.",
                    cg_origin_name(finding->origin), cg_kind_name(finding->problem));
    cg_exit(cg_options.exitcode);
}

void cg_report_name_buffers_with(void (*namer)(struct cg_block *buffer)) {
    name_buffer = namer;
}

static void start_checking_locked(const void *unused) {
    cg_output_require_paths();
    start_locked(unused);
}

void cg_report_start(void) {
    cg_output_run(start_checking_locked, NULL);
}

void cg_report_working_call(void) {
    cg_run.has_working_call = true;
    cg_launchers_tell(CG_NEWS_CHECKED);
}

static void fail_unchecked_locked(const void *is_judged) {
    if (cg_launchers_tell(CG_NEWS_CHECK_REQUIRED) || !*(const bool *)is_judged)
        return;
    cg_output_alert(CG_NOTHING_CHECKED);
    flush_standard_output();
    if (cg_options.exitcode)
        cg_exit(cg_options.exitcode);
}

void cg_report_nothing_checked(bool is_judged) {
    cg_output_run(fail_unchecked_locked, &is_judged);
}

void cg_report_finish(void) {
    if (has_started || cg_run.missed_cuda)
        cg_output_run(finish_locked, NULL);
}

void cg_report_after_fork(void) {
    has_started = has_finished = false;
    cg_run.findings = cg_run.notes = 0;
    cg_run.uses_cuda = cg_run.has_working_call = false;
    cg_identity_after_fork();
    cg_output_after_fork();
    cg_repeats_after_fork();
    cg_suppressions_after_fork();
    cg_ledger_after_fork();
    cg_history_after_fork();
}
