/* The sentences for races between MPI and the GPU's work. */
#include "report/wording/phrases.h"

static const char *const doubts[] = {
    [CG_RACE_IS_SURE] = "",
    [CG_RACE_COPY_HAS_FINISHED] = "It may have finished in time, but nothing makes sure of that.\n",
    [CG_RACE_KERNEL_MAY_GATE] =
        "This is correct only if an earlier kernel waits for a signal that comes later.\n",
    [CG_RACE_KERNEL_MAY_NOT_USE] =
        "cuguard sees only a kernel's arguments, not which bytes it uses.\n",
    [CG_RACE_SENDER_MAY_WAIT] = "This is correct only if the message is sent after that work.\n"};

static void put_bytes(struct cg_text *text, const struct cg_finding *finding) {
    if (finding->access.bytes && finding->access.bytes < finding->buffer.size) {
        cg_phrase_bytes(text, finding->access.bytes);
        cg_text_put(text, " starting ");
        cg_phrase_position(text, &finding->buffer, finding->access.start);
    } else {
        cg_phrase_buffer(text, &finding->buffer);
    }
}

void cg_word_early_message(struct cg_text *text, const struct cg_finding *finding,
                           const char *call) {
    const struct cg_racer *work = &finding->racers[1];
    bool sends = finding->racers[0].deed == CG_READS;
    cg_text_format(text, "%s %s ", call, sends ? "sends" : "receives into");
    put_bytes(text, finding);
    cg_text_format(text, ", with no wait for the %s that %s it.\n%s",
                   work->is_kernel ? "kernel" : "queued work",
                   work->deed == CG_READS && !sends ? "reads" : "writes",
                   doubts[finding->race_doubt]);
}

void cg_word_busy_buffer(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    const struct cg_racer *own = &finding->racers[0];
    if (own->is_kernel)
        cg_text_put(text, "A kernel is given ");
    else
        cg_text_format(text, "%s %s ", call,
                       own->deed == CG_FREES    ? "releases"
                       : own->deed == CG_WRITES ? "writes"
                                                : "reads");
    put_bytes(text, finding);
    cg_text_format(text, ", while %s is still pending.\n%s",
                   finding->racers[1].deed == CG_WRITES ? "a receive into it" : "a send from it",
                   doubts[finding->race_doubt]);
}
