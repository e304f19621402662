/* Memory for the driver's own records. It comes from mmap, so the program's heap and leak checkers
 * never see it, and a small record stays readable once freed, so a stale handle can be refused. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* The first member of every record that is given out as a handle. */
enum cg_sim_tag {
    CG_SIM_TAG_CONTEXT = 0x51a70001,
    CG_SIM_TAG_STREAM,
    CG_SIM_TAG_EVENT,
    CG_SIM_TAG_ARRAY,
    CG_SIM_TAG_POOL,
    CG_SIM_TAG_PHYSICAL,
    CG_SIM_TAG_GRAPH,
    CG_SIM_TAG_NODE,
    CG_SIM_TAG_EXEC,
    CG_SIM_TAG_LIBRARY,
    CG_SIM_TAG_KERNEL,
    CG_SIM_TAG_FUNCTION,
};

static inline bool cg_sim_is(const void *handle, enum cg_sim_tag tag) {
    return handle && (size_t)handle >= 4096 && *(const enum cg_sim_tag *)handle == tag;
}

/* Returns zeroed bytes, or aborts. */
void *cg_sim_new(size_t size);
void cg_sim_delete(void *record);

/* A growing array of pointers; zero is an empty one. */
struct cg_sim_list {
    void **items;
    size_t count, capacity;
};

void cg_sim_list_add(struct cg_sim_list *list, void *item);
bool cg_sim_list_has(const struct cg_sim_list *list, const void *item);
/* Moves the last item into the gap. */
void cg_sim_list_remove(struct cg_sim_list *list, const void *item);
/* Adds those of `from` that `list` lacks. */
void cg_sim_list_merge(struct cg_sim_list *list, const struct cg_sim_list *from);
void cg_sim_list_clear(struct cg_sim_list *list);
