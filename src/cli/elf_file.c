#include "cli/elf_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool cg_elf_open(struct cg_elf_file *file, const char *path) {
    struct stat status;
    *file = (struct cg_elf_file){.descriptor = -1};
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    elf_version(EV_CURRENT);
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    file->elf = elf_begin(file->descriptor, ELF_C_READ_MMAP, NULL);
    if (elf_kind(file->elf) != ELF_K_ELF)
        cg_elf_close(file);
    return file->elf;
}

void cg_elf_close(struct cg_elf_file *file) {
    elf_end(file->elf);
    if (file->descriptor >= 0)
        close(file->descriptor);
    *file = (struct cg_elf_file){.descriptor = -1};
}

Elf_Data *cg_elf_section_of_type(Elf *elf, GElf_Word type, GElf_Shdr *header) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return elf_getdata(section, NULL);
    return NULL;
}

Elf_Data *cg_elf_section_named(Elf *elf, const char *name) {
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        const char *own_name = elf_strptr(elf, names, header.sh_name);
        if (own_name && strcmp(own_name, name) == 0)
            return elf_getdata(section, NULL);
    }
    return NULL;
}
