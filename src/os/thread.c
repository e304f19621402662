#include "os/thread.h"

#include "base/arena.h"
#include "os/os.h"
#include <pthread.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

CG_THREAD_LOCAL struct cg_thread *cg_this_thread;

static struct cg_thread *_Atomic records;
static _Atomic unsigned next_number, record_count, exiting_count;
static pthread_key_t exit_key;
static pthread_once_t exit_key_once = PTHREAD_ONCE_INIT;
static bool has_exit_key;

/* Later destructors, and libc itself, still call free: the record stays the thread's until the
 * kernel says that the thread is gone. */
static void on_thread_exit(void *record) {
    atomic_store(&((struct cg_thread *)record)->state, CG_THREAD_EXITING);
    exiting_count++;
}

static void make_exit_key(void) {
    has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
}

bool cg_thread_is_gone(int id) {
    return syscall(SYS_tgkill, getpid(), id, 0) != 0 && errno == ESRCH;
}

/* Of rival threads, the one that puts its id there has the record. */
static bool claim(struct cg_thread *record) {
    int id = record->id;
    return record->state == CG_THREAD_EXITING && cg_thread_is_gone(id) &&
           atomic_compare_exchange_strong(&record->id, &id, cg_thread_id());
}

/* A thread often inherits the blocks of its creator's previous one. With that one's record it gets
 * its chunks too, and shares no cache line with another line of threads. */
static struct cg_thread *take_record(const struct cg_thread *creator) {
    enum {
        KEPT_FOR_CREATORS = 16
    };
    for (struct cg_thread *record = cg_threads(); record && exiting_count; record = record->next) {
        if ((record->creator == creator || exiting_count > KEPT_FOR_CREATORS) && claim(record)) {
            exiting_count--;
            return record;
        }
    }
    struct cg_thread *record = cg_arena_alloc(cg_align_up(sizeof *record, 64));
    if (!record)
        return NULL;
    record->index = record_count++;
    record->next = cg_threads();
    while (!atomic_compare_exchange_weak(&records, &record->next, record)) {
    }
    return record;
}

struct cg_thread *cg_thread_attach(const struct cg_thread *creator) {
    CG_KEEP_ERRNO;
    struct cg_thread *self = take_record(creator);
    if (self) {
        self->creator = creator;
        self->stack_low = self->stack_high = 0;
        self->id = cg_thread_id();
        self->state = CG_THREAD_RUNNING;
        self->number = atomic_fetch_add(&next_number, 1);
        cg_this_thread = self; /* first, since pthread_setspecific may call calloc */
        pthread_once(&exit_key_once, make_exit_key);
        if (has_exit_key)
            pthread_setspecific(exit_key, self);
    }
    return self;
}

void *cg_thread_make_storage(enum cg_thread_slot slot, size_t bytes) {
    struct cg_thread *self = cg_thread_self();
    if (!self)
        return NULL;
    if (!self->storage[slot])
        self->storage[slot] = cg_arena_alloc(cg_align_up(bytes, 64));
    return self->storage[slot];
}

/* pthread_getattr_np would read all of /proc/self/maps at every start. */
static bool learn_initial_stack(struct cg_thread *self) {
    const size_t largest_trusted = 120 * CG_MIB; /* the kernel keeps this free of mappings */
    uintptr_t top = cg_align_up(getauxval(AT_EXECFN) + 1, cg_page_size());
    struct rlimit limit;
    if (getrlimit(RLIMIT_STACK, &limit) != 0)
        return false;
    size_t size = limit.rlim_cur == RLIM_INFINITY ? 8 * largest_trusted
                                                  : cg_max(limit.rlim_cur, largest_trusted);
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (size > top || here >= top || top - here > size)
        return false;
    if (top - getauxval(AT_PHDR) < size)
        return false; /* an emulator may put the program there */
    self->stack_low = top - size;
    self->stack_high = top;
    return true;
}

void cg_thread_learn_stack(void) {
    struct cg_thread *self = cg_thread_self();
    if (!self || self->stack_high)
        return;
    CG_KEEP_ERRNO;
    pthread_attr_t attributes;
    if (!(self->id == getpid() && learn_initial_stack(self)) &&
        pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *low = NULL;
        size_t size = 0;
        pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_destroy(&attributes);
        self->stack_low = (uintptr_t)low;
        self->stack_high = (uintptr_t)low + size;
    }
}

struct cg_thread *cg_threads(void) {
    return atomic_load(&records);
}

struct cg_thread *cg_thread_owning(uintptr_t address) {
    struct cg_thread *self = cg_this_thread;
    if (self && address >= self->stack_low && address < self->stack_high)
        return self;
    for (struct cg_thread *thread = cg_threads(); thread; thread = thread->next)
        if (thread->state == CG_THREAD_RUNNING && address >= thread->stack_low &&
            address < thread->stack_high)
            return thread;
    return NULL;
}

void cg_threads_after_fork(void) {
    /* The other threads stopped at any instruction, so their storage must never be used again. */
    struct cg_thread *self = cg_this_thread;
    if (self) {
        self->id = cg_thread_id();
        self->next = NULL;
    }
    atomic_store(&records, self);
    exiting_count = 0;
}

size_t cg_thread_stack_bytes(const struct cg_thread *self) {
    struct rlimit limit;
    bool is_initial = self->id == getpid() && getrlimit(RLIMIT_STACK, &limit) == 0;
    return cg_min(self->stack_high - self->stack_low, is_initial ? limit.rlim_cur : SIZE_MAX);
}
