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
