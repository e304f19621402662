#include "os/page_map.h"

#include "os/os.h"
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const uint64_t IS_PRESENT = 1ULL << 63, IS_SWAPPED = 1ULL << 62, IS_EXCLUSIVE = 1ULL << 56;

static bool read_entry(struct cg_page_map *map, uintptr_t address, uint64_t *entry) {
    CG_KEEP_ERRNO;
    uintptr_t page = address / cg_page_size();
    uintptr_t first = cg_align_down(page, CG_COUNT(map->entries));
    if (first != map->first_page &&
        syscall(SYS_pread64, map->descriptor, map->entries, sizeof map->entries,
                first * sizeof *entry) != sizeof map->entries) {
        cg_page_map_close(map);
        return false;
    }
    map->first_page = first;
    *entry = map->entries[page - first];
    return true;
}

void cg_page_map_open(struct cg_page_map *map, bool is_wanted) {
    CG_KEEP_ERRNO;
    map->descriptor =
        is_wanted ? (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/pagemap", O_RDONLY | O_CLOEXEC)
                  : -1;
    map->first_page = UINTPTR_MAX;
    /* An emulated kernel may answer with zeros. This page has just been written. */
    uint64_t own = 0;
    if (map->descriptor >= 0 &&
        !(read_entry(map, (uintptr_t)map, &own) && own & IS_PRESENT && own & IS_EXCLUSIVE))
        cg_page_map_close(map);
}

bool cg_page_map_shows_shared(struct cg_page_map *map, uintptr_t start, size_t bytes) {
    uint64_t entry = 0;
    for (uintptr_t at = start; at < start + bytes; at += cg_page_size())
        if (map->descriptor < 0 || !read_entry(map, at, &entry) ||
            entry & (IS_SWAPPED | IS_EXCLUSIVE))
            return false;
    return true;
}

void cg_page_map_close(struct cg_page_map *map) {
    CG_KEEP_ERRNO;
    if (map->descriptor >= 0)
        syscall(SYS_close, map->descriptor);
    map->descriptor = -1;
}
