#include "check/access/arguments.h"

#include "asan/asan.h"
#include "check/access/transfer.h"
#include "model/owner.h"
#include "os/thread.h"
#include "unwind/unwind.h"

static bool overlap(uintptr_t one, size_t one_bytes, uintptr_t other, size_t other_bytes) {
    return one - other < other_bytes || other - one < one_bytes;
}

/* A stub of nvcc's calls the runtime with a local list of separate, aligned, live locals. Telling
 * that takes no debug information. */
static bool may_be_stubs(const struct cg_call *call, void *const *list, const uint16_t *sizes,
                         size_t count) {
    const size_t word = sizeof *list;
    struct cg_cursor frame;
    cg_unwind_from_caller(&frame, &call->caller);
    if (!cg_is_on_own_stack((uintptr_t)list) || (uintptr_t)list < frame.sp ||
        cg_frame_holds(&frame, (uintptr_t)list))
        return false;
    while (!cg_frame_holds(&frame, (uintptr_t)list))
        if (!cg_unwind_step(&frame))
            return true;
    for (size_t i = 0; i < count; i++) {
        uintptr_t entry = (uintptr_t)list[i];
        if (sizes[i] == 1)
            continue; /* an empty struct may lie anywhere */
        if (entry < frame.sp || !cg_is_on_own_stack(entry) || (sizes[i] == word && entry % word) ||
            overlap(entry, sizes[i], (uintptr_t)list, count * word))
            return false;
        for (size_t j = 0; j < i; j++)
            if (sizes[j] > 1 && overlap(entry, sizes[i], (uintptr_t)list[j], sizes[j]))
                return false;
    }
    return true;
}

/* ASan moves a stub's locals off the stack, and knows their bounds. */
static bool admit(const struct cg_call *call, const void *start, size_t bytes) {
    return (cg_asan_is_present() && cg_asan_allows((uintptr_t)start, bytes)) ||
           cg_transfer_admit_argument(call, start, bytes, false);
}

bool cg_arguments_admit_list(const struct cg_call *call, void *const *list, const uint16_t *sizes,
                             size_t count) {
    if (!count || !cg_call_site_is_users(call->site) ||
        (!cg_asan_is_present() && may_be_stubs(call, list, sizes, count)))
        return true;
    if (!admit(call, list, count * sizeof *list))
        return false;
    for (size_t i = 0; i < count; i++)
        if (sizes[i] > 1 && !admit(call, list[i], sizes[i]))
            return false;
    return true;
}
