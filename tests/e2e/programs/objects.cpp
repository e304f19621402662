// Blocks from C++'s new, directly and through the standard library.
#include "common.h"

#include <vector>

SCENARIO(new_array) {
    float *host = new float[BYTES / sizeof(float)];                     // @allocated
    TRY(cudaMemcpy(host, device_scratch(), BYTES + pick(24, 0), DOWN)); // @here
    delete[] host;
}

SCENARIO(aligned_new) {
    struct alignas(256) Tile {
        char bytes[PAGE];
    };
    Tile *host = new Tile;                                             // @allocated
    TRY(cudaMemcpy(host, device_scratch(), PAGE + pick(24, 0), DOWN)); // @here
    delete host;
}

SCENARIO(vector) {
    std::vector<char> host(BYTES);                                             // @allocated
    TRY(cudaMemcpy(host.data(), device_scratch(), BYTES + pick(24, 0), DOWN)); // @here
}

SCENARIO(deleted_twice) {
    device_scratch();
    char *volatile block = new char[BYTES]; // @allocated
    delete[] block;                         // @also
    delete[](fixed ? nullptr : block);      // @here
}
