/* Facts that the doctor reads from ELF files. */
#pragma once

#include "cli/elf_file.h"

/* Whether the module exports a definition of the symbol. */
bool cg_binary_defines(Elf *elf, const char *symbol);
/* Whether debug information is in the file, or in one that its build id or debug link leads to. */
bool cg_binary_has_debug_information(const char *path);
/* The version of the nvcc that compiled its kernels, as CUDA counts; 0 if it does not show. */
int cg_binary_toolkit_version(Elf *elf);
