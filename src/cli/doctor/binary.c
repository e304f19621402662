#include "cli/doctor/binary.h"

#include "cli/debug_paths.h"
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

static bool holds_dwarf(Elf *elf) {
    return cg_elf_section_named(elf, ".debug_info") || cg_elf_section_named(elf, ".zdebug_info");
}

/* Frees the path. */
static bool file_holds_dwarf(char *path) {
    struct cg_elf_file file;
    bool holds = cg_elf_open(&file, path) && holds_dwarf(file.elf);
    cg_elf_close(&file);
    free(path);
    return holds;
}

static bool is_found_by_build_id(Elf *elf) {
    Elf_Data *note = cg_elf_section_named(elf, ".note.gnu.build-id");
    GElf_Nhdr header;
    size_t name_offset, id_offset;
    if (!note || !gelf_getnote(note, 0, &header, &name_offset, &id_offset))
        return false;
    const uint8_t *id = (const uint8_t *)note->d_buf + id_offset;
    return file_holds_dwarf(cg_debug_path_by_build_id(id, header.n_descsz));
}

static bool is_found_by_link(Elf *elf, const char *path) {
    Elf_Data *link = cg_elf_section_named(elf, ".gnu_debuglink");
    if (!link || !link->d_buf || !memchr(link->d_buf, '\0', link->d_size))
        return false;
    char *candidate;
    for (size_t i = 0; (candidate = cg_debug_path_by_link(path, link->d_buf, i)); i++)
        if (file_holds_dwarf(candidate))
            return true;
    return false;
}

bool cg_binary_has_debug_information(Elf *elf, const char *path) {
    return holds_dwarf(elf) || is_found_by_build_id(elf) || is_found_by_link(elf, path);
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
