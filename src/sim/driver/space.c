#include "sim/driver/space.h"
#include "sim/driver/range.h"
#include "sim/driver/store.h"
#include <sys/mman.h>
#include <unistd.h>

enum {
    LARGEST_SMALL = 1 << 20,
    CHUNK = 32 << 20
};

struct region {
    struct cg_sim_range range;
    char *backing;
};

/* Small blocks are cut from chunks, and a freed one waits for the next request of its size. */
static struct arena {
    uintptr_t next, end;
    struct cg_sim_list freed[LARGEST_SMALL / CG_SIM_ALIGNMENT + 1];
} arenas[CG_SIM_SPACES];

static struct cg_sim_range *regions;

char *cg_sim_space_map(size_t size, size_t alignment, int protection) {
    char *wide = mmap(NULL, size + alignment, protection,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (wide == MAP_FAILED)
        return NULL;
    size_t lead = cg_sim_round_up((uintptr_t)wide, alignment) - (uintptr_t)wide;
    if (lead)
        munmap(wide, lead);
    munmap(wide + lead + size, alignment - lead);
    return wide + lead;
}

void cg_sim_space_attach(uintptr_t start, size_t size, char *backing) {
    struct region *region = cg_sim_new(sizeof *region);
    *region = (struct region){{.start = start, .size = size}, backing};
    cg_sim_range_insert(&regions, &region->range);
}

void cg_sim_space_detach(uintptr_t start) {
    struct region *region = cg_sim_range_find(regions, start, 1);
    cg_sim_range_remove(&regions, &region->range);
    cg_sim_delete(region);
}

char *cg_sim_space_backing(uintptr_t address, size_t *size) {
    struct region *region = cg_sim_range_find(regions, address, 1);
    if (!region)
        return NULL;
    size_t offset = address - region->range.start;
    if (*size > region->range.size - offset)
        *size = region->range.size - offset;
    return region->backing + offset;
}

/* Puts shared pages at `start` and returns a second view of them. */
static char *map_twice(char *start, size_t size) {
    if (size / (size_t)sysconf(_SC_PAGESIZE) > (size_t)sysconf(_SC_PHYS_PAGES))
        return NULL;
    int file = memfd_create("cuguard-simulator-pinned", MFD_CLOEXEC);
    if (file < 0)
        return NULL;
    char *view = MAP_FAILED;
    if (!ftruncate(file, (off_t)size) &&
        mmap(start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) == start)
        view = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return view == MAP_FAILED ? NULL : view;
}

static uintptr_t open_region(enum cg_sim_space space, size_t size) {
    char *start = cg_sim_space_map(size, CG_SIM_GRANULE,
                                   space == CG_SIM_MANAGED ? PROT_READ | PROT_WRITE : PROT_NONE);
    if (!start)
        return 0;
    char *backing = start;
    if (space == CG_SIM_DEVICE)
        backing = cg_sim_space_map(size, CG_SIM_GRANULE, PROT_READ | PROT_WRITE);
    else if (space == CG_SIM_PINNED)
        backing = map_twice(start, size);
    if (!backing) {
        munmap(start, size);
        return 0;
    }
    cg_sim_space_attach((uintptr_t)start, size, backing);
    return (uintptr_t)start;
}

uintptr_t cg_sim_space_take(enum cg_sim_space space, size_t size) {
    if (size > LARGEST_SMALL)
        return size >> 40 ? 0 : open_region(space, cg_sim_round_up(size, CG_SIM_GRANULE));
    size = cg_sim_round_up(size, CG_SIM_ALIGNMENT);
    struct arena *arena = &arenas[space];
    struct cg_sim_list *freed = &arena->freed[size / CG_SIM_ALIGNMENT];
    if (freed->count)
        return (uintptr_t)freed->items[--freed->count];
    if (arena->end - arena->next < size) {
        uintptr_t chunk = open_region(space, CHUNK);
        if (!chunk)
            return 0;
        arena->next = chunk;
        arena->end = chunk + CHUNK;
    }
    arena->next += size;
    return arena->next - size;
}

void cg_sim_space_give_back(enum cg_sim_space space, uintptr_t start, size_t size) {
    if (size <= LARGEST_SMALL) {
        size_t units = cg_sim_round_up(size, CG_SIM_ALIGNMENT) / CG_SIM_ALIGNMENT;
        cg_sim_list_add(&arenas[space].freed[units], (void *)start);
        return;
    }
    size = cg_sim_round_up(size, CG_SIM_GRANULE);
    char *backing = cg_sim_space_backing(start, &size);
    cg_sim_space_detach(start);
    munmap((void *)start, size);
    if (space != CG_SIM_MANAGED)
        munmap(backing, size);
}
