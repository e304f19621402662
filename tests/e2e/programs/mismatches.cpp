// Blocks released by another family of functions than the one that allocated them.
#include "common.h"

#include <cstring>
#include <memory>
#include <new>
#include <vector>

void before_scenario(void) {
    device_scratch();
}

template <typename T> static T *opaque(T *pointer) {
    asm volatile("" : "+r"(pointer));
    return pointer;
}

SCENARIO(new_array_with_free) {
    int *block = opaque(new int[100]);    // @allocated
    fixed ? delete[] block : free(block); // @here
}

SCENARIO(new_array_with_delete) {
    int *block = opaque(new int[1 << 20]); // @allocated
    fixed ? delete[] block : delete block; // @here
}

SCENARIO(new_with_free) {
    int *block = opaque(new (std::nothrow) int); // @allocated
    fixed ? delete block : free(block);          // @here
}

SCENARIO(new_with_delete_array) {
    struct alignas(256) Tile {
        char bytes[256];
    };
    Tile *block = opaque(new Tile);        // @allocated
    fixed ? delete block : delete[] block; // @here
}

SCENARIO(malloc_with_delete) {
    int *block = opaque((int *)malloc(sizeof(int))); // @allocated
    fixed ? free(block) : delete block;              // @here
}

SCENARIO(strdup_with_delete_array) {
    char *block = opaque(strdup("text")); // @allocated
    fixed ? free(block) : delete[] block; // @here
}

SCENARIO(new_array_with_realloc) {
    void *block = opaque(fixed ? malloc(BYTES) : new char[BYTES]); // @allocated
    free(opaque(realloc(block, BYTES + 1)));                       // @here
}

SCENARIO(array_in_single_owner) {
    std::unique_ptr<int> owner(fixed ? new int : new int[100]); // @allocated
    opaque(owner.get());
    owner.reset(); // @here
}

SCENARIO(last_of_many) {
    std::vector<int *> blocks(5000);
    for (int *&block : blocks)
        block = new int[4]; // @allocated
    for (size_t i = 0; i + 1 < blocks.size(); i++)
        delete[] blocks[i];
    fixed ? delete[] blocks.back() : free(blocks.back()); // @here
}

SCENARIO(is_still_released) {
    char *block = opaque(new char[BYTES]);
    free(block);
    cudaMemcpy(opaque(block), device_scratch(), BYTES, DOWN);
}
