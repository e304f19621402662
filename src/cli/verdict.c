#include "cli/verdict.h"

#include "base/options.h"
#include "cli/supervise.h"
#include "cli/support.h"
#include "report/output/json.h"
#include "report/output/path_pattern.h"
#include "report/output/shared_file.h"
#include "report/wording/notices.h"
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

enum {
    LINE_BYTES = 256
};

static bool append_to_log(const char *pattern, const struct cg_text *lines) {
    char buffer[PATH_MAX], ignored_message[1];
    struct cg_text path = cg_text_in(buffer, sizeof buffer);
    struct cg_text error = cg_text_in(ignored_message, sizeof ignored_message);
    if (!*pattern || !cg_pattern_expand(&path, pattern, &error))
        return false;
    const char *failure = cg_shared_file_append(path.bytes, lines);
    if (failure)
        cg_warn("cannot write the log %s: %s.", path.bytes, failure);
    return !failure;
}

static void log_unchecked(const char *program) {
    char buffer[4 * PATH_MAX];
    struct cg_text text = cg_text_in(buffer, sizeof buffer);
    cg_record_begin(&text, "start");
    cg_json_string(&text, "cuguard", CG_VERSION);
    cg_json_string(&text, "program", program);
    cg_record_end(&text);
    cg_record_begin(&text, "summary");
    cg_json_number(&text, "findings", 0);
    cg_json_number(&text, "calls_checked", 0);
    cg_record_end(&text);
    append_to_log(cg_options.log_json, &text);
}

static void name_unchecked(const struct cg_channel *channel, const char *program) {
    for (const struct cg_loose_end *end = channel->loose_ends; end; end = end->next) {
        if (end->process_id) {
            cg_warn("%s (process %d) left no summary, so it was NOT CHECKED to its end. It was "
                    "killed, is still running, or exited without libc, as Go programs do.",
                    end->program, end->process_id);
        } else {
            cg_warn("%s was started without cuguard, and was NOT CHECKED.", end->program);
            log_unchecked(end->program);
        }
    }
    if (!channel->heard[CG_NEWS_STARTED] && !channel->loose_ends)
        log_unchecked(program);
}

/* compute-sanitizer's closing line. It goes to the text log, if all processes share one. */
static void write_sanitizer_summary(unsigned long findings) {
    char buffer[LINE_BYTES];
    struct cg_text line = cg_text_in(buffer, sizeof buffer);
    cg_text_format(&line, "========= ERROR SUMMARY: %lu error%s\n", findings,
                   findings == 1 ? "" : "s");
    if (strstr(cg_options.log_file, "%p") || !append_to_log(cg_options.log_file, &line))
        fputs(buffer, stderr);
}

int cg_verdict(const struct cg_channel *channel, const char *program, int wait_status) {
    unsigned long findings = channel->heard[CG_NEWS_FINDING];
    bool has_checked = channel->heard[CG_NEWS_CHECKED];
    name_unchecked(channel, program);
    if (cg_options.sanitizer_lines)
        write_sanitizer_summary(findings);
    if (WIFSIGNALED(wait_status))
        cg_die_by(WTERMSIG(wait_status));
    int status = WEXITSTATUS(wait_status);
    int failure = cg_options.exitcode ? cg_options.exitcode : status;
    if (findings) {
        if (status != failure)
            cg_inform("the program exited with %d, but its processes had %lu finding%s.", status,
                      findings, findings == 1 ? "" : "s");
        return failure;
    }
    if (channel->heard[CG_NEWS_REFUSED])
        return CG_STATUS_USAGE;
    bool has_run = status != CG_STATUS_CANNOT_RUN && status != CG_STATUS_NOT_FOUND;
    if (!has_run || (has_checked && !channel->loose_ends) ||
        !(cg_options.require_checked || channel->heard[CG_NEWS_CHECK_REQUIRED]))
        return status;
    if (has_checked)
        cg_inform("ERROR: a process was not checked to its end, and require_checked is set.");
    else
        cg_inform(CG_NOTHING_CHECKED);
    return failure;
}
