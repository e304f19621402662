#include "report/report.h"

#include "base/options.h"
#include "os/os.h"
#include "report/family.h"
#include "report/history.h"
#include "report/identity.h"
#include "report/label.h"
#include "report/launcher.h"
#include "report/ledger.h"
#include "report/output/as_json.h"
#include "report/output/output.h"
#include "report/prospect.h"
#include "report/repeats.h"
#include "report/summary.h"
#include "report/suppress/suppress.h"
#include "report/wording/notices.h"
#include "report/wording/phrases.h"
#include "report/wording/wording.h"
#include <stdio.h>
#include <sys/prctl.h>

static bool has_started, has_finished, is_forked;
static _Atomic bool keeps_going;
static void (*name_buffer)(struct cg_block *buffer);
static cg_array_finder *find_array;
static void (*flush_interpreter)(void (*end)(int signal), bool is_forked);

static void start_locked(const void *unused) {
    (void)unused;
    if (has_started)
        return;
    has_started = true;
    cg_family->has_log = true;
    cg_launchers_name(CG_NEWS_STARTED, program_invocation_short_name);
    if (cg_options.require_checked)
        cg_launchers_tell(CG_NEWS_CHECK_REQUIRED);
    if (cg_output_has_log())
        cg_summary_write_start(has_finished);
}

static void tell_of_finding(void) {
    if (!cg_launchers_tell(CG_NEWS_FINDING))
        cg_family->findings++;
}

/* What the program printed before the finding is often the best clue to where it was. */
static void flush_standard_output(void) {
    if (ftrylockfile(stdout) != 0)
        return;
    fflush_unlocked(stdout);
    funlockfile(stdout);
}

static void summarise_locked(const void *unused) {
    if (has_finished)
        return;
    start_locked(unused);
    cg_repeats_write();
    cg_summary_write_end(cg_family->has_checked); /* a fork of a CUDA process fails by design */
    cg_launchers_tell(CG_NEWS_ENDED);
    has_finished = true;
}

static void end_run(int signal) {
    (void)signal;
    if (cg_options.abort_on_error)
        cg_abort();
    cg_exit(cg_options.exitcode);
}

static void finish_locked(const void *unused) {
    summarise_locked(unused);
    if (!cg_run.findings)
        return;
    flush_standard_output();
    if (cg_run.ending_signal)
        cg_die_of(cg_run.ending_signal);
    if (flush_interpreter)
        flush_interpreter(end_run, is_forked);
    end_run(0);
}

static void write_finding(const struct cg_finding *finding) {
    if (!cg_is_note(finding)) {
        tell_of_finding();
        const char *site;
        enum cg_prospect prospect = cg_prospect_of(finding, &site);
        cg_launchers_name(CG_NEWS_PROSPECT + prospect, site);
    }
    struct cg_text text = cg_output_buffer();
    cg_finding_as_text(&text, finding, cg_output_has_colour());
    const char *log = cg_output_report(&text);
    if (log && !cg_is_brief(finding))
        cg_output_alert(CG_REPORT_IS_IN, cg_kind_names[finding->problem], cg_identity()->label,
                        log);
    if (!cg_output_has_log())
        return;
    text = cg_output_buffer();
    cg_finding_as_json(&text, finding);
    cg_output_records(&text);
}

/* Only for the words: by now the finding has been told from others, and is not suppressed. */
static void describe_array(struct cg_finding *finding) {
    static struct cg_array array;
    uintptr_t address = finding->damage.first ? finding->damage.first : finding->access.start;
    if (find_array && !finding->leak.blocks && find_array(&finding->buffer, address, &array))
        finding->buffer.array = &array;
}

/* The empty statement keeps the call from being optimised away. */
CG_NOINLINE void cuguard_on_finding(void) {
    __asm__ volatile("" ::: "memory");
}

static void report_locked(const void *argument) {
    struct cg_finding finding = *(const struct cg_finding *)argument;
    bool halts = (cg_options.halt_on_error && !keeps_going) || has_finished;
    finding.stopped &=
        halts || finding.has_spilled || !cg_finding_is_of_message(&finding); /* peers would hang */
    finding.crash.signal = cg_run.fatal_signal;
    finding.label = cg_label_of(&finding);
    finding.thread = cg_thread_id();
    prctl(PR_GET_NAME, finding.thread_name);
    if (!cg_is_brief(&finding))
        cg_pages_release_reserve();
    if (!cg_options.show_data)
        finding.damage.sample_bytes =
            (uint8_t)cg_min(finding.damage.sample_bytes, sizeof(uint64_t));
    finding.buffer.array = NULL;
    if (name_buffer)
        name_buffer(&finding.buffer);
    cg_prospect_note(&finding);
    if (finding.problem == CG_CRASH && cg_is_death_test(&finding, is_forked))
        return;
    if (cg_suppressed(&finding))
        return;
    start_locked(NULL);
    if (cg_repeats_is_first(&finding)) {
        *(cg_is_note(&finding) ? &cg_run.notes : &cg_run.findings) += 1;
        cg_run.suspicions += cg_is_note(&finding) && finding.strength == CG_SUSPECTED;
        describe_array(&finding);
        write_finding(&finding);
    }
    if (cg_is_note(&finding))
        return;
    cuguard_on_finding();
    if (halts)
        finish_locked(NULL);
    cg_ledger_add(&finding);
}

void cg_report(const struct cg_finding *finding) {
    if (cg_is_note(finding) && (cg_is_ignoring() || cg_repeats_is_known_note(finding)))
        return;
    if (cg_output_run(report_locked, finding) || cg_is_note(finding))
        return;
    tell_of_finding();
    cg_output_alert(CG_FOUND_WHILE_WRITING, cg_origin_names[finding->origin],
                    cg_kind_names[finding->problem]);
    cg_exit(cg_options.exitcode);
}

void cg_report_keep_going(void) {
    keeps_going = true;
}

void cg_report_name_buffers_with(void (*namer)(struct cg_block *buffer)) {
    name_buffer = namer;
}

void cg_report_find_arrays_with(cg_array_finder *finder) {
    find_array = finder;
}

void cg_report_flush_with(void (*flush)(void (*end)(int signal), bool is_forked)) {
    flush_interpreter = flush;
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
    cg_family->has_checked = true;
    cg_launchers_tell(CG_NEWS_CHECKED);
}

void cg_report_finish(void) {
    if (has_started || cg_run.missed_cuda)
        cg_output_run(finish_locked, NULL);
}

static void fail_run(void) {
    flush_standard_output();
    if (cg_options.exitcode)
        cg_exit(cg_options.exitcode);
}

static void judge_family_locked(const void *unused) {
    (void)unused;
    unsigned long findings = cg_family->findings - cg_run.findings;
    if (findings)
        cg_output_alert(CG_FORKS_HAD_FINDINGS, findings, cg_plural(findings));
    fail_run();
}

static bool answers_for_findings(void) {
    return !is_forked && cg_family->findings;
}

static void fail_unchecked_locked(const void *is_judged) {
    if (cg_launchers_tell(CG_NEWS_CHECK_REQUIRED) || !*(const bool *)is_judged)
        return;
    cg_output_alert(CG_NOTHING_CHECKED);
    fail_run();
}

static bool fails_to_check(void) {
    return cg_options.require_checked && !cg_family->has_checked;
}

bool cg_report_may_change_status(void) {
    return cg_run.findings || answers_for_findings() || (fails_to_check() && !is_forked);
}

/* A program that has run others may be a launcher, and they have their own logs. */
void cg_report_conclude(bool heads_run, bool is_judged) {
    if (heads_run && !is_forked && cg_output_has_log() && !cg_family->has_log &&
        !cg_family->has_run_program)
        cg_output_run(start_locked, NULL);
    cg_report_finish();
    if (answers_for_findings())
        cg_output_run(judge_family_locked, NULL);
    if (fails_to_check())
        cg_output_run(fail_unchecked_locked, &is_judged);
}

bool cg_report_is_open(void) {
    return has_started && !has_finished;
}

bool cg_report_before_exec(void) {
    bool is_open = cg_report_is_open();
    if (is_open)
        cg_output_run(summarise_locked, NULL);
    if (answers_for_findings() && cg_options.exitcode)
        cg_report_conclude(false, false);
    return is_open;
}

static void reopen_locked(const void *unused) {
    if (cg_options.summary)
        cg_output_line(CG_EXEC_FAILED);
    has_started = false;
    start_locked(unused);
    has_finished = false;
}

void cg_report_after_failed_exec(void) {
    cg_output_run(reopen_locked, NULL);
}

static void refuse_locked(const void *unused) {
    start_locked(unused);
    cg_output_alert(CG_CANNOT_SIMULATE, program_invocation_short_name);
    cg_launchers_tell(CG_NEWS_REFUSED);
    cg_launchers_tell(CG_NEWS_ENDED);
}

_Noreturn void cg_report_foreign_runtime(void) {
    cg_output_run(refuse_locked, NULL);
    cg_exit(CG_STATUS_USAGE);
}

void cg_report_after_fork(void) {
    is_forked = true;
    cg_run.ending_signal = 0;
    keeps_going = false;
    has_started = has_finished = false;
    cg_run.findings = cg_run.notes = cg_run.suspicions = cg_run.suppressed = 0;
    cg_run.uses_cuda = cg_run.has_working_call = false;
    cg_identity_after_fork();
    cg_output_after_fork();
    cg_repeats_after_fork();
    cg_history_after_fork();
    cg_suppressions_after_fork();
    cg_ledger_after_fork();
}
