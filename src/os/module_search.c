/* Before _dl_find_object, glibc offers only dl_iterate_phdr, whose lock a signal handler, a forked
 * child or malloc may never get. So the loader's list is read without the lock. Another thread may
 * unload any entry meanwhile: each is copied with care, and is believed only while it is linked. */
#include "os/module_search.h"

#include "os/exports.h"
#include "os/module.h"
#include "os/os.h"
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_REMEMBERED = 4096,
    MOST_WALKED = 1 << 16, /* freed entries might form a circle */
    MOST_ATTEMPTS = 16,
    HEADERS_AT_ONCE = 12
};

/* Three neighbours in the private part of glibc's link map. */
struct header_fields {
    const Elf64_Phdr *headers;
    uintptr_t entry;
    Elf64_Half count;
};

struct entry {
    const struct link_map *map;
    uintptr_t bias, dynamic, start, end, eh_frame_index;
    /* The kernel reserves nothing between the two segments of the loader, so others may lie there.
     */
    uintptr_t widest_gap, gap_bytes;
};

/* The list as last walked. Nobody waits for it: whoever finds it being written walks too. */
static struct {
    _Atomic unsigned version; /* odd while the rest is written */
    unsigned generation;
    size_t count; /* 0 unless the whole list is here */
    struct entry entries[MOST_REMEMBERED];
} seen;

/* For link maps, which lie on the heap. Freeing one leaves it mapped for a while. */
static bool peek(void *copy, const void *from, size_t bytes) {
    uintptr_t first = (uintptr_t)from, last = first + bytes - 1;
    bool is_in_one_page = (first ^ last) < cg_page_size();
    if (!cg_is_readable(first) || (!is_in_one_page && !cg_is_readable(last)))
        return false;
    memcpy(copy, from, bytes);
    return true;
}

/* Where a sandbox refuses the direct way. Returns the bytes read. */
static long read_through_pipe(void *copy, const void *from, size_t bytes) {
    CG_KEEP_ERRNO;
    int ends[2];
    if (syscall(SYS_pipe2, ends, O_CLOEXEC | O_NONBLOCK) != 0) /* out of descriptors */
        return peek(copy, from, bytes) ? (long)bytes : 0;
    long result =
        syscall(SYS_write, ends[1], from, bytes) > 0 ? syscall(SYS_read, ends[0], copy, bytes) : 0;
    syscall(SYS_close, ends[0]);
    syscall(SYS_close, ends[1]);
    return result;
}

/* For a module's own pages, which dlclose unmaps at any moment. */
static bool read_mapped(void *copy, const void *from, size_t bytes) {
    long result = cg_read_through_kernel(copy, (uintptr_t)from, bytes);
    if (result < 0 && result != -EFAULT)
        result = read_through_pipe(copy, from, bytes);
    return result == (long)bytes;
}

/* The place differs between releases. The executable's map shows it, since the values are known. */
static const struct header_fields *header_fields_of(const struct link_map *map) {
    static _Atomic size_t known;
    const size_t beyond_any = 1024;
    for (size_t at = sizeof *map; !known && at < beyond_any; at += sizeof(void *)) {
        const struct header_fields *fields = (const void *)((const char *)_r_debug.r_map + at);
        if ((uintptr_t)fields->headers == getauxval(AT_PHDR) &&
            fields->count == getauxval(AT_PHNUM))
            known = at;
    }
    return known ? (const void *)((const char *)map + known) : NULL;
}

static void add_segment(struct entry *entry, const Elf64_Phdr *segment) {
    uintptr_t start = entry->bias + segment->p_vaddr;
    if (segment->p_type == PT_LOAD) {
        uintptr_t page = cg_align_down(start, cg_page_size());
        if (entry->end && page > entry->end + entry->gap_bytes) {
            entry->widest_gap = entry->end;
            entry->gap_bytes = page - entry->end;
        }
        entry->start = cg_min(entry->start, page);
        entry->end = cg_max(entry->end, start + segment->p_memsz);
    } else if (segment->p_type == PT_GNU_EH_FRAME) {
        entry->eh_frame_index = start;
    }
}

/* The range is empty if the module is on its way out. */
static struct entry describe(const struct link_map *map, const struct link_map *copy) {
    const struct entry empty = {map, copy->l_addr, (uintptr_t)copy->l_ld, .start = UINTPTR_MAX};
    struct entry entry = empty;
    struct header_fields fields;
    if (!peek(&fields, header_fields_of(map), sizeof fields))
        return empty;
    for (size_t done = 0; done < fields.count; done += HEADERS_AT_ONCE) {
        Elf64_Phdr segments[HEADERS_AT_ONCE];
        size_t count = cg_min(fields.count - done, HEADERS_AT_ONCE);
        if (!read_mapped(segments, fields.headers + done, count * sizeof *segments))
            return empty;
        for (size_t i = 0; i < count; i++)
            add_segment(&entry, &segments[i]);
    }
    return entry;
}

/* Also gives the entry's present successor. */
static bool is_loaded(const struct entry *entry, const struct link_map **next) {
    struct link_map copy, before;
    if (!peek(&copy, entry->map, sizeof copy))
        return false;
    *next = copy.l_next;
    return copy.l_addr == entry->bias && (uintptr_t)copy.l_ld == entry->dynamic &&
           (entry->map == _r_debug.r_map ||
            (peek(&before, copy.l_prev, sizeof before) && before.l_next == entry->map));
}

static bool holds(const struct entry *entry, uintptr_t address) {
    return entry->start <= address && address < entry->end &&
           address - entry->widest_gap >= entry->gap_bytes;
}

/* False if the memory cannot tell. The loader only appends, so nothing is new while the last entry
 * is still the last. But a module that was seen on its way out may be back, at the same addresses.
 */
static bool recall(uintptr_t address, struct entry *found) {
    unsigned version = atomic_load_explicit(&seen.version, memory_order_acquire);
    size_t count = seen.count, at = 0;
    if (!count || seen.generation != cg_modules_generation())
        return false;
    bool knows_all = seen.entries[count - 1].end;
    for (; at < count - 1 && !holds(&seen.entries[at], address); at++)
        knows_all &= seen.entries[at].end != 0;
    *found = seen.entries[at];
    atomic_thread_fence(memory_order_acquire);
    const struct link_map *next = NULL;
    return atomic_load_explicit(&seen.version, memory_order_relaxed) == (version & ~1U) &&
           is_loaded(found, &next) && (holds(found, address) || (knows_all && !next));
}

/* Returns the length of the list, or 0 if an entry was unloaded under the walk. */
static size_t walk(uintptr_t address, struct entry *found, bool remembers) {
    size_t count = 0;
    for (const struct link_map *map = _r_debug.r_map; map; count++) {
        struct link_map copy;
        if (count == MOST_WALKED || !peek(&copy, map, sizeof copy))
            return 0;
        struct entry entry = describe(map, &copy);
        if (!is_loaded(&entry, &map))
            return 0;
        if (holds(&entry, address))
            *found = entry;
        if (remembers && count < MOST_REMEMBERED)
            seen.entries[count] = entry;
    }
    return count;
}

static void search_afresh(uintptr_t address, struct entry *found) {
    unsigned version = seen.version & ~1U, generation = cg_modules_generation();
    bool remembers = atomic_compare_exchange_strong(&seen.version, &version, version + 1);
    size_t count = 0;
    *found = (struct entry){0};
    for (int attempt = 0; !count && attempt < MOST_ATTEMPTS; attempt++)
        count = walk(address, found, remembers);
    if (remembers) {
        seen.generation = generation;
        seen.count = count <= MOST_REMEMBERED ? count : 0;
        seen.version = version + 2;
    }
}

bool cg_search_link_maps(uintptr_t address, struct cg_loaded_object *object) {
    struct entry found;
    if (!recall(address, &found))
        search_afresh(address, &found);
    *object = (struct cg_loaded_object){.start = found.start,
                                        .end = found.end,
                                        .map = found.map,
                                        .eh_frame_index = (const void *)found.eh_frame_index};
    return holds(&found, address);
}

static int find_without_glibc(uintptr_t address, struct cg_loaded_object *object) {
    return cg_search_link_maps(address, object) ? 0 : -1;
}

bool cg_find_loaded_object(uintptr_t address, struct cg_loaded_object *object) {
    static __typeof__(find_without_glibc) *_Atomic chosen;
    if (CG_UNLIKELY(!chosen)) {
        void *of_glibc = cg_definition_in(cg_libc(), "_dl_find_object");
        chosen = of_glibc ? of_glibc : (void *)find_without_glibc;
    }
    return chosen(address, object) == 0 && object->map;
}
