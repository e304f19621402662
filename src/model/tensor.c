/* A treap, by address. A node's priority is a hash of its address. */
#include "model/tensor.h"

#include "base/arena.h"
#include "base/lock.h"

struct node {
    struct node *children[2];
    size_t free_run; /* no other node starts within this many bytes of its own start */
    struct cg_tensor tensor;
};

enum {
    SHORTCUT_BITS = 12
};

static struct node *root;
static struct node *shortcuts[1 << SHORTCUT_BITS]; /* by a start that was lately sought */
static struct cg_lock lock;
static struct cg_recycler recycler;
_Atomic size_t cg_tensor_count;

static uintptr_t start_of(const struct node *node) {
    return node->tensor.block.start;
}

static uint64_t priority_of(const struct node *node) {
    uint64_t hash = cg_hash_bits(start_of(node), 64);
    return cg_hash_bits(hash ^ hash >> 32, 64);
}

/* The last node that starts at or below the address, and the first above it. */
struct neighbours {
    struct node *below, *above;
};

static struct neighbours neighbours_of(uintptr_t address) {
    struct node *nearest[2] = {NULL, NULL};
    for (struct node *node = root; node;) {
        bool is_below = start_of(node) <= address;
        nearest[is_below] = node;
        node = node->children[is_below];
    }
    return (struct neighbours){nearest[1], nearest[0]};
}

static bool holds(const struct node *node, uintptr_t address) {
    return node && address - start_of(node) < node->tensor.room;
}

static struct node **shortcut_to(uintptr_t start) {
    return &shortcuts[cg_hash_bits(start, SHORTCUT_BITS)];
}

/* Most questions are about a tensor's start. */
static struct node *at_or_below(uintptr_t address) {
    struct node **shortcut = shortcut_to(address);
    if (*shortcut && start_of(*shortcut) == address)
        return *shortcut;
    struct node *node = neighbours_of(address).below;
    if (node && start_of(node) == address)
        *shortcut = node;
    return node;
}

static struct node *live_at(uintptr_t start) {
    struct node *node = at_or_below(start);
    return node && start_of(node) == start && !node->tensor.block.is_freed ? node : NULL;
}

static void insert(struct node *node) {
    struct node **link = &root;
    while (*link && priority_of(*link) > priority_of(node))
        link = &(*link)->children[start_of(*link) < start_of(node)];
    struct node **ends[] = {&node->children[0], &node->children[1]};
    for (struct node *rest = *link; rest;) {
        bool is_above = start_of(rest) > start_of(node);
        *ends[is_above] = rest;
        ends[is_above] = &rest->children[!is_above];
        rest = *ends[is_above];
    }
    *ends[0] = *ends[1] = NULL;
    *link = node;
    CG_STORE(cg_tensor_count, cg_tensor_count + 1);
}

static void erase(struct node *node) {
    struct node **link = &root;
    while (*link != node)
        link = &(*link)->children[start_of(*link) < start_of(node)];
    if (*shortcut_to(start_of(node)) == node)
        *shortcut_to(start_of(node)) = NULL;
    struct node *sides[] = {node->children[0], node->children[1]};
    while (sides[0] && sides[1]) {
        bool side = priority_of(sides[1]) > priority_of(sides[0]);
        *link = sides[side];
        link = &sides[side]->children[!side];
        sides[side] = *link;
    }
    *link = sides[0] ? sides[0] : sides[1];
    cg_recycler_give(&recycler, node);
    CG_STORE(cg_tensor_count, cg_tensor_count - 1);
}

/* Erases what overlaps the range, but returns a node that starts with it: pools repeat themselves.
 */
static struct node *clear(uintptr_t start, size_t bytes) {
    struct node *same = *shortcut_to(start);
    if (same && start_of(same) == start && bytes <= same->free_run)
        return same;
    for (;;) {
        struct node *last = neighbours_of(start + bytes - 1).below;
        if (!last)
            return NULL;
        if (start_of(last) == start) {
            last->free_run = bytes;
            return last;
        }
        if (start_of(last) + last->tensor.room <= start) {
            last->free_run = cg_min(last->free_run, start - start_of(last));
            return NULL;
        }
        erase(last);
    }
}

/* A signal handler may have interrupted the holder. */
static bool copy_nearest(uintptr_t address, bool wants_next, struct cg_tensor *tensor) {
    if (!cg_tensors_any() || cg_lock_is_own(&lock))
        return false;
    cg_lock(&lock);
    const struct node *node = wants_next ? neighbours_of(address).above : at_or_below(address);
    node = wants_next || holds(node, address) ? node : NULL;
    if (node)
        *tensor = node->tensor;
    cg_unlock(&lock);
    return node;
}

bool cg_tensor_find(uintptr_t address, struct cg_tensor *tensor) {
    return copy_nearest(address, false, tensor);
}

bool cg_tensor_after(uintptr_t address, struct cg_tensor *tensor) {
    return copy_nearest(address, true, tensor);
}

void cg_tensor_add(const struct cg_tensor *tensor) {
    cg_lock(&lock);
    struct node *node = clear(tensor->block.start, tensor->room);
    if (node) {
        node->tensor = *tensor;
    } else if ((node = cg_recycler_take(&recycler, sizeof *node))) {
        node->tensor = *tensor;
        node->free_run = tensor->room;
        insert(node);
    }
    *shortcut_to(tensor->block.start) = node;
    cg_unlock(&lock);
}

bool cg_tensor_free(uintptr_t start, cg_site site, bool forgets, struct cg_tensor *tensor) {
    cg_lock(&lock);
    struct node *node = live_at(start);
    if (node) {
        *tensor = node->tensor;
        node->tensor.block.is_freed = true;
        node->tensor.block.freed = site;
        node->tensor.block.back_guard_bytes = 0;
        if (forgets || tensor->is_forgotten_when_freed)
            erase(node);
    }
    cg_unlock(&lock);
    return node;
}

void cg_tensors_forget(uintptr_t start, size_t bytes) {
    if (!cg_tensors_any() || !bytes)
        return;
    cg_lock(&lock);
    struct node *node = clear(start, bytes);
    if (node) /* it holds nothing, and is likely to be wanted next */
        node->tensor = (struct cg_tensor){.block = {.start = start, .is_freed = true}};
    cg_unlock(&lock);
}

void cg_tensor_visit(uintptr_t start, void (*look)(const struct cg_block *tensor, void *argument),
                     void *argument) {
    cg_lock(&lock);
    const struct node *node = live_at(start);
    if (node)
        look(&node->tensor.block, argument);
    cg_unlock(&lock);
}

struct cg_block cg_tensor_or(uintptr_t address, const struct cg_block *block) {
    struct cg_tensor tensor;
    return cg_tensor_find(address, &tensor) ? tensor.block : *block;
}

void cg_tensors_after_fork(void) {
    root = NULL;
    for (size_t i = 0; cg_tensor_count && i < CG_COUNT(shortcuts); i++)
        shortcuts[i] = NULL;
    recycler = (struct cg_recycler){0};
    cg_tensor_count = 0;
}
