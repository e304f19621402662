/* Another thread's frames can be read only while it waits in a system call, when the kernel tells
 * where it stands. */
#include "base/os.h"
#include "base/text.h"
#include "canary/bounds_parts.h"
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PASS_BITS = 10,
    LINE_BYTES = 256,
    PAUSE_US = 250,
    PAUSES_PER_COPY = 40,
    PAUSES_PER_PROCESS = 200
};

struct stance {
    char line[LINE_BYTES]; /* the call's number and arguments, then sp and pc; or "running" */
};

/* Fingerprints of spans that passed; the lowest bit is set where the bounds were known. */
static _Atomic uint64_t passes[1 << PASS_BITS];

static void read_stance(int thread_id, struct stance *stance) {
    char buffer[sizeof "/proc/self/task/2147483647/syscall"];
    struct cg_text path = cg_text_in(buffer, sizeof buffer);
    cg_text_format(&path, "/proc/self/task/%d/syscall", thread_id);
    *stance = (struct stance){0};
    long file = syscall(SYS_openat, AT_FDCWD, buffer, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    syscall(SYS_read, file, stance->line, sizeof stance->line - 1);
    syscall(SYS_close, file);
}

static bool is_in_system_call(const struct stance *stance) {
    return stance->line[0] >= '0' && stance->line[0] <= '9';
}

/* A thread that has just started a worker is usually about to wait for it. */
static void await_stance(int thread_id, struct stance *stance) {
    static _Atomic unsigned pauses;
    read_stance(thread_id, stance);
    for (int i = 0; i < PAUSES_PER_COPY && stance->line[0] && !is_in_system_call(stance) &&
                    pauses < PAUSES_PER_PROCESS;
         i++, pauses++) {
        cg_sleep_us(PAUSE_US);
        read_stance(thread_id, stance);
    }
}

static enum cg_bounds_verdict judge_at(const struct stance *stance, const struct cg_thread *thread,
                                       const struct cg_span *span, struct cg_bounds *bounds) {
    const char *pc = strrchr(stance->line, ' ');
    const char *sp = pc ? memrchr(stance->line, ' ', pc - stance->line) : NULL;
    if (!sp || !is_in_system_call(stance))
        return CG_BOUNDS_UNKNOWN;
    struct cg_cursor frame;
    const struct cg_caller *joining = thread->joining;
    if (joining && (uintptr_t)joining > strtoul(sp, NULL, 16))
        cg_unwind_from_caller(&frame, joining);
    else
        cg_unwind_from_pc(&frame, strtoul(pc, NULL, 16), strtoul(sp, NULL, 16));
    return cg_stack_judge(&frame, thread, span, bounds);
}

static bool still_stands(const struct stance *stance, int thread_id) {
    struct stance now;
    read_stance(thread_id, &now);
    return strcmp(now.line, stance->line) == 0;
}

static enum cg_bounds_verdict judge_afresh(const struct cg_thread *thread,
                                           const struct cg_span *span, struct cg_bounds *bounds) {
    int id = thread->id;
    struct stance stance;
    await_stance(id, &stance);
    enum cg_bounds_verdict verdict = judge_at(&stance, thread, span, bounds);
    if (verdict <= CG_BOUNDS_UNKNOWN)
        return verdict;
    /* The thread may have moved, and even come back, while its frames were being read. */
    struct cg_bounds again = *bounds;
    bool is_stable = still_stands(&stance, id) &&
                     judge_at(&stance, thread, span, &again) == verdict &&
                     again.block.start == bounds->block.start &&
                     again.block.size == bounds->block.size && still_stands(&stance, id);
    return is_stable ? verdict : CG_BOUNDS_UNKNOWN;
}

enum cg_bounds_verdict cg_other_stack_judge(const struct cg_thread *thread,
                                            const struct cg_span *span, struct cg_bounds *bounds) {
    uint64_t print = cg_hash_bits(cg_hash_bits(span->start, 63) + span->bytes, 63);
    print = cg_hash_bits(print + thread->number, 63);
    _Atomic uint64_t *place = &passes[cg_hash_bits(print, PASS_BITS)];
    uint64_t known = *place;
    if (known >> 1 == print)
        return known & 1 ? CG_BOUNDS_FIT : CG_BOUNDS_UNKNOWN;
    enum cg_bounds_verdict verdict = judge_afresh(thread, span, bounds);
    if (verdict == CG_BOUNDS_FIT || verdict == CG_BOUNDS_UNKNOWN)
        *place = print << 1 | (verdict == CG_BOUNDS_FIT);
    return verdict;
}
