#include "sim/driver/store.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    SMALLEST_ORDER = 6,
    SLAB_ORDER = 18
};

struct header {
    struct header *next_free;
    size_t order;
};

static struct header *free_records[SLAB_ORDER];

static void *map(size_t size) {
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        perror("cuguard simulator: no memory for its records");
        abort();
    }
    return start;
}

static void shelve(struct header *record, size_t order) {
    *record = (struct header){free_records[order], order};
    free_records[order] = record;
}

void *cg_sim_new(size_t size) {
    size_t order = SMALLEST_ORDER;
    while (((size_t)1 << order) - sizeof(struct header) < size)
        order++;
    if (order >= SLAB_ORDER) {
        struct header *large = map((size_t)1 << order);
        large->order = order;
        return large + 1;
    }
    if (!free_records[order]) {
        char *slab = map(1 << SLAB_ORDER);
        for (size_t at = 0; at < 1 << SLAB_ORDER; at += (size_t)1 << order)
            shelve((struct header *)(slab + at), order);
    }
    struct header *record = free_records[order];
    free_records[order] = record->next_free;
    return memset(record + 1, 0, size);
}

void cg_sim_delete(void *record) {
    if (!record)
        return;
    struct header *header = (struct header *)record - 1;
    memset(record, 0, sizeof(enum cg_sim_tag));
    if (header->order >= SLAB_ORDER)
        munmap(header, (size_t)1 << header->order);
    else
        shelve(header, header->order);
}

void cg_sim_list_add(struct cg_sim_list *list, void *item) {
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 6;
        void **items = cg_sim_new(list->capacity * sizeof *items);
        if (list->count)
            memcpy(items, list->items, list->count * sizeof *items);
        cg_sim_delete(list->items);
        list->items = items;
    }
    list->items[list->count++] = item;
}

bool cg_sim_list_has(const struct cg_sim_list *list, const void *item) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == item)
            return true;
    return false;
}

void cg_sim_list_remove(struct cg_sim_list *list, const void *item) {
    for (size_t i = list->count; i-- > 0;)
        if (list->items[i] == item)
            list->items[i] = list->items[--list->count];
}

void cg_sim_list_merge(struct cg_sim_list *list, const struct cg_sim_list *from) {
    for (size_t i = 0; i < from->count; i++)
        if (!cg_sim_list_has(list, from->items[i]))
            cg_sim_list_add(list, from->items[i]);
}

void cg_sim_list_clear(struct cg_sim_list *list) {
    cg_sim_delete(list->items);
    *list = (struct cg_sim_list){0};
}
