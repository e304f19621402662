/* Damage that no trap can see, since a system call does it, in programs that are run twice. */
#include "common.h"

#include <cuguard.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The command brings these to a program that is not linked with cuguard. */
#pragma weak cuguard_pool_alloc
#pragma weak cuguard_pool_free

void before_scenario(void) {
    device_scratch();
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    REQUIRE(!sigismember(&mask, SIGTERM));
    puts("started");
}

static bool is_second_run(void) {
    const char *options = getenv("CUGUARD_OPTIONS");
    return options && strstr(options, "pinpoint_site");
}

/* This file writes past any trap. The twin writes nothing. */
static void damage(char *byte) {
    int memory = open("/proc/self/mem", O_WRONLY);
    REQUIRE(syscall(SYS_pwrite64, memory, "!", pick(1, 0), byte) >= 0);
    close(memory);
}

/* For bytes that a second run protects, where the system call would fail or leave no trace. */
static void damage_then_store(char *byte) {
    if (is_second_run() && !fixed)
        *(volatile char *)byte = '!';
    else
        damage(byte);
}

/* An odd size leaves a guard after the block, even where a fence follows. */
static void overrun(bool is_done) {
    char *block = malloc(13);
    if (is_done)
        damage(block + 13);
    free(block);
}

SCENARIO(always) {
    overrun(true);
}

SCENARIO(only_once) {
    overrun(!is_second_run());
}

SCENARIO(before_start) {
    char *block = malloc(13);
    damage_then_store(block - 1);
    free(block);
}

SCENARIO(past_pinned) {
    char *block = NULL;
    OK(cudaMallocHost((void **)&block, 13));
    damage_then_store(block + 13);
    OK(cudaFreeHost(block));
}

SCENARIO(then_another_bug) {
    overrun(!is_second_run());
    char *block = malloc(BYTES);
    cudaMemcpy(block, device_scratch(), BYTES + 1, DOWN);
    free(block);
}

SCENARIO(long_copy) {
    char *block = malloc(BYTES);
    cudaMemcpy(block, device_scratch(), BYTES + 1, DOWN);
    free(block);
}

SCENARIO(past_declared) {
    char *slab = malloc(BYTES);
    OK(cuguard_pool_alloc("part", slab, 64, 16));
    damage(slab + 64);
    cuguard_pool_free(slab);
    free(slab);
}

SCENARIO(echo_input) {
    char line[32] = "";
    printf("read %s\n", fgets(line, sizeof line, stdin) ? line : "nothing");
    overrun(true);
}

SCENARIO(interrupted) {
    signal(SIGINT, SIG_IGN);
    OK(kill(getppid(), SIGINT));
    overrun(true);
}
