/* Leaks, pools that only look like leaks, and runs that use memory up. */
#include "common.h"

#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* NOLINTBEGIN(clang-analyzer-unix.Malloc) */

enum {
    STEPS = 300,
    FEW = 10,
    THREADS = 3,
    UNUSED_ENTRIES = 10000
};

static void *device_block(size_t bytes) {
    void *block = NULL;
    OK(cudaMalloc(&block, bytes));
    return block;
}

SCENARIO(heap) {
    for (int i = 0; i < STEPS; i++) {
        void *block = malloc(BYTES); // @here
        OK(cudaMemcpy(block, device_scratch(), BYTES, DOWN));
        if (fixed)
            free(block);
    }
}

/* The heap as a whole neither grows nor shrinks, and the leak's site is made between the inputs'.
 */
SCENARIO(heap_while_input_drains) {
    static void *volatile inputs[STEPS][2];
    for (int i = 0; i < STEPS; i++)
        inputs[i][0] = malloc(BYTES);
    for (volatile int i = 0; i < STEPS; i++) {
        for (volatile int half = 0; half < 2; half++) {
            void *volatile block = malloc(BYTES); // @here
            if (fixed)
                free(block);
        }
        for (int later = 1; !i && later < STEPS; later++)
            inputs[later][1] = malloc(BYTES);
        for (int half = 0; half < 2; half++) {
            free(inputs[i][half]);
            inputs[i][half] = NULL;
        }
        OK(cudaDeviceSynchronize());
    }
}

SCENARIO(pinned) {
    for (int i = 0; i < STEPS; i++) {
        void *block = NULL;
        OK(cudaMallocHost(&block, BYTES)); // @here
        if (fixed)
            OK(cudaFreeHost(block));
    }
}

SCENARIO(managed) {
    for (int i = 0; i < STEPS; i++) {
        void *block = NULL;
        OK(cudaMallocManaged(&block, BYTES, cudaMemAttachGlobal)); // @here
        if (fixed)
            OK(cudaFree(block));
    }
}

SCENARIO(device_then_reset) {
    for (int i = 0; i < STEPS; i++) {
        void *block = NULL;
        OK(cudaMalloc(&block, BYTES)); // @here
        if (fixed)
            OK(cudaFree(block));
    }
    OK(cudaDeviceReset());
}

static void *lose_blocks(void *unused) {
    for (int i = 0; i < STEPS; i++) {
        void *block = device_block(BYTES);
        if (fixed)
            OK(cudaFree(block));
    }
    return unused;
}

SCENARIO(in_threads) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        OK(pthread_create(&threads[i], NULL, lose_blocks, NULL));
    for (int i = 0; i < THREADS; i++)
        OK(pthread_join(threads[i], NULL));
}

SCENARIO(uploaded_to_one_place) {
    for (int i = 0; i < STEPS; i++) {
        void *block = NULL;
        OK(cudaMalloc(&block, BYTES)); // @here
        OK(cudaMemcpy(device_scratch(), &block, sizeof block, UP));
        if (fixed)
            OK(cudaFree(block));
    }
}

SCENARIO(one_block) {
    void *block = NULL;
    OK(cudaMalloc(&block, BYTES)); // @here
    if (fixed)
        OK(cudaFree(block));
}

static void lose_few_blocks(bool waits) {
    for (int i = 0; i < FEW; i++) {
        void *block = device_block(BYTES);
        if (waits)
            OK(cudaDeviceSynchronize());
        if (fixed)
            OK(cudaFree(block));
    }
}

SCENARIO(few_without_a_wait) {
    lose_few_blocks(false);
}

SCENARIO(few_that_queued_work_fills) {
    for (int i = 0; i < FEW; i++) {
        void *block = device_block(BYTES);
        OK(cudaMemsetAsync(block, i + 1, BYTES, 0));
        if (fixed)
            OK(cudaFree(block));
    }
    OK(cudaDeviceSynchronize());
}

SCENARIO(few_late_in_the_run) {
    for (int i = 0; i < 20000; i++)
        OK(cudaDeviceSynchronize());
    lose_few_blocks(true);
}

SCENARIO(few_beside_a_large_heap) {
    static void *volatile records[100000];
    static void *volatile data;
    for (size_t i = 0; i < sizeof records / sizeof *records; i++)
        records[i] = malloc(48);
    data = memset(malloc(64 << 20), 1, 64 << 20);
    lose_few_blocks(true);
    REQUIRE(data);
}

SCENARIO(few_beside_a_reserved_mapping) {
    REQUIRE(mmap(NULL, (size_t)1 << 30, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED);
    lose_few_blocks(true);
}

SCENARIO(few_staging_blocks) {
    for (int i = 0; i < FEW; i++) {
        void *block = calloc(1, BYTES);
        OK(cudaMemcpy(device_scratch(), block, BYTES, UP));
        if (fixed)
            free(block);
    }
}

SCENARIO(small_records) {
    for (int i = 0; i < 2 * FEW; i++)
        OK(cudaMemcpy(calloc(1, BYTES / 4), device_scratch(), 1, DOWN));
}

/* Pools whose pointers no scan can recognise. */
static uintptr_t disguised[STEPS];

static void *undisguised(int step) {
    return (void *)~disguised[step];
}

static void fill_disguised(void *(*allocate)(size_t bytes)) {
    for (int i = 0; i < STEPS; i++) {
        disguised[i] = ~(uintptr_t)allocate(BYTES);
        OK(cudaDeviceSynchronize());
    }
}

static void read_back(const void *block) {
    char byte = 0;
    OK(cudaMemcpy(&byte, block, 1, DOWN));
}

SCENARIO(hidden_pool_that_is_copied) {
    fill_disguised(device_block);
    for (int i = 0; i < STEPS; i++)
        read_back(undisguised(i));
}

SCENARIO(hidden_pool_that_is_half_released) {
    fill_disguised(device_block);
    for (int i = 0; i < STEPS; i += 2)
        OK(cudaFree(undisguised(i)));
}

SCENARIO(hidden_pool_that_the_host_writes) {
    fill_disguised(malloc);
    for (int i = 0; i < STEPS; i++)
        memset(undisguised(i), 1, BYTES);
}

static void free_disguised(void) {
    for (int i = 0; i < STEPS; i++)
        free(undisguised(i));
}

/* The handler is older than the runtime's, and so runs after it. */
SCENARIO(hidden_pool_that_is_freed_at_exit) {
    OK(atexit(free_disguised));
    fill_disguised(malloc);
}

static void release_disguised(void) {
    for (int i = 0; i < STEPS && !fixed; i++)
        (void)cudaFree(undisguised(i)); /* the runtime has shut down */
}

SCENARIO(disguised_and_released_after_the_runtime) {
    OK(atexit(release_disguised));
    fill_disguised(device_block);
}

static void *managed_block(size_t bytes) {
    void *block = NULL;
    OK(cudaMallocManaged(&block, bytes, cudaMemAttachGlobal));
    return block;
}

SCENARIO(hidden_pool_of_managed_blocks_that_the_host_writes) {
    fill_disguised(managed_block);
    for (int i = 0; i < STEPS; i++)
        ++*(char *)undisguised(i);
}

static void *long_block(size_t bytes) {
    return calloc(8, bytes);
}

SCENARIO(hidden_pool_whose_ends_the_host_writes) {
    fill_disguised(long_block);
    for (int i = 0; i < STEPS; i++)
        ((char *)undisguised(i))[8 * BYTES - 1] = 1;
}

SCENARIO(hidden_pool_in_textures) {
    static CUtexObject textures[STEPS];
    device_scratch();
    __typeof__(&cuTexObjectCreate) create =
        dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuTexObjectCreate");
    for (int i = 0; i < STEPS; i++) {
        CUDA_RESOURCE_DESC resource = {CU_RESOURCE_TYPE_LINEAR,
                                       {.linear = {0, CU_AD_FORMAT_FLOAT, 1, BYTES}}};
        resource.res.linear.devPtr = (uintptr_t)device_block(BYTES);
        OK(create(&textures[i], &resource, &(CUDA_TEXTURE_DESC){0}, NULL));
    }
    static void *volatile scanned[FEW];
    for (int i = 0; i < FEW; i++)
        scanned[i] = device_block(BYTES);
    REQUIRE(scanned[0]);
}

struct client {
    void *device;
    char name[56];
};

SCENARIO(hidden_pool_in_the_kernel) {
    int poll = epoll_create1(0);
    for (int i = 0; i < STEPS; i++) {
        struct client *client = calloc(1, sizeof *client);
        client->device = device_block(BYTES);
        struct epoll_event event = {EPOLLIN | EPOLLONESHOT, {.ptr = client}};
        OK(epoll_ctl(poll, EPOLL_CTL_ADD, eventfd(1, 0), &event));
        OK(cudaDeviceSynchronize());
    }
    for (struct epoll_event event; epoll_wait(poll, &event, 1, 0) == 1;)
        read_back(((struct client *)event.data.ptr)->device);
}

SCENARIO(hidden_pool_in_graphs) {
    static cudaGraphExec_t graphs[FEW];
    cudaStream_t stream = NULL;
    OK(cudaStreamCreate(&stream));
    for (int i = 0; i < FEW; i++) {
        void *blocks[FEW];
        for (int j = 0; j < FEW; j++)
            blocks[j] = device_block(BYTES);
        cudaGraph_t graph = NULL;
        OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        for (int j = 0; j < FEW; j++)
            OK(cudaMemsetAsync(blocks[j], 0, BYTES, stream));
        OK(cudaStreamEndCapture(stream, &graph));
        OK(cudaGraphInstantiate(&graphs[i], graph, 0));
        OK(cudaGraphDestroy(graph));
    }
}

static void *volatile workspace;

static void release_workspace(void) {
    (void)cudaFree(workspace); /* the runtime has shut down */
}

SCENARIO(released_after_the_runtime) {
    OK(atexit(release_workspace));
    workspace = device_block(BYTES);
}

static void fill_pool(void *volatile *pool) {
    for (int i = 0; i < STEPS; i++)
        pool[i] = device_block(BYTES);
}

SCENARIO(pool_in_locals) {
    void *pool[STEPS];
    fill_pool(pool);
}

SCENARIO(pool_in_freed_table) {
    void **pool = calloc(STEPS, sizeof *pool);
    fill_pool(pool);
    free(pool);
}

SCENARIO(pool_in_tls) {
    static _Thread_local void *pool[STEPS];
    fill_pool(pool);
}

SCENARIO(pool_in_mapping) {
    fill_pool(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

SCENARIO(pool_in_pinned) {
    static void *pool;
    OK(cudaMallocHost(&pool, PAGE));
    fill_pool(pool);
}

SCENARIO(pool_in_managed) {
    static void *pool;
    OK(cudaMallocManaged(&pool, PAGE, cudaMemAttachGlobal));
    fill_pool(pool);
}

SCENARIO(pool_on_device) {
    static void **volatile pool;
    pool = device_block(PAGE);
    for (int i = 0; i < STEPS; i++) {
        void *block = device_block(BYTES);
        OK(cudaMemcpy(pool + i, &block, sizeof block, UP));
    }
}

SCENARIO(pool_in_sparse_device_table) {
    static char *volatile table;
    table = device_block((size_t)STEPS * PAGE);
    for (size_t i = 0; i < STEPS; i++) {
        void *block = device_block(BYTES);
        OK(cudaMemcpy(table + i * PAGE + PAGE / 2, &block, sizeof block, UP));
    }
}

SCENARIO(pool_deep_in_a_large_block) {
    static char *volatile arena;
    arena = calloc(1, 8 << 20);
    fill_pool((void **)(arena + (7 << 20)));
    free(arena);
}

SCENARIO(pool_in_managed_list) {
    static struct node {
        double values[100];
        struct node *next;
    } *volatile list;
    for (int i = 0; i < STEPS; i++) {
        struct node *node = NULL;
        OK(cudaMallocManaged((void **)&node, sizeof *node, cudaMemAttachGlobal));
        node->next = list;
        list = node;
    }
}

static pthread_barrier_t turn;
static void *volatile *_Atomic lent_pool;

static void *lend_pool(void *unused) {
    void *pool[STEPS];
    lent_pool = pool;
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    lent_pool = NULL;
    return unused;
}

static void fill_lent_pool(void) {
    pthread_barrier_wait(&turn);
    void *volatile *pool = atomic_exchange(&lent_pool, NULL);
    fill_pool(pool);
    pthread_barrier_wait(&turn);
}

static void fill_locals_of_thread(size_t guard_bytes) {
    pthread_t thread;
    pthread_attr_t attributes;
    OK(pthread_attr_init(&attributes));
    OK(pthread_attr_setguardsize(&attributes, guard_bytes));
    OK(pthread_barrier_init(&turn, NULL, 2));
    OK(pthread_create(&thread, &attributes, lend_pool, NULL));
    fill_lent_pool();
    OK(pthread_join(thread, NULL));
    OK(pthread_attr_destroy(&attributes));
}

SCENARIO(pool_in_another_threads_locals) {
    fill_locals_of_thread(PAGE);
}

SCENARIO(pool_in_locals_above_a_wide_guard) {
    fill_locals_of_thread(1 << 20);
}

static void lend_pool_on_timer(union sigval unused) {
    lend_pool(unused.sival_ptr);
}

SCENARIO(pool_in_locals_of_a_thread_that_libc_starts) {
    timer_t timer = NULL;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = lend_pool_on_timer};
    OK(pthread_barrier_init(&turn, NULL, 2));
    OK(timer_create(CLOCK_MONOTONIC, &event, &timer));
    OK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL));
    fill_lent_pool();
}

/* A pool that another thread rearranges all the time, also while a scan reads it. */
static struct {
    pthread_mutex_t lock;
    atomic_bool is_full, has_moved;
    void (*rearrange)(void);
    void **table, **spare_table;
    struct link {
        struct link *next;
        void *block;
    } * first, *last;
} moving = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void *keep_rearranging(void *unused) {
    while (!moving.is_full) {
        OK(pthread_mutex_lock(&moving.lock));
        moving.rearrange();
        OK(pthread_mutex_unlock(&moving.lock));
        moving.has_moved = true;
    }
    return unused;
}

static void fill_moving_pool(void (*add)(int step, void *block), void (*rearrange)(void)) {
    pthread_t thread;
    moving.rearrange = rearrange;
    add(0, device_block(BYTES));
    OK(pthread_create(&thread, NULL, keep_rearranging, NULL));
    for (int i = 1; i < STEPS; i++) {
        while (!atomic_exchange(&moving.has_moved, false))
            usleep(1);
        void *block = device_block(BYTES);
        OK(pthread_mutex_lock(&moving.lock));
        add(i, block);
        OK(pthread_mutex_unlock(&moving.lock));
    }
    moving.is_full = true;
    OK(pthread_join(thread, NULL));
}

static void add_to_table(int step, void *block) {
    moving.table[step] = block;
}

static void use_table(void) {
    for (int i = 0; i < STEPS; i++)
        read_back(moving.table[i]);
}

static void copy_table(void) {
    void **old = moving.table;
    moving.table = memcpy(malloc(STEPS * sizeof *old), old, STEPS * sizeof *old);
    memset(old, 0, STEPS * sizeof *old);
    free(old);
}

SCENARIO(moving_pool_in_copied_table) {
    moving.table = calloc(STEPS, sizeof *moving.table);
    fill_moving_pool(add_to_table, copy_table);
    use_table();
    free(moving.table);
}

static void swap_tables(void) {
    void **old = moving.table;
    moving.table = memcpy(moving.spare_table, old, STEPS * sizeof *old);
    moving.spare_table = memset(old, 0, STEPS * sizeof *old);
}

SCENARIO(moving_pool_deep_in_swapped_tables) {
    void **one = calloc(UNUSED_ENTRIES + STEPS, sizeof *one);
    void **other = calloc(UNUSED_ENTRIES + STEPS, sizeof *other);
    moving.table = one + UNUSED_ENTRIES;
    moving.spare_table = other + UNUSED_ENTRIES;
    fill_moving_pool(add_to_table, swap_tables);
    use_table();
    free(one);
    free(other);
}

static void add_to_queue(int step, void *block) {
    struct link *link = malloc(sizeof *link);
    *link = (struct link){NULL, block};
    *(step ? &moving.last->next : &moving.first) = link;
    moving.last = link;
}

static void drop_first_link(void) {
    struct link *old = moving.first;
    moving.first = old->next;
    free(old);
}

static void use_and_drop_queue(void) {
    while (moving.first) {
        read_back(moving.first->block);
        drop_first_link();
    }
}

static void rotate_queue(void) {
    add_to_queue(1, moving.first->block);
    drop_first_link();
}

SCENARIO(moving_pool_in_turning_queue) {
    fill_moving_pool(add_to_queue, rotate_queue);
    use_and_drop_queue();
}

static void relink_queue(void) {
    struct link *link = moving.first;
    moving.last->next = link;
    moving.last = link;
    moving.first = link->next;
    link->next = NULL;
}

SCENARIO(moving_pool_in_relinked_queue) {
    fill_moving_pool(add_to_queue, relink_queue);
    use_and_drop_queue();
}

static void lose_block(int step, void *block) {
    if (!step)
        add_to_queue(step, block);
    else if (fixed)
        OK(cudaFree(block));
}

SCENARIO(beside_a_busy_heap) {
    fill_moving_pool(lose_block, rotate_queue);
}

static void *fill_pool_with_cancel_pending(void *pool) {
    device_scratch();
    OK(pthread_cancel(pthread_self()));
    fill_pool(pool);
    return NULL;
}

SCENARIO(cancelled_thread) {
    static void *pool[STEPS];
    pthread_t thread;
    OK(pthread_create(&thread, NULL, fill_pool_with_cancel_pending, pool));
    OK(pthread_join(thread, NULL));
    REQUIRE(pool[STEPS - 1]);
}

struct result {
    struct result *next, **list;
};

static void collect(void *argument) {
    struct result *result = argument;
    result->next = *result->list;
    *result->list = result;
}

SCENARIO(pool_passed_to_host_functions) {
    struct result *list = NULL;
    for (int i = 0; i < STEPS; i++) {
        struct result *result = NULL;
        OK(cudaMallocHost((void **)&result, sizeof *result));
        result->list = &list;
        OK(cudaLaunchHostFunc(0, collect, result));
    }
    OK(cudaDeviceSynchronize());
    REQUIRE(list);
}

SCENARIO(pool_of_odd_pointers) {
    static volatile struct __attribute__((packed)) {
        char flag;
        uintptr_t tagged_interior;
    } pool[STEPS];
    for (int i = 0; i < STEPS; i++)
        pool[i].tagged_interior = ((uintptr_t)device_block(BYTES) + 100) | (uintptr_t)0xab << 56;
    REQUIRE(pool[0].tagged_interior);
}

SCENARIO(pool_of_python_integers) {
    static volatile uint32_t digits[STEPS][2];
    for (int i = 0; i < STEPS; i++) {
        uintptr_t address = (uintptr_t)device_block(BYTES);
        digits[i][0] = address % (1 << 30);
        digits[i][1] = address >> 30;
    }
    REQUIRE(digits[0][0] || digits[0][1]);
}

SCENARIO(exhaustion) {
    for (int i = 0; i < STEPS; i++) {
        static void *kept[STEPS];
        OK(cudaMalloc(&kept[i], BYTES)); // @here
    }
    void *block = NULL;
    REQUIRE(cudaMalloc(&block, (size_t)1 << 45) == cudaErrorMemoryAllocation);
}

SCENARIO(heap_exhaustion) {
    static void *volatile kept;
    device_scratch();
    kept = malloc(64 << 20); // @here
    REQUIRE(kept && !malloc((size_t)1 << 60));
}

SCENARIO(killed) {
    for (int i = 0; i < STEPS; i++) {
        void *block = NULL;
        OK(cudaMallocHost(&block, 32768)); // @here
        usleep(10000);
    }
    raise(SIGKILL);
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */
