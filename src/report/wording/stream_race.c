/* The sentences for queued work that touches the same bytes in no order. */
#include "report/wording/phrases.h"

static const char *const deeds[] = {[CG_READS] = "reads",
                                    [CG_WRITES] = "writes",
                                    [CG_MAY_WRITE] = "may write",
                                    [CG_FREES] = "frees",
                                    [CG_ALLOCATES] = "allocates"};

static const char *stream_of(const struct cg_racer *racer, const char *created) {
    return racer->stream == CG_DEFAULT_STREAM      ? "the default stream"
           : racer->stream == CG_PER_THREAD_STREAM ? "a thread's default stream"
                                                   : created;
}

static const char *doubt_about(const struct cg_finding *finding) {
    if (finding->racers[0].is_kernel || finding->racers[1].is_kernel)
        return "cuguard sees only a kernel's arguments, not which bytes it uses.\n";
    if (finding->race_doubt == CG_RACE_KERNEL_MAY_GATE)
        return "This is correct only if an earlier kernel waits for the other work.\n";
    if (finding->race_doubt == CG_RACE_COPY_HAS_FINISHED)
        return "The other work may have finished in time, but nothing makes sure of that.\n";
    return "";
}

void cg_word_stream_race(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    const struct cg_racer *own = &finding->racers[0];
    const struct cg_racer *other = &finding->racers[1];
    bool is_in_graph = finding->problem == CG_BRANCH_RACE;
    cg_text_put(text, own->is_kernel ? "A kernel" : is_in_graph ? "A node" : call);
    if (!is_in_graph)
        cg_text_format(text, " in %s", stream_of(own, "one stream"));
    cg_text_format(text, " %s ", deeds[own->deed]);
    bool is_part = finding->access.bytes && finding->access.bytes != finding->buffer.size;
    if (is_part) {
        cg_phrase_bytes(text, finding->access.bytes);
        cg_text_put(text, " ");
    }
    if (is_part && finding->buffer.array) {
        cg_phrase_position(text, &finding->buffer, finding->access.start);
    } else {
        if (is_part)
            cg_text_format(text, "at offset %zu of ",
                           finding->access.start - finding->buffer.start);
        cg_phrase_buffer(text, &finding->buffer);
    }
    cg_text_format(text, ", which %s in %s %s.\nNothing orders the two.\n%s",
                   other->is_kernel ? "a kernel" : "work",
                   is_in_graph ? "another branch of the graph" : stream_of(other, "another stream"),
                   deeds[other->deed], doubt_about(finding));
}
