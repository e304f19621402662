/* An ELF file on disk. It is mapped, so only the parts that are looked at are ever read. */
#pragma once

#include "base/compiler.h"
#include <gelf.h>

struct cg_elf_file {
    Elf *elf; /* NULL when closed */
    int descriptor;
};

/* False for anything but a readable, regular ELF file. */
bool cg_elf_open(struct cg_elf_file *file, const char *path);
void cg_elf_close(struct cg_elf_file *file);

/* The contents of the first such section, or NULL. */
Elf_Data *cg_elf_section_of_type(Elf *elf, GElf_Word type, GElf_Shdr *header);
Elf_Data *cg_elf_section_named(Elf *elf, const char *name);
