#include "report/wording/wording.h"

#include "base/options.h"
#include "os/libc_words.h"
#include "report/prospect.h"
#include "report/stack.h"
#include "report/wording/phrases.h"
#include <string.h>

static void word_verdict(struct cg_text *text, const struct cg_finding *finding,
                         cg_wording *family) {
    if (finding->strength == CG_SUSPECTED && !cg_is_note(finding))
        cg_text_put(text, "This is a suspicion, which counts because strict is set.\n");
    if (finding->strength != CG_PROVEN)
        return;
    bool is_transfer = family == cg_word_copy || family == cg_word_wrong_space;
    /* Nobody blames the GPU for a leak or a refused call. */
    bool clears_gpu = finding->origin == CG_ORIGIN_HOST && !finding->is_guess &&
                      family != cg_word_leak && family != cg_word_failure;
    if (finding->has_spilled)
        cg_text_put(text, "A message came that did not fit, and its excess was discarded. ");
    else if (finding->stopped)
        cg_text_format(text, "The %s was stopped.%c",
                       is_transfer ? cg_phrase_transfer(finding) : "call", clears_gpu ? ' ' : '\n');
    if (clears_gpu)
        cg_text_put(text, "The GPU is not at fault.\n");
}

static cg_wording *family_of(const struct cg_finding *finding) {
#define X(name, kind, family) cg_word_##family,
    static cg_wording *const families[] = {CG_PROBLEMS(X)};
#undef X
    return families[finding->problem];
}

void cg_word_message(struct cg_text *text, const struct cg_finding *finding, const char *call) {
    cg_wording *family = family_of(finding);
    family(text, finding, call);
    if (finding->crash.signal && finding->problem != CG_CRASH)
        cg_text_format(text, "This was found as the process was ending with SIG%s.\n",
                       cg_signal_abbreviation(finding->crash.signal));
    word_verdict(text, finding, family);
}

#define AT_THE_STORE                                                                               \
    "To stop at the store itself, rebuild with -fsanitize=address and keep cuguard."

static const char *const usual_advice[CG_PROBLEM_COUNT] = {
    [CG_FRAME_SMASHED] =
        ("The bad store came earlier, in this function or in one that it called.\n" AT_THE_STORE),
    [CG_RETURNED_TO_GARBAGE] =
        ("Rebuild with -fstack-protector-strong to name the function, or with "
         "-fsanitize=address to stop at the store."),
    [CG_CRASH] = "To check every load and store, rebuild with -fsanitize=address and keep cuguard.",
    [CG_STACK_EXHAUSTED] =
        "Move large arrays to the heap, bound the recursion, or give the thread a larger stack.",
    [CG_KERNEL_GIVEN_PAGEABLE] =
        "Give the kernel memory from cudaMalloc, cudaMallocManaged or cudaMallocHost.",
    [CG_COPY_IN_WRONG_SPACE] =
        "Check the direction and the order of the arguments: the destination comes first.",
    [CG_ACCESS_TO_DEVICE] = "Copy the data with cudaMemcpy, or allocate it with cudaMallocManaged.",
    [CG_STREAM_RACE] =
        ("Call cudaEventRecord after the other work, in its stream, and "
         "cudaStreamWaitEvent before this call, in this one.\nOr put both in one stream."),
    [CG_MESSAGE_TOO_EARLY] =
        ("MPI does not wait for a stream. Call cudaStreamSynchronize first, or "
         "wait for an event recorded\nafter that work."),
    [CG_MESSAGE_BUFFER_USED] = "Complete the request first, with MPI_Wait or MPI_Test.",
    [CG_BRANCH_RACE] = "Add an edge between the two nodes; in a capture, wait for an event.",
    [CG_HANDLE_DESTROYED] = "Destroy it once, after its last use. Was its owner copied?",
    [CG_HANDLE_OF_OTHER_DEVICE] = "Call cudaSetDevice first; each new thread starts on device 0.",
    [CG_FREE_WHILE_REGISTERED] = "Call cudaHostUnregister first.",
};

static bool is_temporary(const struct cg_finding *finding, const struct cg_frame *release) {
    const struct cg_frame *birth = cg_stack_of(finding->buffer.allocated, NULL).frames[0];
    return finding->racers[0].deed == CG_FREES && birth->file && release->file &&
           birth->line == release->line && strcmp(birth->file, release->file) == 0;
}

static const char *advice_for(const struct cg_finding *finding, const struct cg_frame *frame) {
    enum cg_problem problem = finding->problem;
    if (problem == CG_CRASH && finding->crash.has_garbled_stack)
        return "Rebuild with -fstack-protector-strong or -fsanitize=address to find a smashed "
               "frame.";
    if (problem == CG_STACK_EXHAUSTED && finding->stack.is_main_thread)
        return "Move large arrays to the heap or bound the recursion; `ulimit -s` raises the "
               "limit.";
    if (problem == CG_MESSAGE_BUFFER_USED && is_temporary(finding, frame))
        return "The buffer is a temporary of that very line, as for a Fortran section that is not\n"
               "contiguous. Pass a contiguous array, or describe the section by a datatype.";
    if (finding->is_recycled)
        return "The other work's tensor was freed, and its pool reused the bytes. Keep it alive "
               "until\nthat work is done, or in PyTorch call its record_stream.";
    if (problem == CG_SOURCE_CHANGED && !cg_options.exact)
        return "To get the line of the store, " CG_WITH_EXACT ".";
    if (problem == CG_COPY_PAST_ROOM && !frame->file && !cg_frame_is_system(frame))
        return "With debug information (-g), cuguard names the variable and knows its exact size.";
    return usual_advice[problem];
}

static void advise_on_damage(struct cg_text *text, const struct cg_finding *finding) {
    if (finding->origin == CG_ORIGIN_UNKNOWN && !cg_options.exact)
        cg_text_put(text, "To tell host from device, " CG_WITH_EXACT ".\n");
    const char *site;
    enum cg_prospect prospect = cg_prospect_of(finding, &site);
    if (prospect == CG_PROSPECT_NONE) {
        cg_text_put(text, AT_THE_STORE "\n");
    } else if (prospect == CG_PROSPECT_MISSED) {
        cg_text_put(text, "pinpoint_site names this block, and no trap fired: a kernel, DMA or a "
                          "system call wrote it,\nunless no trap could be set on it.\n");
    } else if (prospect == CG_PROSPECT_GOOD) {
        cg_text_put(text,
                    "To stop at the store itself, use `cuguard --pinpoint -- ...`, which runs "
                    "the program twice,\nor add ");
        cg_options_put_pair(text, "pinpoint_site", site);
        cg_text_put(text, " to " CG_OPTIONS_VARIABLE " for the next run.\n");
    }
}

void cg_word_advice(struct cg_text *text, const struct cg_finding *finding) {
    const char *name = finding->buffer.name;
    if (finding->is_address_of_pointer)
        cg_text_format(text, "'%s' is a pointer: did you pass &%s where %s was meant?\n", name,
                       name, name);
    const struct cg_stack stack = cg_stack_of(finding->at, finding->entry);
    if (finding->problem == CG_FAILED_RESULT_USED)
        cg_text_format(text, "Check what %s returns before using its pointer.\n", stack.call);
    if (family_of(finding) == cg_word_race)
        cg_text_put(text,
                    "Wait first for the copy's stream, or for an event recorded after the copy.\n");
    if (finding->problem == CG_GUARD_DAMAGED || finding->problem == CG_FREED_BLOCK_DAMAGED)
        advise_on_damage(text, finding);
    const char *advice = advice_for(finding, stack.frames[0]);
    if (advice)
        cg_text_format(text, "%s\n", advice);
    if (finding->origin == CG_ORIGIN_DEVICE)
        cg_phrase_device_advice(text, finding);
}
