/* The device's address space: where blocks lie, and where the bytes behind an address are kept.
 * Device addresses are closed to the host and backed elsewhere. Pinned memory is mapped twice, so
 * that, like DMA, the device ignores the host's page protection. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum cg_sim_space {
    CG_SIM_DEVICE,
    CG_SIM_PINNED,
    CG_SIM_MANAGED,
    CG_SIM_SPACES
};
enum {
    CG_SIM_ALIGNMENT = 512,
    CG_SIM_GRANULE = 2 << 20
};

/* Returns 0 when there is no room. */
uintptr_t cg_sim_space_take(enum cg_sim_space space, size_t size);
void cg_sim_space_give_back(enum cg_sim_space space, uintptr_t start, size_t size);

/* Maps lazily, for munmap to release; NULL on failure. `alignment` is a multiple of a page. */
char *cg_sim_space_map(size_t size, size_t alignment, int protection);

/* Makes a range reachable by the device, and undoes that. */
void cg_sim_space_attach(uintptr_t start, size_t size, char *backing);
void cg_sim_space_detach(uintptr_t start);

/* The bytes behind an address, cutting `size` to those that are contiguous; NULL if unreachable. */
char *cg_sim_space_backing(uintptr_t address, size_t *size);
