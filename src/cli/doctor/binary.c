#include "cli/doctor/binary.h"

#include "cli/debug_search.h"
#include <stdlib.h>
#include <string.h>

#define NVCC_MARK "Cuda compilation tools, release "

bool cg_binary_defines(Elf *elf, const char *symbol) {
    GElf_Shdr header;
    Elf_Data *symbols = cg_elf_section_of_type(elf, SHT_DYNSYM, &header);
    GElf_Sym entry;
    for (int i = 0; symbols && gelf_getsym(symbols, i, &entry); i++) {
        const char *name = elf_strptr(elf, header.sh_link, entry.st_name);
        if (entry.st_shndx != SHN_UNDEF && name && strcmp(name, symbol) == 0)
            return true;
    }
    return false;
}

bool cg_binary_has_debug_information(const char *path) {
    Dwfl *search = cg_debug_search_begin();
    Dwfl_Module *file = search ? dwfl_report_elf(search, path, path, -1, 0, true) : NULL;
    bool has_dwarf = dwfl_module_getdwarf(file, &(Dwarf_Addr){0});
    dwfl_end(search);
    return has_dwarf;
}

int cg_binary_toolkit_version(Elf *elf) {
    char digits[sizeof "99.99"] = "";
    Elf_Data *kernels = cg_elf_section_named(elf, ".nv_fatbin");
    if (!kernels || kernels->d_size < sizeof digits)
        return 0;
    const char *mark =
        memmem(kernels->d_buf, kernels->d_size - sizeof digits, NVCC_MARK, strlen(NVCC_MARK));
    if (!mark)
        return 0;
    memcpy(digits, mark + strlen(NVCC_MARK), sizeof digits - 1);
    char *end;
    long major = strtol(digits, &end, 10);
    return *end == '.' ? (int)(major * 1000 + strtol(end + 1, NULL, 10) * 10) : 0;
}
