/* Run as `faults VARIANT FAULT... BUG`: some scenarios spoil the process, the others hold a bug. */
#include "common.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    FEW_DESCRIPTORS = 64,
    MOST_MAPPINGS = 1 << 21,
    MIB = 1 << 20,
    WILD_BYTES = 4 * MIB
};

static char *block;
static char table[BYTES];
static void (*plugin_download)(void *device, size_t bytes);

static void limit(int resource, rlim_t most) {
    OK(setrlimit(resource, &(struct rlimit){most, most}));
}

static void *reserve(size_t bytes, int protection) {
    return mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

SCENARIO(start) {
    device_scratch();
    block = malloc(BYTES); // @allocated
}

SCENARIO(use_up_addresses) {
    limit(RLIMIT_AS, 1024L * MIB);
    for (size_t bytes = 256L * MIB; bytes >= PAGE; bytes /= 2)
        while (reserve(bytes, PROT_NONE) != MAP_FAILED)
            ;
}

/* Neighbours differ in protection, or the kernel would merge them. */
SCENARIO(use_up_mappings) {
    int count = 0;
    while (count < MOST_MAPPINGS && reserve(PAGE, count % 2 ? PROT_NONE : PROT_READ) != MAP_FAILED)
        count++;
    REQUIRE(count < MOST_MAPPINGS);
}

/* Every copy comes from a stack of its own, which cuguard tries to record. */
static void copy_from_many_stacks(int depth) {
    if (!depth) {
        OK(cudaMemcpy(device_scratch(), block, 1, UP));
        return;
    }
    copy_from_many_stacks(depth - 1);
    copy_from_many_stacks(depth - 1);
}

SCENARIO(use_up_records) {
    copy_from_many_stacks(13);
}

SCENARIO(use_up_descriptors) {
    limit(RLIMIT_NOFILE, FEW_DESCRIPTORS);
    while (open("/dev/null", O_RDONLY) >= 0)
        ;
}

SCENARIO(forbid_file_growth) {
    limit(RLIMIT_FSIZE, 0);
}

SCENARIO(keep_copy_of_stderr) {
    REQUIRE(dup(STDERR_FILENO) >= 0);
}

SCENARIO(close_stderr) {
    close(STDERR_FILENO);
}

SCENARIO(open_data_file) {
    REQUIRE(open("data", O_WRONLY | O_CREAT, 0600) == STDERR_FILENO);
    REQUIRE(write(STDERR_FILENO, "data", 4) == 4);
}

SCENARIO(load_plugin) {
    void *plugin = dlopen(getenv("PLUGIN"), RTLD_NOW);
    REQUIRE(plugin != NULL);
    *(void **)&plugin_download = dlsym(plugin, "download");
}

/* Deletes the file, and puts its successor there if it has one. */
SCENARIO(replace_file) {
    const char *doomed = getenv("DOOMED"), *successor = getenv("SUCCESSOR");
    REQUIRE(doomed && unlink(doomed) == 0 && (!successor || rename(successor, doomed) == 0));
}

SCENARIO(copy_to_global) {
    OK(cudaMemcpy(table, device_scratch(), BYTES, DOWN));
}

SCENARIO(heap_overrun) {
    TRY(cudaMemcpy(block, device_scratch(), pick(BYTES + 1, BYTES), DOWN));
}

SCENARIO(pinned_overrun) {
    void *pinned;
    OK(cudaMallocHost(&pinned, BYTES));
    TRY(cudaMemcpy(pinned, device_scratch(), pick(BYTES + 1, BYTES), DOWN));
    OK(cudaFreeHost(pinned));
}

SCENARIO(plugin_overrun) {
    plugin_download(device_scratch(), pick(BYTES + 1, BYTES));
}

static void write_wildly(size_t block_bytes, int direction) {
    size_t count = 2 * WILD_BYTES / block_bytes;
    char **blocks = reserve(count * sizeof *blocks, PROT_READ | PROT_WRITE);
    for (size_t i = 0; i < count; i++)
        blocks[i] = malloc(block_bytes);
    volatile char *at = blocks[count / 2] + (direction < 0 ? block_bytes - 1 : 0);
    for (size_t left = pick(WILD_BYTES, block_bytes); left; left--, at += direction)
        *at = 'A';
    for (size_t i = 0; i < count; i++)
        free(blocks[i]);
}

SCENARIO(wild_over_tiny_blocks) {
    write_wildly(24, 1);
}

SCENARIO(wild_over_small_blocks) {
    write_wildly(BYTES, 1);
}

SCENARIO(wild_over_large_blocks) {
    write_wildly(MIB, 1);
}

SCENARIO(wild_backwards) {
    write_wildly(BYTES, -1);
}
