#include "os/module.h"

#include "os/module_search.h"
#include "os/os.h"
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

struct segments {
    const Elf64_Phdr *headers;
    size_t count;
};

_Atomic unsigned cg_module_changes;

const char *cg_executable_path(void) {
    static char target[PATH_MAX]; /* threads that race here write the same bytes */
    static const char *_Atomic known;
    if (!known) {
        CG_KEEP_ERRNO;
        /* With no interpreter, the loader was run as the program and /proc names the loader. */
        bool is_named = getauxval(AT_BASE) && syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe",
                                                      target, sizeof target - 1) > 0;
        known = is_named ? target : (const char *)getauxval(AT_EXECFN);
    }
    return known ? known : "";
}

static struct segments segments_of(const struct cg_module *module) {
    if (module->is_executable)
        return (struct segments){(const Elf64_Phdr *)getauxval(AT_PHDR), getauxval(AT_PHNUM)};
    const Elf64_Ehdr *file = (const Elf64_Ehdr *)module->start;
    if (!cg_is_readable(module->start) || memcmp(file->e_ident, ELFMAG, SELFMAG) != 0)
        return (struct segments){0};
    /* A tool that rewrote the file may have moved the headers out of the first segment. */
    if (file->e_phoff + file->e_phnum * sizeof(Elf64_Phdr) > cg_page_size())
        return (struct segments){0};
    return (struct segments){(const Elf64_Phdr *)(module->start + file->e_phoff), file->e_phnum};
}

/* Of an executable with gaps between its segments, the loader reports only one segment. */
static void span_all_segments(struct cg_module *module) {
    struct segments all = segments_of(module);
    for (size_t i = 0; i < all.count; i++) {
        if (all.headers[i].p_type != PT_LOAD)
            continue;
        uintptr_t start = module->bias + all.headers[i].p_vaddr;
        module->start = cg_min(module->start, start);
        module->end = cg_max(module->end, start + all.headers[i].p_memsz);
    }
}

bool cg_module_of(uintptr_t address, struct cg_module *module) {
    struct cg_loaded_object found;
    if (!cg_find_loaded_object(address, &found))
        return false;
    const struct link_map *map = found.map;
    *module = (struct cg_module){
        .path = map->l_name,
        .bias = map->l_addr,
        .start = found.start,
        .end = found.end,
        .is_executable = !map->l_prev && !map->l_name[0],
    };
    if (module->is_executable) {
        module->path = cg_executable_path();
        span_all_segments(module);
    }
    return true;
}

static size_t build_id_among(uintptr_t notes, const Elf64_Phdr *segment, const uint8_t **id) {
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    uintptr_t end = notes + segment->p_filesz;
    while (notes + sizeof(Elf64_Nhdr) <= end) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)notes;
        uintptr_t content = cg_align_up((uintptr_t)(note + 1) + note->n_namesz, alignment);
        if (content + note->n_descsz > end)
            break;
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(note + 1, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
            *id = (const uint8_t *)content;
            return note->n_descsz;
        }
        notes = cg_align_up(content + note->n_descsz, alignment);
    }
    return 0;
}

size_t cg_module_build_id(const struct cg_module *module, const uint8_t **id) {
    struct segments all = segments_of(module);
    size_t length = 0;
    for (size_t i = 0; i < all.count && !length; i++) {
        uintptr_t notes = module->bias + all.headers[i].p_vaddr;
        if (all.headers[i].p_type == PT_NOTE && cg_is_readable(notes))
            length = build_id_among(notes, &all.headers[i], id);
    }
    return length;
}

void cg_modules_changed(void) {
    atomic_fetch_add(&cg_module_changes, 1);
}
