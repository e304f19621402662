// Usage: lines [--twins] [--spare-cuda] MEMORY:BYTES:TOUCH:PLACE...
// Makes each mistake, or its correct twin, among 1,000 other live blocks. lines.py lists the words,
// and finds each touch's line by its mark. --spare-cuda starts CUDA only for CUDA's own memory.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <unistd.h>
#include <vector>

#define CHECK(condition) check(condition, #condition)

constexpr size_t VARIABLE_BYTES = 1000, OTHER_BLOCKS = 1000, OTHER_BYTES = 1000, STRAY_BYTES = 4;

alignas(int) char global[VARIABLE_BYTES];

namespace {

struct Mistake {
    std::string memory, touch, place;
    size_t bytes;
    bool is_twin;
};

FILE *zeros, *sink;
volatile int loaded;

void check(bool holds, const char *condition) {
    if (holds)
        return;
    fprintf(stderr, "failed: %s\n", condition);
    exit(EXIT_FAILURE);
}

template <class T> T opaque(T value) {
    asm volatile("" : "+r"(value) : : "memory");
    return value;
}

// A store or a load takes the range's first or last word. Returns how many bytes were moved.
__attribute__((noinline)) size_t touch(const Mistake &mistake, char *start, size_t bytes,
                                       char *text) {
    int *word = (int *)(mistake.place == "past" ? start + bytes - sizeof(int) : start);
    if (mistake.touch == "store")
        *word = 1; // <- store
    else if (mistake.touch == "load")
        loaded = *word; // <- load
    else if (mistake.touch == "memcpy_to")
        opaque(memcpy(start, text, bytes)); // <- memcpy_to
    else if (mistake.touch == "memcpy_from")
        opaque(memcpy(text, start, bytes)); // <- memcpy_from
    else if (mistake.touch == "memset")
        opaque(memset(start, 1, bytes)); // <- memset
    else if (mistake.touch == "strcpy")
        opaque(strcpy(start, text)); // <- strcpy
    else if (mistake.touch == "fread")
        bytes = fread(start, 1, bytes, zeros); // <- fread
    else if (mistake.touch == "write")
        bytes = write(fileno(sink), start, bytes); // <- write
    else
        CHECK(!"a known touch");
    return opaque(bytes);
}

char *allocate(const Mistake &mistake) {
    char *block = nullptr;
    if (mistake.memory == "malloc")
        block = (char *)malloc(mistake.bytes);
    else if (mistake.memory == "new")
        block = new char[mistake.bytes];
    else if (mistake.memory == "pinned")
        cudaMallocHost(&block, mistake.bytes);
    else if (mistake.memory == "managed")
        cudaMallocManaged(&block, mistake.bytes);
    CHECK(block);
    return block;
}

void release(const Mistake &mistake, char *block) {
    if (mistake.memory == "malloc")
        free(block);
    else if (mistake.memory == "new")
        delete[] block;
    else if (mistake.memory == "pinned")
        CHECK(cudaFreeHost(block) == cudaSuccess);
    else if (mistake.memory == "managed")
        CHECK(cudaFree(block) == cudaSuccess);
}

__attribute__((noinline)) void make(const Mistake &mistake) {
    const size_t stray = mistake.is_twin ? 0 : STRAY_BYTES;
    const size_t bytes = mistake.bytes + (mistake.place == "past" ? stray : 0);
    const bool is_released_early = mistake.place == "freed" && !mistake.is_twin;
    std::string text(bytes - 1, 'x');

    alignas(int) char local[VARIABLE_BYTES];
    char *victim = nullptr;
    std::vector<void *> others(OTHER_BLOCKS);
    for (size_t i = 0; i < OTHER_BLOCKS; i++) {
        if (i == OTHER_BLOCKS / 2)
            victim = opaque(mistake.memory == "local"    ? local
                            : mistake.memory == "global" ? global
                                                         : allocate(mistake));
        others[i] = opaque(malloc(OTHER_BYTES));
    }
    memset(victim, 0, mistake.bytes);
    if (is_released_early)
        release(mistake, opaque(victim));

    puts("ready");
    fflush(stdout);
    char *start = victim - (mistake.place == "before" ? stray : 0);
    CHECK(touch(mistake, opaque(start), opaque(bytes), &text[0]) == bytes || !mistake.is_twin);

    if (!is_released_early)
        release(mistake, victim);
    for (void *other : others)
        free(other);
}

} // namespace

int main(int count, char **arguments) {
    bool is_twin = false, uses_cuda = true;
    CHECK((zeros = fopen("/dev/zero", "r")) && (sink = tmpfile()));
    for (char **argument = arguments + 1; argument < arguments + count; argument++) {
        if (!strcmp(*argument, "--twins")) {
            is_twin = true;
        } else if (!strcmp(*argument, "--spare-cuda")) {
            uses_cuda = false;
        } else {
            char memory[16], touch[16], place[16];
            size_t bytes = 0;
            CHECK(sscanf(*argument, "%15[^:]:%zu:%15[^:]:%15s", memory, &bytes, touch, place) == 4);
            void *device = nullptr;
            CHECK(!uses_cuda || cudaMalloc(&device, bytes) == cudaSuccess);
            make({memory, touch, place, bytes, is_twin});
            CHECK(!uses_cuda || cudaFree(device) == cudaSuccess);
        }
    }
}
