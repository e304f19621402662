#include "check/fault/hang.h"

#include "base/options.h"
#include "model/launch_log.h"
#include "model/work.h"
#include "os/os.h"
#include "report/history.h"
#include "report/report.h"

static void relate_unfinished(struct cg_finding *note, enum cg_work kind) {
    for (const struct cg_stream *stream = NULL; (stream = cg_work_next_unfinished(kind, stream));) {
        const struct cg_sighting *work = &stream->work.latest[kind].call;
        bool is_new = true;
        for (size_t i = 0; i < note->related_count; i++)
            is_new &= note->related[i].site != work->site;
        if (is_new)
            cg_finding_relate(note, (struct cg_related){.role = CG_ROLE_PENDING,
                                                        .entry = work->entry,
                                                        .site = work->site});
    }
}

static void write_note(const struct cg_past_call *call, uint64_t waited_ns) {
    struct cg_launch_site launches[CG_MAX_RELATED];
    struct cg_finding note = {.problem = CG_HANG,

                              .entry = call->entry,
                              .at = call->site,
                              .waited_seconds = (unsigned)(waited_ns / 1000000000)};
    cg_launch_log_relate(&note, CG_ROLE_PENDING, launches,
                         cg_launch_log_select(launches, CG_COUNT(launches), 0, true));
    relate_unfinished(&note, CG_WORK_GATE);
    relate_unfinished(&note, CG_WORK_COPY);
    cg_report(&note);
}

void cg_hang_look(void) {
    uint64_t now = cg_now_ns();
    for (struct cg_thread *thread = cg_threads(); thread && cg_options.hang_seconds;
         thread = thread->next) {
        struct cg_history *history = thread->storage[CG_SLOT_CALLS];
        if (!history)
            continue;
        const struct cg_past_call *call = history->in_progress;
        uint64_t number = history->counts[CG_COUNT_CALLS];
        if (!call || number != history->watched_call) {
            history->watched_call = call ? number : 0;
            history->watched_since_ns = now;
        } else if (history->watched_since_ns &&
                   now - history->watched_since_ns >= cg_options.hang_seconds * 1000000000ULL) {
            write_note(call, now - history->watched_since_ns);
            history->watched_since_ns = 0;
        }
    }
}
