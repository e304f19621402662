#include "model/roots.h"

#include "asan/asan.h"
#include "asan/fake_stack.h"
#include "base/lock.h"
#include "model/owner.h"
#include "os/mapping.h"
#include "os/module.h"
#include "os/tasks.h"
#include "os/thread.h"
#include <link.h>
#include <pthread.h>
#include <unistd.h>

enum {
    MAX_RANGES = 16384,
    MAX_STRANGERS = 4096,
    THREAD_DESCRIPTOR_BYTES = 2304 /* glibc's, with the values of pthread_setspecific */
};

struct range {
    uintptr_t start, end;
};

struct walk {
    uintptr_t frame;
    cg_root_visitor *visit;
    size_t stranger_count;
};

/* The descriptors of threads that ASan or libc started behind cuguard's back. */
static uintptr_t strangers[MAX_STRANGERS];

static struct cg_lock lock;
static struct range ranges[MAX_RANGES];
static size_t range_count;
static atomic_bool is_incomplete;
static uintptr_t first_break;

/* A signal handler may map memory while its own thread is changing the list. */
static bool lock_ranges(void) {
    if (cg_lock_is_own(&lock))
        is_incomplete = true;
    if (is_incomplete)
        return false;
    cg_lock(&lock);
    return true;
}

static void add_locked(struct range range) {
    if (range_count && ranges[range_count - 1].start == range.end)
        ranges[range_count - 1].start = range.start;
    else if (range_count < MAX_RANGES)
        ranges[range_count++] = range;
    else
        is_incomplete = true;
}

void cg_roots_add(uintptr_t start, size_t bytes) {
    if (!lock_ranges())
        return;
    add_locked((struct range){start, start + bytes});
    cg_unlock(&lock);
}

bool cg_roots_remove(uintptr_t start, size_t bytes) {
    if (!lock_ranges())
        return true;
    uintptr_t end = start + bytes;
    bool was_root = false;
    for (size_t i = range_count; i-- > 0;) {
        const struct range old = ranges[i];
        if (old.end <= start || old.start >= end)
            continue;
        was_root = true;
        ranges[i] = ranges[--range_count];
        if (old.start < start)
            add_locked((struct range){old.start, start});
        if (old.end > end)
            add_locked((struct range){end, old.end});
        if (old.start <= start && old.end >= end)
            break;
    }
    cg_unlock(&lock);
    return was_root;
}

/* Other threads have their static TLS at the top of their stacks. */
static int add_tls(struct dl_phdr_info *module, size_t size, void *unused) {
    (void)size;
    (void)unused;
    for (size_t i = 0; module->dlpi_tls_data && i < module->dlpi_phnum; i++) {
        if (module->dlpi_phdr[i].p_type != PT_TLS)
            continue;
        cg_roots_add((uintptr_t)module->dlpi_tls_data, module->dlpi_phdr[i].p_memsz);
        cg_fake_stack_note_tls(module->dlpi_addr + module->dlpi_phdr[i].p_vaddr,
                               (uintptr_t)module->dlpi_tls_data, module->dlpi_phdr[i].p_memsz);
    }
    return 0;
}

void cg_roots_start(void) {
    first_break = (uintptr_t)sbrk(0);
    dl_iterate_phdr(add_tls, NULL);
    cg_roots_add((uintptr_t)pthread_self(), THREAD_DESCRIPTOR_BYTES);
}

static void visit_overlap(const struct cg_mapping *mapping, uintptr_t start, uintptr_t end,
                          enum cg_root_kind kind, cg_root_visitor *visit) {
    start = cg_max(start, mapping->start);
    end = cg_min(end, mapping->end);
    if (start < end)
        visit(start, end, kind);
}

static bool visit_mapping(const struct cg_mapping *mapping, void *argument) {
    struct walk *walk = argument;
    cg_root_visitor *visit = walk->visit;
    if (!mapping->is_readable)
        return true;
    struct cg_module module;
    if (mapping->is_writable && cg_module_of(mapping->start, &module) &&
        (uintptr_t)&lock - module.start >= module.end - module.start)
        visit_overlap(mapping, module.start, module.end,
                      cg_code_is_drivers(mapping->start) ? CG_ROOT_DRIVER : CG_ROOT_PROGRAM, visit);
    visit_overlap(mapping, first_break, (uintptr_t)sbrk(0), CG_ROOT_PROGRAM, visit);
    /* Unlocked, so that no mmap waits for a scan: a torn range only makes one scan inexact. */
    for (size_t i = 0; i < range_count; i++)
        visit_overlap(mapping, ranges[i].start, ranges[i].end, CG_ROOT_PROGRAM, visit);

    for (const struct cg_thread *thread = cg_threads(); thread; thread = thread->next) {
        uintptr_t low = thread->stack_low;
        if (thread == cg_this_thread && walk->frame >= low &&
            (walk->frame < thread->stack_high || walk->frame == UINTPTR_MAX))
            low = walk->frame;
        if (thread->state == CG_THREAD_RUNNING)
            visit_overlap(mapping, low, thread->stack_high, CG_ROOT_STACK, visit);
    }
    for (size_t i = 0; i < walk->stranger_count; i++)
        if (strangers[i] >= mapping->start && strangers[i] < mapping->end)
            visit_overlap(mapping, 0, strangers[i] + THREAD_DESCRIPTOR_BYTES, CG_ROOT_STACK, visit);
    return true;
}

static bool visit_task(int id, uintptr_t descriptor, void *argument) {
    struct walk *walk = argument;
    struct range fake;
    if (!cg_fake_stack_of(descriptor, &fake.start, &fake.end))
        return false;
    walk->visit(fake.start, fake.end, CG_ROOT_FAKE_STACK);
    if (id == getpid() || cg_thread_owning(descriptor))
        return true;
    if (walk->stranger_count == MAX_STRANGERS)
        return false;
    strangers[walk->stranger_count++] = descriptor;
    return true;
}

bool cg_roots_each(uintptr_t frame, cg_root_visitor *visit) {
    struct walk walk = {frame, visit, 0};
    /* Without ASan, cuguard starts nearly all threads itself, and can do without the list. */
    return !is_incomplete && (cg_tasks_each(visit_task, &walk) || !cg_asan_is_present()) &&
           cg_mappings_each(visit_mapping, &walk);
}
