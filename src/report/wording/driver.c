/* The sentences for failed calls and for kernels. */
#include "base/options.h"
#include "report/identity.h"
#include "report/stack.h"
#include "report/summary.h"
#include "report/wording/phrases.h"
#include "report/wording/wording.h"
#include <string.h>

enum {
    ERROR_LAUNCH_TIMEOUT = 702,
    MAX_FILTERS = 4
};

void cg_word_failure(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    cg_text_put(text, call);
    if (finding->problem == CG_NEGATIVE_SIZE) {
        cg_text_format(
            text, " was asked for %ld bytes: the size is negative, or its arithmetic overflowed.\n",
            (long)finding->access.bytes);
        return;
    }
    if (finding->access.bytes) {
        cg_text_put(text, " of ");
        cg_phrase_bytes(text, finding->access.bytes);
    }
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
    if (finding->strength != CG_PROVEN)
        cg_text_put(text, "This is fine if the program handles the error.\n");
}

void cg_word_kernel_fault(struct cg_text *text, const struct cg_finding *finding,
                          const char *call) {
    (void)call;
    size_t suspects = cg_finding_count_related(finding, CG_ROLE_SUSPECT) + finding->related_omitted;
    const struct cg_related *suspect = cg_finding_related(finding, CG_ROLE_SUSPECT);
    const struct cg_related *seen = cg_finding_related(finding, CG_ROLE_ERROR_SEEN);
    if (suspects == 1 && suspect && suspect->kernel)
        cg_text_format(text, "The kernel %s", cg_symbols_demangle(suspect->kernel, true));
    else
        cg_text_put(text, "A kernel");
    cg_text_format(text, " faulted with %s (%d).\n", finding->error_name, finding->error);
    if (seen && seen->entry)
        cg_text_format(text, "%s only returned the error and is innocent%s.\n",
                       cg_stack_of(seen->site, seen->entry).call,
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
    else if (finding->strength == CG_PROVEN)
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
    static const char *const endings[] = {
        [CG_RACE_IS_SURE] = ", while that copy was still pending.\n",
        [CG_RACE_COPY_HAS_FINISHED] = ", with no wait that cuguard could see. The copy has "
                                      "finished since, so this may be correct.\n",
        [CG_RACE_KERNEL_MAY_WRITE] = ", before any wait for that copy. Run with exact=1, which "
                                     "traps a store of the host's.\n",
        [CG_RACE_KERNEL_MAY_GATE] =
            ", while that copy was pending behind a kernel. This is correct only if that kernel "
            "waits for a signal which the program gave afterwards.\n",
        [CG_RACE_KERNEL_MAY_NOT_USE] = ", with no wait for that kernel. cuguard knows only its "
                                       "arguments, so it may not use those bytes.\n",
        [CG_RACE_HOST_MAY_POLL] =
            ", while that copy was pending. This is correct if the code polls.\n"};
    if (finding->problem == CG_SOURCE_CHANGED)
        cg_text_format(text, "%s changed the source of an asynchronous copy, in ",
                       finding->origin == CG_ORIGIN_HOST ? "Host code" : "Host code or a kernel");
    if (finding->problem == CG_RELEASED_IN_FLIGHT)
        cg_text_format(text, "%s released the buffer of an asynchronous copy, ", call);
    if (finding->problem == CG_FRAME_LEFT_IN_FLIGHT)
        cg_text_put(text,
                    "A function returned whose frame holds the buffer of an asynchronous copy, ");
    if (finding->problem == CG_TOUCHED_IN_FLIGHT) {
        cg_text_format(text, "%s %s the %s of %s, ", call[0] ? call : "Host code",
                       finding->access.kind == CG_ACCESS_READ ? "read" : "wrote to",
                       finding->detail,
                       finding->race_doubt == CG_RACE_KERNEL_MAY_NOT_USE ? "a kernel"
                                                                         : "an asynchronous copy");
        cg_phrase_position(text, &finding->buffer, finding->access.start);
    } else {
        cg_phrase_buffer(text, &finding->buffer);
    }
    cg_text_put(text, endings[finding->race_doubt]);
}

void cg_word_hang(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    cg_text_format(text, "%s has been blocked for %u second%s.\n", call, finding->waited_seconds,
                   cg_plural(finding->waited_seconds));
    if (!finding->related_count)
        cg_text_put(text, "cuguard knows of no work that is pending.\n");
}

static void put_shell_word(struct cg_text *text, const char *word) {
    if (word[0] &&
        !word[strspn(word,
                     "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./:,@%")]) {
        cg_text_format(text, " %s", word);
        return;
    }
    cg_text_put(text, " '");
    for (; *word; word++)
        cg_text_format(text, *word == '\'' ? "'\\%c'" : "%c", *word);
    cg_text_put(text, "'");
}

static bool is_first_of_its_kernel(const struct cg_finding *finding,
                                   const struct cg_related *suspect) {
    for (const struct cg_related *earlier = finding->related; earlier < suspect; earlier++)
        if (earlier->kernel == suspect->kernel)
            return false;
    return true;
}

void cg_phrase_device_advice(struct cg_text *text, const struct cg_finding *finding) {
    if (finding->error == ERROR_LAUNCH_TIMEOUT)
        cg_text_put(
            text,
            "The kernel ran longer than the watchdog allows. Split its work into shorter launches, "
            "or use a GPU that drives no display.\n");
    if (cg_finding_count_related(finding, CG_ROLE_SUSPECT) > 1 && !cg_options.exact)
        cg_text_put(text, "To narrow the suspects to one, " CG_WITH_EXACT ".\n");
}

void cg_word_kernel_command(struct cg_text *text, const struct cg_finding *finding) {
    if (finding->origin != CG_ORIGIN_DEVICE)
        return;
    const struct cg_related *end = finding->related + finding->related_count;
    size_t kernels = 0;
    bool can_filter = !finding->related_omitted;
    for (const struct cg_related *related = finding->related; related < end; related++) {
        if (related->role != CG_ROLE_SUSPECT)
            continue;
        kernels += is_first_of_its_kernel(finding, related);
        can_filter &= related->kernel != NULL;
    }
    cg_text_put(text, finding->error == ERROR_LAUNCH_TIMEOUT
                          ? "If it should be quick, a bad access may keep it looping. To check"
                          : "To find the line inside the kernel");
    cg_text_put(text, ", build with -lineinfo and run:\n  compute-sanitizer");
    for (const struct cg_related *related = finding->related;
         related < end && can_filter && kernels <= MAX_FILTERS; related++)
        if (related->kernel && is_first_of_its_kernel(finding, related))
            cg_text_format(text, " --kernel-name kne=%s", related->kernel);
    for (char **word = cg_run.arguments; word && *word; word++) {
        if (word != cg_run.arguments && !cg_options.show_data) {
            cg_text_put(text, " ARGUMENTS");
            break;
        }
        put_shell_word(text, word == cg_run.arguments ? cg_identity()->program : *word);
    }
    cg_text_put(text, "\n");
}
