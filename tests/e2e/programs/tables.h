// Tables of addresses in device memory, for the C++ programs.
#pragma once

#include "common.h"

#include <vector>

// Its last entry is the address.
static inline void **new_table(size_t entries, void *address) {
    std::vector<void *> contents(entries);
    void **table;
    contents.back() = address;
    OK(cudaMalloc(&table, entries * sizeof *table));
    OK(cudaMemcpy(table, contents.data(), entries * sizeof *table, UP));
    OK(cudaStreamSynchronize(0)); // the upload may only have been staged
    return table;
}
