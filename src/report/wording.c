#include "report/wording.h"

#include "report/phrases.h"
#include <string.h>

static void word_verdict(struct cg_text *text, const struct cg_finding *finding, bool is_copy) {
    if (finding->is_note)
        return;
    if (finding->stopped)
        cg_text_put(text, is_copy ? "The copy was stopped. " : "The call was stopped. ");
    if (finding->origin == CG_ORIGIN_HOST && !finding->is_guess)
        cg_text_put(text, "The GPU is not at fault.\n");
}

void cg_word_message(struct cg_text *text, const struct cg_finding *finding, const char *call) {
#define X(name, kind, family) cg_word_##family,
    static cg_wording *const families[] = {CG_PROBLEMS(X)};
#undef X
    cg_wording *family = families[finding->problem];
    family(text, finding, call);
    if (finding->crash.signal && !finding->is_note)
        cg_text_format(text, "This was found as the process was ending with SIG%s.\n",
                       sigabbrev_np(finding->crash.signal));
    word_verdict(text, finding, family == cg_word_copy || family == cg_word_wrong_space);
}

static const char *advice_for(const struct cg_finding *finding) {
    switch (finding->problem) {
    case CG_GUARD_DAMAGED:
    case CG_FREED_BLOCK_DAMAGED:
        if (finding->origin == CG_ORIGIN_UNKNOWN)
            return "To tell host from device, run again with exact=1, or rebuild with "
                   "-fsanitize=address.";
        return "To stop at the store itself, rebuild with -fsanitize=address and keep cuguard.";
    case CG_FRAME_SMASHED:
        return "To stop at the store itself, rebuild with -fsanitize=address and keep cuguard.";
    case CG_RETURNED_TO_GARBAGE:
        return "Rebuild with -fstack-protector-strong to name the function, or with "
               "-fsanitize=address to stop at the store.";
    case CG_CRASH:
        if (finding->crash.has_garbled_stack)
            return "Rebuild with -fstack-protector-strong or -fsanitize=address to find a smashed "
                   "frame.";
        return "To check every load and store, rebuild with -fsanitize=address and keep cuguard.";
    case CG_STACK_EXHAUSTED:
        if (finding->stack.is_main_thread)
            return "Move large arrays to the heap or bound the recursion; `ulimit -s` raises the "
                   "limit.";
        return "Move large arrays to the heap, bound the recursion, or give the thread a larger "
               "stack.";
    case CG_SOURCE_CHANGED:
        return "To get the line of the store, run again with exact=1.";
    case CG_KERNEL_GIVEN_PAGEABLE:
        return "Give the kernel memory from cudaMalloc, cudaMallocManaged or cudaMallocHost.";
    case CG_COPY_PAST_ROOM:
        return "With debug information (-g), cuguard names the variable and knows its exact size.";
    case CG_COPY_IN_WRONG_SPACE:
        return "Check the direction and the order of the arguments: the destination comes first.";
    case CG_ACCESS_TO_DEVICE:
        return "Copy the data with cudaMemcpy, or allocate it with cudaMallocManaged.";
    case CG_FREE_WHILE_REGISTERED:
        return "Call cudaHostUnregister first.";
    case CG_FAILED_RESULT_USED:
        return "Check that call's result.";
    default:
        return NULL;
    }
}

void cg_word_advice(struct cg_text *text, const struct cg_finding *finding) {
    const char *name = finding->buffer.name;
    if (finding->is_address_of_pointer)
        cg_text_format(text, "'%s' is a pointer: did you pass &%s where %s was meant?\n", name,
                       name, name);
    const char *advice = advice_for(finding);
    if (advice)
        cg_text_format(text, "%s\n", advice);
    if (finding->origin == CG_ORIGIN_DEVICE)
        cg_phrase_device_advice(text, finding);
}
