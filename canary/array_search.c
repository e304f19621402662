/* A descriptor may be stale, or not yet set. What makes one credible is that its address and size
 * are exactly the buffer's. */
#include "canary/array_search.h"

#include "canary/array_shape.h"
#include "os/module.h"
#include <string.h>
#include <sys/auxv.h>

enum {
    MAX_FRAMES = 256,
    MAX_MODULES = 32
};

struct search {
    const struct cg_block *buffer;
    uintptr_t address;
    struct cg_array *array;
    /* A view serves only until the array that owns the memory turns up. */
    bool is_found, is_settled;
    struct cg_module modules[MAX_MODULES];
    size_t module_count;
};

static bool is_variable(const struct cg_block *buffer) {
    return buffer->space == CG_SPACE_STACK || buffer->space == CG_SPACE_GLOBAL;
}

static bool fits(const struct search *search, const struct cg_array *array, bool is_view) {
    const struct cg_block *buffer = search->buffer;
    bool is_whole = array->size == buffer->size;
    if (!is_variable(buffer))
        return is_whole;
    /* Other locals may take turns in the same slot. */
    size_t length = strcspn(array->name, "%");
    if (buffer->space == CG_SPACE_STACK &&
        (strncmp(array->name, buffer->name, length) != 0 || buffer->name[length]))
        return false;
    return !is_view && (is_whole || search->address - array->start < array->size);
}

static void consider(struct search *search, const struct cg_array_layouts *layouts,
                     const struct cg_cursor *frame, uintptr_t bias) {
    for (size_t i = 0; i < layouts->count && !search->is_settled; i++) {
        const struct cg_array_layout *layout = &layouts->all[i];
        struct cg_array array;
        if ((layout->is_view && search->is_found) ||
            !cg_array_read(layout, frame, bias, search->buffer, &array) ||
            !fits(search, &array, layout->is_view))
            continue;
        *search->array = array;
        search->is_found = true;
        search->is_settled = !layout->is_view;
    }
}

/* Notes the module that holds the address, for its static arrays. NULL for cuguard itself. */
static const struct cg_module *note_module(struct search *search, uintptr_t address) {
    struct cg_module module;
    if (!cg_module_of(address, &module) ||
        (uintptr_t)cg_array_find - module.start < module.end - module.start)
        return NULL;
    for (size_t i = 0; i < search->module_count; i++)
        if (search->modules[i].start == module.start)
            return &search->modules[i];
    if (search->module_count == MAX_MODULES)
        return NULL;
    search->modules[search->module_count] = module;
    return &search->modules[search->module_count++];
}

static void search_frames(struct search *search, struct cg_cursor frame) {
    for (int depth = 0; depth < MAX_FRAMES && !search->is_settled && cg_unwind_step(&frame);
         depth++) {
        uintptr_t instruction = cg_unwind_instruction(&frame);
        const struct cg_module *module = note_module(search, instruction);
        if (module && frame.cfa)
            consider(search, cg_symbols_arrays_in_frame(instruction), &frame, module->bias);
    }
}

static void search_module(struct search *search, const struct cg_module *module,
                          const struct cg_cursor *any_frame) {
    for (uint64_t page = 0; !search->is_settled;) {
        const struct cg_array_layouts *layouts = cg_symbols_static_arrays(module->start, page);
        consider(search, layouts, any_frame, module->bias);
        if (layouts->next_page <= page)
            break;
        page = layouts->next_page;
    }
}

bool cg_array_find(const struct cg_block *buffer, uintptr_t address, struct cg_array *array) {
    /* A variable without a name is only the room that is left in a frame or a segment. */
    if (!buffer->size || (is_variable(buffer) && !buffer->name))
        return false;
    struct search search = {.buffer = buffer, .address = address, .array = array};
    struct cg_cursor here;
    cg_unwind_here(&here);
    search_frames(&search, here);

    /* At exit, or on another thread, the stack may not pass through the array's module. */
    const uintptr_t *allocator = NULL;
    if (cg_site_frames(buffer->allocated, &allocator))
        note_module(&search, allocator[0] - 1);
    note_module(&search, buffer->start);
    note_module(&search, getauxval(AT_ENTRY));
    for (size_t i = 0; i < search.module_count; i++)
        search_module(&search, &search.modules[i], &here);
    return search.is_found;
}
