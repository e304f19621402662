/* The sentences for smashed frames and for crashes. */
#include "report/wording/phrases.h"

#include "os/libc_words.h"
#include "report/stack.h"

static const char *function_at(const struct cg_finding *finding) {
    const char *name = cg_stack_of(finding->at, finding->entry).frames[0]->name;
    return name ? name : "a function";
}

/* The detail is what changed. */
void cg_word_smashed_frame(struct cg_text *text, const struct cg_finding *finding,
                           const char *call) {
    (void)call;
    const char *function = function_at(finding);
    if (finding->problem == CG_FRAME_SMASHED)
        cg_text_format(text, "Host code overran the frame of %s: its %s was overwritten.\n",
                       function, finding->detail);
    else if (finding->problem == CG_RAN_OFF_STACK)
        cg_text_format(text, "%s overran a local, and wrote on to the top of the stack.\n",
                       function);
    else
        cg_text_format(text, "The return address of %s was overwritten, and the return crashed.\n",
                       function);
}

/* The detail is glibc's own message. */
void cg_word_libc_abort(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    if (!finding->access.start) {
        cg_text_format(text, "The C library aborted %s with \"%s\".\n", function_at(finding),
                       finding->detail);
        return;
    }
    cg_text_format(text, "%s in %s would write more than the %zu bytes that are left in ", call,
                   function_at(finding), finding->access.bytes);
    cg_phrase_buffer(text, &finding->buffer);
    cg_text_put(text, ". _FORTIFY_SOURCE stopped it.\n");
}

void cg_word_exhaustion(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    (void)call;
    cg_text_put(text, "The stack's limit of ");
    cg_phrase_bytes(text, finding->stack.limit_bytes);
    cg_text_format(text, " is exhausted. %s takes ", function_at(finding));
    cg_phrase_bytes(text, finding->stack.blamed_bytes);
    cg_text_format(text, " of it, in %zu frame%s.\n", finding->stack.blamed_frames,
                   cg_plural(finding->stack.blamed_frames));
}

void cg_word_crash(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    static const char *const verbs[] = {"an access to", "a read of", "a write to"};
    const struct cg_access *access = &finding->access;
    cg_text_format(text, "The process is ending with SIG%s",
                   cg_signal_abbreviation(finding->crash.signal));
    if (finding->entry)
        cg_text_format(text, " inside %s", call);
    if (finding->crash.has_address) {
        cg_text_format(text, ", after %s 0x%lx, ", verbs[access->kind], access->start);
        if (finding->buffer.space)
            cg_phrase_position(text, &finding->buffer, access->start);
        else if (access->start < 64 * CG_KIB)
            cg_phrase_null(text, access->start);
        else
            cg_text_put(text, "which is in no block that cuguard knows");
    }
    cg_text_put(text, ".\nEvery guard that could be read is whole, so cuguard has no evidence "
                      "of corruption.\n");
    if (finding->origin == CG_ORIGIN_HOST)
        cg_text_put(text, "The fault is in host code, not in a kernel.\n");
    if (finding->crash.has_garbled_stack)
        cg_text_put(text, "The stack cannot be followed to its start: it may be smashed.\n");
}
