/* The functions of cuguard.h. */
#include "common.h"

#include <cuguard.h>
#include <errno.h>
#include <stdint.h>
#include <string.h>

static int download(void *destination, size_t bytes) {
    return cudaMemcpy(destination, device_scratch(), bytes, DOWN);
}

void before_scenario(void) {
    char first = 0;
    OK(download(&first, 1));
}

SCENARIO(pageable_copy) {
    char name[] = "halo";
    void *buffer = cuguard_malloc(name, BYTES); // @allocated
    name[0] = '\0';
    TRY(download(buffer, pick(BYTES + 24, BYTES)));
    cuguard_free(buffer);
}

SCENARIO(pageable_store) {
    char *buffer = cuguard_malloc("halo", BYTES); // @allocated
    buffer[pick(BYTES, 0)] = 1;
    cuguard_free(buffer);
}

SCENARIO(pinned_copy) {
    void *buffer = cuguard_malloc_pinned("halo", BYTES);
    unsigned flags = 0;
    OK(cudaHostGetFlags(&flags, buffer));
    TRY(download(buffer, pick(BYTES + 24, BYTES)));
    cuguard_free_pinned(buffer);
}

SCENARIO(pinned_store) {
    char *buffer = cuguard_malloc_pinned("halo", BYTES);
    buffer[pick(BYTES, 0)] = 1;
    cuguard_free_pinned(buffer);
}

SCENARIO(named_device_block) {
    void *block = NULL;
    OK(cudaMalloc(&block, BYTES)); // @allocated
    OK(cuguard_name(block, "halo"));
    TRY(cudaMemset(block, 0, pick(BYTES + 24, BYTES)));
    OK(cudaFree(block));
}

static char arena[3 * BYTES];

SCENARIO(watched_copy) {
    OK(cuguard_watch("halo", arena + BYTES, BYTES, 0));
    TRY(download(arena + BYTES, pick(BYTES + 24, BYTES)));
    OK(cuguard_unwatch(arena + BYTES));
    OK(download(arena + BYTES, BYTES + 24));
}

SCENARIO(watched_store) {
    OK(cuguard_watch("halo", arena, BYTES, 16));
    arena[pick(BYTES, 0)] ^= 1;
    OK(cuguard_unwatch(arena));
    REQUIRE(fixed);
}

SCENARIO(check_all) {
    char *buffer = cuguard_malloc("halo", BYTES);
    buffer[pick(BYTES, 0)] = 1;
    OK(cuguard_check_all());
    REQUIRE(fixed);
    cuguard_free(buffer);
}

/* The rest state the contract, and have one variant. */
SCENARIO(refusals) {
    REQUIRE(!cuguard_malloc("huge", pick(-64, -64)));
    cuguard_free(NULL);
    REQUIRE(cuguard_name(arena, "halo") == -1);
    REQUIRE(cuguard_watch("halo", NULL, 8, 0) == -1 && errno == EINVAL);
    REQUIRE(cuguard_unwatch(arena) == -1 && errno == ENOENT);
    OK(cuguard_watch("halo", arena, BYTES, 0));
    REQUIRE(cuguard_watch("other", arena + 8, BYTES, 0) == -1 && errno == EEXIST);
    OK(cuguard_unwatch(arena));
}

SCENARIO(free_unwatches) {
    char *block = malloc(BYTES);
    OK(cuguard_watch("halo", block, 100, 16));
    volatile uintptr_t address = (uintptr_t)block;
    free(block);
    REQUIRE(cuguard_unwatch((void *)address) == -1); // NOLINT(performance-no-int-to-ptr)
}

SCENARIO(queries) {
    struct cuguard_finding finding = {"", "", "", "", "", "", 0, 0, 0};
    REQUIRE(cuguard_finding_count() == 0 && cuguard_get_finding(0, &finding) == -1);
    char *buffer = cuguard_malloc("halo", BYTES);
    const unsigned line = __LINE__ + 1;
    REQUIRE(cudaMemcpy(buffer, device_scratch(), BYTES + 24, DOWN) != cudaSuccess);
    REQUIRE(cuguard_finding_count() == 1 && cuguard_get_finding(0, &finding) == 0);
    REQUIRE(!strcmp(finding.kind, "transfer-overrun") && !strcmp(finding.origin, "host"));
    REQUIRE(!strcmp(finding.function, "run_queries") && strstr(finding.file, "api.c"));
    REQUIRE(!strcmp(finding.buffer_name, "halo") && strstr(finding.message, "cudaMemcpy"));
    REQUIRE(finding.buffer_size == BYTES && finding.excess_bytes == 24 && finding.line == line);

    buffer[pick(BYTES, BYTES)] = 1;
    REQUIRE(cuguard_check_all() == 1);
    REQUIRE(cuguard_check_all() == 0);
    REQUIRE(cuguard_finding_count() == 2 && cuguard_get_finding(1, &finding) == 0);
    REQUIRE(!strcmp(finding.kind, "overrun") && cuguard_get_finding(2, &finding) == -1);
}

SCENARIO(pool_copy) {
    char *slab = malloc(4 * BYTES);
    OK(cuguard_pool_alloc("halo", slab, BYTES, 32)); // @allocated
    TRY(download(slab, pick(BYTES + 24, BYTES)));
    OK(cuguard_pool_free(slab));
    OK(download(slab, 4 * BYTES));
    free(slab);
}

SCENARIO(pool_store) {
    char *slab = malloc(4 * BYTES);
    OK(cuguard_pool_alloc("halo", slab + 64, BYTES, 32)); // @allocated
    slab[64 + pick(BYTES, 0)] = 1;
    OK(cuguard_pool_free(slab + 64));
    free(slab);
}

SCENARIO(pool_copy_after_free) {
    char *slab = NULL;
    OK(cudaMalloc((void **)&slab, 4 * BYTES));
    OK(cuguard_pool_alloc("halo", slab + 256, BYTES, 0)); // @allocated
    OK(cuguard_pool_free(slab + 256));                    // @also
    if (fixed)
        OK(cuguard_pool_alloc("next", slab, 2 * BYTES, 0));
    TRY(cudaMemset(slab + 256, 0, BYTES)); // @here
    OK(cudaFree(slab));
}

SCENARIO(pool_double_free) {
    char *slab = malloc(4 * BYTES);
    OK(cuguard_pool_alloc("halo", slab, BYTES, 0)); // @allocated
    OK(cuguard_pool_free(slab));                    // @also
    OK(cuguard_pool_free(fixed ? NULL : slab));     // @here
    free(slab);
}

SCENARIO(ignored_scope) {
    void *buffer = malloc(BYTES);
    cuguard_ignore_begin();
    cuguard_ignore_begin();
    REQUIRE(download(buffer, BYTES + 1) != cudaSuccess);
    REQUIRE(cuguard_ignore_end() == 1);
    REQUIRE(download(buffer, BYTES + 2) != cudaSuccess);
    REQUIRE(cuguard_ignore_end() == 2 && cuguard_finding_count() == 0);
    TRY(download(buffer, pick(BYTES + 24, BYTES)));
    free(buffer);
}
