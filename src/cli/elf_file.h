/* An ELF file on disk. It is mapped, so only the parts that are looked at are ever read. */
#pragma once

#include "base/compiler.h"
#include <gelf.h>

/* NULL for anything but a readable, regular ELF file. Close it with elf_end. */
Elf *cg_elf_open(const char *path);

/* The contents of the first such section, or NULL. */
Elf_Data *cg_elf_section_of_type(Elf *elf, GElf_Word type, GElf_Shdr *header);
Elf_Data *cg_elf_section_named(Elf *elf, const char *name);
