/* Loads and stores that a trap must stop at "@here", and correct code that springs traps. */
#include "common.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

enum {
    SHORT_OF_FENCE = 1000, /* no multiple of 16 */
    LARGE = 1000000,
    MANY = 3000
};

typedef uint64_t __attribute__((aligned(1))) loose_word;
typedef char __attribute__((vector_size(16), aligned(1))) loose_vector;

static volatile long sink;

/* NOLINTBEGIN(clang-analyzer-unix.Malloc) */

void before_scenario(void) {
    if (!is_variant("early"))
        device_scratch();
}

/* Pages alone catch these. */

SCENARIO(store_at_fence) {
    int *block = malloc(BYTES);                // @allocated
    block[pick(BYTES / 4, BYTES / 4 - 1)] = 1; // @here
    free(block);
}

SCENARIO(load_at_fence) {
    int *block = calloc(1, LARGE);                // @allocated
    sink = block[pick(LARGE / 4, LARGE / 4 - 1)]; // @here
    free(block);
}

SCENARIO(store_across_fence) {
    char *block = malloc(BYTES);                             // @allocated
    *(loose_word *)(block + pick(BYTES - 4, BYTES - 8)) = 1; // @here
    free(block);
}

static void *store_with_signals_blocked(void *block) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    ((volatile char *)block)[pick(BYTES, 0)] = 1;
    return NULL;
}

SCENARIO(store_in_masked_thread) {
    char *block = malloc(BYTES); // @allocated
    pthread_t thread;
    OK(pthread_create(&thread, NULL, store_with_signals_blocked, block));
    OK(pthread_join(thread, NULL));
    free(block);
}

SCENARIO(store_in_later_staging_block) {
    for (size_t step = 0; step < 8; step++) {
        volatile char *block = calloc(1, BYTES);   // @allocated
        block[step == 6 ? pick(BYTES, 0) : 0] = 1; // @here
        OK(cudaMemcpy(device_scratch(), (void *)block, BYTES, UP));
        free((void *)block);
    }
}

static void *freed_unless_fixed(void *block) {
    if (!fixed)
        free(block);
    return block;
}

SCENARIO(load_from_freed) {
    static int *volatile block;
    block = calloc(1, 24);                        // @allocated
    sink = ((int *)freed_unless_fixed(block))[1]; // @here
}

SCENARIO(store_in_freed_large) {
    static char *volatile block;
    block = malloc(LARGE);                              // @allocated
    ((char *)freed_unless_fixed(block))[LARGE / 2] = 1; // @here
}

SCENARIO(load_from_freed_pinned) {
    static int *block;
    OK(cudaMallocHost((void **)&block, SHORT_OF_FENCE)); // @allocated
    if (!fixed)
        OK(cudaFreeHost(block)); // @also
    sink = block[3];             // @here
}

SCENARIO(store_in_freed_managed) {
    static int *block;
    OK(cudaMallocManaged((void **)&block, LARGE, cudaMemAttachGlobal)); // @allocated
    if (!fixed)
        OK(cudaFree(block));  // @also
    block[LARGE / 4 - 1] = 1; // @here
}

/* These take a watchpoint, or a second run. */

SCENARIO(store_short_of_fence) {
    volatile char *block = malloc(SHORT_OF_FENCE); // @allocated
    device_scratch();
    int zeros = open("/dev/zero", O_RDONLY);
    REQUIRE(read(zeros, (void *)block, SHORT_OF_FENCE) == SHORT_OF_FENCE);
    close(zeros);
    for (size_t i = 0; i < pick(SHORT_OF_FENCE + 1, SHORT_OF_FENCE); i++)
        block[i] = 1; // @here
    free((void *)block);
}

SCENARIO(store_before_start) {
    volatile double *block = malloc(BYTES); // @allocated
    *(block - pick(1, 0)) = 1;              // @here
    free((void *)block);
}

SCENARIO(store_past_registered) {
    volatile char *block = calloc(1, SHORT_OF_FENCE); // @allocated
    OK(cudaHostRegister((void *)block, SHORT_OF_FENCE, 0));
    OK(cudaMemcpy((void *)block, device_scratch(), SHORT_OF_FENCE, DOWN));
    block[pick(SHORT_OF_FENCE, 0)] = 1; // @here
    OK(cudaHostUnregister((void *)block));
    free((void *)block);
}

SCENARIO(store_past_pinned) {
    char *block = NULL;
    OK(cudaMallocHost((void **)&block, BYTES)); // @allocated
    block[pick(BYTES, 0)] = 1;                  // @here
    OK(cudaFreeHost(block));
}

SCENARIO(store_past_first_of_three) {
    volatile char *first = malloc(SHORT_OF_FENCE); // @allocated
    char *volatile second = malloc(SHORT_OF_FENCE);
    char *volatile third = malloc(SHORT_OF_FENCE);
    first[pick(SHORT_OF_FENCE, 0)] = 1; // @here
    free((void *)first);
    free(second);
    free(third);
}

SCENARIO(store_before_managed) {
    char *block = NULL;
    OK(cudaMallocManaged((void **)&block, BYTES, cudaMemAttachGlobal)); // @allocated
    *(block - pick(2, 0)) = 1;                                          // @here
    OK(cudaFree(block));
}

SCENARIO(store_past_copied_one_of_many) {
    static char *blocks[MANY];
    for (size_t i = 0; i < MANY; i++)
        blocks[i] = calloc(1, 40); // @allocated
    OK(cudaMemcpy(blocks[2000], device_scratch(), 40, DOWN));
    blocks[2000][pick(40, 0)] = 1; // @here
    for (size_t i = 0; i < MANY; i++)
        free(blocks[(i + 2000) % MANY]);
}

SCENARIO(store_before_copied_one_of_many) {
    static char *blocks[MANY];
    for (size_t i = 0; i < MANY; i++)
        blocks[i] = calloc(1, 400); // @allocated
    OK(cudaMemcpy(blocks[2000], device_scratch(), 400, DOWN));
    *(blocks[2000] - pick(1, 0)) = 1; // @here
    for (size_t i = 0; i < MANY; i++)
        free(blocks[i]);
}

SCENARIO(load_past_pinned) {
    int *block = NULL;
    OK(cudaMallocHost((void **)&block, BYTES)); // @allocated
    OK(cudaMemcpy(block, device_scratch(), BYTES, DOWN));
    int nowhere = open("/dev/zero", O_WRONLY);
    REQUIRE(write(nowhere, block, BYTES) == BYTES);
    close(nowhere);
    int *volatile last = block + pick(BYTES / 4, BYTES / 4 - 1);
    sink = *last; // @here
    OK(cudaFreeHost(block));
}

/* A whole vector beside a block may be tuned code's. */
SCENARIO(vector_load_past_pinned) {
    char *block = NULL;
    OK(cudaMallocHost((void **)&block, BYTES));
    static volatile loose_vector vector;
    vector = *(volatile loose_vector *)(block + pick(BYTES, 0)); // @here
    OK(cudaFreeHost(block));
}

/* The rest are correct. */

static void *read_over_ends(void *unused) {
    static volatile loose_vector vector;
    sigset_t all, after;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    char *fenced = calloc(1, BYTES);
    vector = *(volatile loose_vector *)(fenced + BYTES - 3);
    char *watched = malloc(13); /* never written, so it may hold anything */
    for (size_t at = 6; at < 13; at++) {
        loose_word *volatile word = (loose_word *)(watched + at);
        sink = (long)*word; // NOLINT(clang-analyzer-core.uninitialized.Assign)
    }
    memcpy(watched, "twelve bytes", 13);
    REQUIRE(strrchr(watched, 'w') == watched + 1 && strcmp(watched, "twelve") > 0);
    free(watched);
    free(fenced);
    sigpending(&after);
    REQUIRE(!sigismember(&after, SIGTRAP) && !sigismember(&after, SIGSEGV));
    return unused;
}

SCENARIO(tuned_reads) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, read_over_ends, NULL));
    OK(pthread_join(thread, NULL));
}

#ifdef __x86_64__
SCENARIO(vector_spans_small_block) {
    char *block = calloc(1, 5);
    static volatile loose_vector vector;
    vector = *(volatile loose_vector *)(block - pick(4, 4));
    free(block);
}

SCENARIO(masked_store_at_fence) {
    char *block = malloc(BYTES);
    _mm_maskmoveu_si128(_mm_set1_epi8(7), _mm_cvtsi32_si128(-1), block + BYTES - 4);
    _mm_mfence();
    REQUIRE(block[BYTES - 1] == 7);
    free(block);
}
#endif

static void fail_at_signal(int number) {
    _exit(number);
}

SCENARIO(tuned_reads_beside_own_handlers) {
    static char small_stack[16 * 1024];
    const struct sigaction action = {.sa_handler = fail_at_signal, .sa_flags = SA_ONSTACK};
    OK(sigaltstack(&(stack_t){.ss_sp = small_stack, .ss_size = sizeof small_stack}, NULL));
    OK(sigaction(SIGSEGV, &action, NULL));
    OK(sigaction(SIGTRAP, &action, NULL));
    read_over_ends(NULL);
}

/* The traditional SIGSTKSZ has room for one signal and its handler, but not for two. */
SCENARIO(tuned_reads_with_small_signal_stack) {
    stack_t stack = {.ss_size = 8192};
    stack.ss_sp = malloc(stack.ss_size);
    OK(sigaltstack(&stack, NULL));
    read_over_ends(NULL);
    OK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL));
    free(stack.ss_sp);
}

/* The child's release must not lift its parent's watchpoint, nor the parent's use fire one. */
SCENARIO(store_after_fork) {
    volatile char *block = malloc(SHORT_OF_FENCE); // @allocated
    pid_t child = fork();
    if (!child) {
        free((void *)block);
        _exit(0);
    }
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    block[pick(SHORT_OF_FENCE, 0)] = 1; // @here
    free((void *)block);
}

SCENARIO(takes_over_descriptors) {
    int null = open("/dev/null", O_WRONLY);
    char *before = malloc(SHORT_OF_FENCE);
    for (int number = 890; number < 910; number++)
        REQUIRE(dup2(null, number) == number);
    free(before);
    pid_t child = fork();
    for (int number = 890; number < 910; number++)
        REQUIRE(write(number, "", 1) == 1);
    if (!child)
        _exit(0);
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

SCENARIO(grows_fenced_blocks) {
    for (size_t size = 1000; size < 40000000; size *= 7) {
        unsigned char *block = memset(malloc(size), 7, size);
        block = realloc(block, size + size / 2);
        REQUIRE(block[0] == 7 && block[size - 1] == 7);
        memset(block, 8, size + size / 2);
        block = realloc(block, size / 2);
        REQUIRE(block[size / 2 - 1] == 8);
        free(block);
    }
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */
