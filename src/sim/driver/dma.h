/* Moving bytes as a device does: unseen by sanitizers and watchpoints, and whatever the protection
 * of the host's pages. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cg_sim_bytes {
    char *at;
    bool is_hosts; /* registered or managed: reached through the host's own mapping */
};

void cg_sim_dma_move(struct cg_sim_bytes to, struct cg_sim_bytes from, size_t size);
void cg_sim_dma_fill(struct cg_sim_bytes to, uint32_t word, size_t size);
/* An aligned word of 4 or 8 bytes, in order with the moves before and after it. */
void cg_sim_dma_store(struct cg_sim_bytes to, uint64_t value, size_t size);
uint64_t cg_sim_dma_load(struct cg_sim_bytes from, size_t size);
