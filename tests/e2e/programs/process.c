/* Programs that lean on how a process starts, takes signals and ends. */
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(truth) ((truth) ? (void)0 : (puts("failed: " #truth), exit(1)))

enum {
    BYTES = 1 << 16,
    HANDLER_BYTES = 3 << 20
};

static const char *argument;
static pthread_t initial_thread;
static char *pinned;

static void in_thread(void *(*routine)(void *), const pthread_attr_t *attributes) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, attributes, routine, NULL) == 0);
    pthread_join(thread, NULL);
}

static bool is_blocked(int number) {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, number);
}

static void use_cuda(void) {
    void *device = NULL;
    REQUIRE(cudaMalloc(&device, BYTES) == cudaSuccess);
    REQUIRE(cudaFree(device) == cudaSuccess);
}

static void open_library(void) {
    REQUIRE(dlopen(argument, RTLD_NOW));
}

static void say_goodbye(void) {
    puts(is_blocked(SIGTERM) ? "deaf" : "goodbye");
}

static void *outlive_main(void *unused) {
    pthread_join(initial_thread, NULL);
    use_cuda();
    puts("worked");
    return unused;
}

static void leave_by_pthread_exit(void) {
    pthread_t worker;
    initial_thread = pthread_self();
    use_cuda();
    REQUIRE(atexit(say_goodbye) == 0 && pthread_create(&worker, NULL, outlive_main, NULL) == 0);
    pthread_detach(worker);
    pthread_exit(NULL);
}

static void use_much_stack(int number) {
    volatile char room[HANDLER_BYTES];
    for (size_t i = sizeof room; i--;)
        room[i] = (char)number;
}

static void *raise_both(void *unused) {
    REQUIRE(raise(SIGUSR1) == 0 && raise(SIGFPE) == 0);
    return unused;
}

static void *do_nothing(void *unused) {
    return unused;
}

static void take_deep_signals(void) {
    const struct sigaction action = {.sa_handler = use_much_stack, .sa_flags = SA_ONSTACK};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGFPE, &action, NULL);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, BYTES);
    in_thread(do_nothing, &attributes); /* the next thread takes over its record */
    pthread_attr_setstacksize(&attributes, (size_t)2 * HANDLER_BYTES);
    in_thread(raise_both, &attributes);
    raise_both(NULL);
    use_cuda();
}

static void set_signal_stack(void) {
    static char room[BYTES];
    stack_t first;
    stack_t seen;
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, &first) == 0);
    REQUIRE(first.ss_flags == SS_DISABLE && !first.ss_sp && !first.ss_size);
    REQUIRE(sigaltstack(&first, &seen) == 0 && seen.ss_sp == room);
    REQUIRE(sigaltstack(NULL, &seen) == 0 && seen.ss_flags == SS_DISABLE);
    use_cuda();
}

static void store(int value) {
    *(volatile char *)(pinned + BYTES / 2) = (char)value;
}

static void *store_while_deaf(void *unused) {
    REQUIRE(is_blocked(SIGTERM));
    store(1);
    return unused;
}

static void *block_all_and_store(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    REQUIRE(is_blocked(SIGSEGV));
    return store_while_deaf(unused);
}

/* With EARLY, the source is still protected. */
static void store_with_signals_blocked(void) {
    void *device = NULL;
    REQUIRE(cudaMalloc(&device, BYTES) == cudaSuccess);
    REQUIRE(cudaMallocHost((void **)&pinned, BYTES) == cudaSuccess);
    memset(pinned, 0, BYTES);
    REQUIRE(cudaMemcpyAsync(device, pinned, BYTES, cudaMemcpyHostToDevice, 0) == cudaSuccess);
    if (!getenv("EARLY"))
        REQUIRE(cudaStreamSynchronize(0) == cudaSuccess);
    struct sigaction action = {.sa_handler = store};
    sigfillset(&action.sa_mask);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (strcmp(argument, "handler") == 0) {
        REQUIRE(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
    } else if (strcmp(argument, "attribute") == 0) {
        pthread_attr_setsigmask_np(&attributes, &action.sa_mask);
        in_thread(store_while_deaf, &attributes);
    } else if (strcmp(argument, "inherited") == 0) {
        sigprocmask(SIG_BLOCK, &action.sa_mask, NULL);
        in_thread(store_while_deaf, NULL);
    } else {
        in_thread(block_all_and_store, NULL);
    }
    REQUIRE(cudaStreamSynchronize(0) == cudaSuccess);
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*run)(void);
    } parts[] = {
        {"cuda", use_cuda},
        {"open", open_library},
        {"pthread_exit", leave_by_pthread_exit},
        {"deep_signals", take_deep_signals},
        {"signal_stack", set_signal_stack},
        {"blocked_store", store_with_signals_blocked},
    };
    argument = words[count - 1];
    for (size_t i = 0; count > 1 && i < sizeof parts / sizeof *parts; i++)
        if (strcmp(words[1], parts[i].name) == 0)
            parts[i].run();
    return 0;
}
