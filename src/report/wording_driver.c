/* The sentences for failed calls and for kernels. */
#include "report/phrases.h"
#include "report/stack.h"

void cg_word_failure(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    cg_text_put(text, call);
    if (finding->problem == CG_NEGATIVE_SIZE) {
        cg_text_format(
            text, " was asked for %ld bytes: the size is negative, or its arithmetic overflowed.\n",
            (long)finding->access.bytes);
        return;
    }
    if (finding->access.bytes)
        cg_text_format(text, " of %zu bytes", finding->access.bytes);
    if (finding->error)
        cg_text_format(text, " failed with %s (%d)", finding->error_name, finding->error);
    else
        cg_text_put(text, " failed");
    if (finding->problem == CG_FAILED_RESULT_USED)
        cg_text_put(text, ", and its result was used anyway");
    if (finding->problem == CG_IMPOSSIBLE_LAUNCH)
        cg_text_format(
            text, ": no GPU can run %ux%ux%u blocks of %ux%ux%u threads. The kernel did not run",
            finding->grid[0], finding->grid[1], finding->grid[2], finding->threads[0],
            finding->threads[1], finding->threads[2]);
    cg_text_put(text, ".\n");
}

void cg_word_kernel_fault(struct cg_text *text, const struct cg_finding *finding,
                          const char *call) {
    (void)call;
    size_t suspects = finding->related_omitted;
    const char *kernel = NULL;
    struct cg_stack seen = {0};
    for (const struct cg_related *related = finding->related;
         related < finding->related + finding->related_count; related++) {
        if (related->role == CG_ROLE_ERROR_SEEN)
            cg_stack_resolve(&seen, related->site, related->entry);
        if (related->role != CG_ROLE_SUSPECT)
            continue;
        kernel = related->kernel;
        suspects++;
    }
    if (suspects == 1 && kernel)
        cg_text_format(text, "The kernel %s", cg_symbols_demangle(kernel, true));
    else
        cg_text_put(text, "A kernel");
    cg_text_format(text, " faulted with %s (%d).\n", finding->error_name, finding->error);
    if (seen.call[0])
        cg_text_format(text, "%s only returned the error and is innocent%s.\n", seen.call,
                       finding->host_buffers_intact ? "; its host buffers are intact" : "");
    if (suspects > 1)
        cg_text_format(text, "Launches from %zu sites were not known to be complete.\n", suspects);
    if (!suspects)
        cg_text_put(text, "cuguard did not see its launch.\n");
}

void cg_word_kernel_argument(struct cg_text *text, const struct cg_finding *finding,
                             const char *call) {
    (void)call;
    cg_text_format(text, "Host code gave %s a pointer to ",
                   finding->detail ? cg_symbols_demangle(finding->detail, true) : "a kernel");
    cg_phrase_buffer(text, &finding->buffer);
    if (finding->problem == CG_KERNEL_GIVEN_PAGEABLE)
        cg_text_put(text, ", which this GPU cannot reach");
    if (finding->error)
        cg_text_format(text, ", and the kernel faulted with %s (%d)", finding->error_name,
                       finding->error);
    else if (!finding->is_note)
        cg_text_put(text, ", and the kernel wrote to it");
    cg_text_put(text, ".\n");
}

/* The detail is what the error means. */
void cg_word_environment(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    cg_text_format(text, "%s failed with %s (%d): %s.\nThe program is not at fault.\n",
                   call[0] ? call : "The driver", finding->error_name, finding->error,
                   finding->detail);
}

void cg_word_race(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    if (finding->problem == CG_SOURCE_CHANGED)
        cg_text_put(text, "Host code changed the source of an asynchronous copy, in ");
    if (finding->problem == CG_RELEASED_IN_FLIGHT)
        cg_text_format(text, "%s released the buffer of an asynchronous copy, ", call);
    if (finding->problem == CG_FRAME_LEFT_IN_FLIGHT)
        cg_text_put(text,
                    "A function returned whose frame holds the buffer of an asynchronous copy, ");
    if (finding->problem == CG_TOUCHED_IN_FLIGHT) {
        cg_text_format(text, "Host code %s the %s of an asynchronous copy, ",
                       finding->access.kind == CG_ACCESS_READ ? "read" : "wrote to",
                       finding->detail);
        cg_phrase_position(text, &finding->buffer, finding->access.start);
    } else {
        cg_phrase_buffer(text, &finding->buffer);
    }
    if (finding->is_note)
        cg_text_put(text, ", with no wait that cuguard could see. The copy has finished since, so "
                          "this may be correct.\n");
    else
        cg_text_put(text, ", while that copy was still pending.\nNo wait for the copy's stream, or "
                          "for an event recorded after the copy, came in between.\n");
}

void cg_word_hang(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    cg_text_format(text, "%s has been blocked for %u second%s.\n", call, finding->waited_seconds,
                   cg_plural(finding->waited_seconds));
    if (!finding->related_count)
        cg_text_put(text, "cuguard knows of no work that is pending.\n");
}
