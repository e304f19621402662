#include "cli/unchecked.h"

#include "base/options.h"
#include "cli/support.h"
#include "report/json.h"
#include "report/path_pattern.h"
#include "report/record.h"
#include "report/shared_file.h"
#include <limits.h>

static void log_unchecked(const char *program) {
    char path_buffer[PATH_MAX], buffer[4 * PATH_MAX];
    struct cg_text path = cg_text_in(path_buffer, sizeof path_buffer);
    struct cg_text text = cg_text_in(buffer, sizeof buffer);
    if (!cg_options.log_json[0] || !cg_pattern_expand(&path, cg_options.log_json, &text))
        return;
    cg_record_begin(&text, "start");
    cg_json_string(&text, "cuguard", CG_VERSION);
    cg_json_string(&text, "program", program);
    cg_record_end(&text);
    cg_record_begin(&text, "summary");
    cg_json_number(&text, "findings", 0);
    cg_json_number(&text, "calls_checked", 0);
    cg_record_end(&text);
    const char *failure = cg_shared_file_append(path.bytes, &text);
    if (failure)
        cg_warn("cannot write the log %s: %s.", path.bytes, failure);
}

void cg_unchecked_tell(const struct cg_channel *channel, const char *program) {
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
    if (!channel->has_started && !channel->loose_ends)
        log_unchecked(program);
}
