/* Reads kernels' parameters and variables' first values from device code, which it trusts. */
#pragma once
#include <elf.h>
#include <stdbool.h>
#include <stddef.h>

struct cg_sim_parameter {
    size_t offset, size;
};

/* The first uncompressed cubin in a cubin, a fat binary or nvcc's wrapper of one; else NULL. */
const Elf64_Ehdr *cg_sim_image_open(const void *data);

/* A symbol's size and first value, which is NULL for zeros. False if there is no such symbol. */
bool cg_sim_image_symbol(const Elf64_Ehdr *image, const char *name, size_t *size,
                         const void **value);

/* False past a kernel's last parameter. */
bool cg_sim_image_parameter(const Elf64_Ehdr *image, const char *kernel, size_t index,
                            struct cg_sim_parameter *out);
