#include "hooks/libc/fortify.h"

#include "base/text.h"
#include "model/resolve.h"
#include "os/exports.h"
#include "report/report.h"
#include <string.h>

/* glibc judges each call, and does not say which buffer was too small. This remembers it. */
static CG_THREAD_LOCAL struct write {
    const char *function;
    const void *to;
    size_t room;
} in_progress;

void cg_fortify_note(const char *function, const void *to, size_t room) {
    in_progress = (struct write){function, to, room};
}

static bool problem_for(const char *words, enum cg_problem *problem) {
    static const struct {
        const char *part;
        enum cg_problem problem;
    } known[] = {
        {"*** stack smashing", CG_LIBC_SAW_SMASH},
        {"*** longjmp causes", CG_LIBC_SAW_SMASH},
        {"*** buffer overflow", CG_LIBC_SAW_OVERRUN},
        {"double free", CG_LIBC_SAW_BAD_FREE},
        {"free(): double", CG_LIBC_SAW_BAD_FREE},
        {"free(): invalid pointer", CG_LIBC_SAW_BAD_FREE},
        {"munmap_chunk()", CG_LIBC_SAW_BAD_FREE},
        {"free(): invalid size", CG_LIBC_SAW_BAD_FREE},
        {"realloc(): invalid pointer", CG_LIBC_SAW_BAD_FREE},
        {"free(): ", CG_LIBC_SAW_OVERRUN},
        {"malloc(): ", CG_LIBC_SAW_OVERRUN},
        {"corrupted ", CG_LIBC_SAW_OVERRUN},
    };
    for (size_t i = 0; i < CG_COUNT(known); i++) {
        *problem = known[i].problem;
        if (cg_starts_with(words, known[i].part))
            return true;
    }
    return false;
}

bool cg_fortify_explain_abort(const void *context) {
    /* glibc leaves its last words here, for debuggers. */
    const struct {
        unsigned size;
        char text[];
    } *const *last_words = cg_definition_in(cg_libc(), "__abort_msg");
    struct cg_finding finding = {.origin = CG_ORIGIN_HOST, .strength = CG_PROVEN};
    if (!last_words || !*last_words || !problem_for((*last_words)->text, &finding.problem))
        return false;
    char buffer[128];
    struct cg_text words = cg_text_in(buffer, sizeof buffer);
    cg_text_append(&words, (*last_words)->text, strcspn((*last_words)->text, "\n"));
    finding.detail = buffer;
    finding.at = cg_site_of_signal(context);
    if (in_progress.function && strstr(buffer, "buffer overflow")) {
        finding.entry = in_progress.function;
        finding.access =
            (struct cg_access){(uintptr_t)in_progress.to, in_progress.room, CG_ACCESS_WRITE};
        finding.buffer = cg_block_at(finding.access.start);
        if (finding.buffer.space == CG_SPACE_STACK)
            finding.problem = CG_LIBC_SAW_SMASH;
    }
    cg_report(&finding);
    return true;
}
