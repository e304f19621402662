#include "cli/program.h"

#include "cli/elf_file.h"
#include "os/search_path.h"
#include <limits.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

static bool is_privileged(const char *path) {
    struct stat status;
    struct statvfs mount;
    if (stat(path, &status) != 0 || (statvfs(path, &mount) == 0 && mount.f_flag & ST_NOSUID) ||
        prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
        return false;
    return (status.st_mode & S_ISUID && status.st_uid != getuid()) ||
           (status.st_mode & S_ISGID && status.st_mode & S_IXGRP && status.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

static bool has_interpreter(Elf *elf) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP)
            return true;
    return false;
}

/* Whether a dynamic entry with the tag names something that starts so. */
static bool names_library(Elf *elf, GElf_Sxword tag, const char *prefix) {
    GElf_Shdr header;
    Elf_Data *entries = cg_elf_section_of_type(elf, SHT_DYNAMIC, &header);
    GElf_Dyn entry;
    for (int i = 0; entries && gelf_getdyn(entries, i, &entry); i++) {
        const char *name =
            entry.d_tag == tag ? elf_strptr(elf, header.sh_link, entry.d_un.d_val) : NULL;
        if (name && cg_starts_with(name, prefix))
            return true;
    }
    return false;
}

static bool mentions(Elf *elf, const char *section, const char *text) {
    Elf_Data *contents = cg_elf_section_named(elf, section);
    return contents && memmem(contents->d_buf, contents->d_size, text, strlen(text));
}

/* The runtime is known by what survives stripping: it calls dlopen, and holds the names of its
 * errors and of the driver's entries. So does this command, which alone holds the last text. */
static bool has_static_runtime(Elf *elf) {
    return !names_library(elf, DT_NEEDED, "libcudart.so") && mentions(elf, ".dynstr", "dlopen") &&
           mentions(elf, ".rodata", "cudaErrorInsufficientDriver") &&
           mentions(elf, ".rodata", "cuDevicePrimaryCtxRetain") &&
           !mentions(elf, ".rodata", "This is the cuguard command.");
}

struct cg_program cg_program_inspect(const char *name) {
    struct cg_program program = {0};
    char path[PATH_MAX];
    if (!cg_find_program(name, path, sizeof path))
        return program;
    Elf *elf = cg_elf_open(path);
    /* The kernel ignores a script's mode; an unreadable file cannot be one. */
    program.is_privileged = (elf || access(path, R_OK) != 0) && is_privileged(path);
    if (elf) {
        /* The loader itself has no interpreter either, but it does preload. */
        program.is_static = !has_interpreter(elf) && !names_library(elf, DT_SONAME, "ld-");
        program.has_static_runtime = has_static_runtime(elf);
    }
    elf_end(elf);
    return program;
}
