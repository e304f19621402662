#include "hooks/messages/attach.h"

#include "base/text.h"
#include "model/owner.h"
#include "os/loader.h"
#include "os/module.h"
#include "report/summary.h"
#include <dlfcn.h>
#include <link.h>

struct cg_message_home cg_message_homes[CG_MESSAGE_LIBRARIES];

static const struct {
    const char *sign; /* a name that only that library defines, and that is hooked */
    bool (*learn)(const struct link_map *module);
} libraries[CG_MESSAGE_LIBRARIES] = {{"PMPI_Waitall", cg_mpi_learn},
                                     {"pncclGroupEnd", cg_nccl_learn}};

static bool has_started;

static void *hook_for(void *function) {
    for (struct cg_message_entry *const *entry = cg_message_entries; *entry; entry++)
        if ((void *)(*entry)->real == function)
            return (void *)(*entry)->hook;
    return NULL;
}

/* A public name that is no alias either calls the profiling one, or stays wholly unseen. */
static bool redirect(const struct link_map *module, struct cg_message_entry *entry) {
    entry->real = (cg_message_function *)cg_definition_in(module, entry->name);
    if (!entry->real)
        return true;
    if (cg_definition_in(module, entry->name + 1) == (void *)entry->real)
        cg_redirect_definition(module, entry->name + 1, (void *)entry->hook);
    cg_redirect_definition(module, entry->name, (void *)entry->hook);
    return cg_definition_in(module, entry->name) == (void *)entry->hook;
}

static bool attach(enum cg_message_library library, const struct link_map *module, void *sign) {
    struct cg_message_home *home = &cg_message_homes[library];
    struct cg_module extent;
    if (!cg_module_of((uintptr_t)sign, &extent) || extent.is_executable ||
        !libraries[library].learn(module))
        return false;
    *home = (struct cg_message_home){extent.start, extent.end, false};
    cg_code_is_system((uintptr_t)sign); /* which spares its short calls of libc their checks */
    bool is_whole = true;
    for (struct cg_message_entry *const *entry = cg_message_entries; *entry; entry++)
        if ((*entry)->library == library)
            is_whole &= redirect(module, *entry);
    for (const struct link_map *user = _r_debug.r_map; user; user = user->l_next)
        cg_rebind_imports(user, extent.start, extent.end, hook_for);
    home->is_attached = is_whole;
    return is_whole;
}

static bool is_hook(const void *function) {
    return cg_is_in_module_of(is_hook, (uintptr_t)function);
}

struct search {
    enum cg_message_library library;
    void *sign;
};

/* Run as dl_iterate_phdr's callback, whose lock keeps out other threads, and keeps modules loaded.
 * The hooks serve one copy of a library at a time. */
static int attach_if_new(struct dl_phdr_info *first, size_t size, void *argument) {
    (void)first;
    (void)size;
    const struct search *search = argument;
    const struct link_map *found = NULL;
    bool has_other = false;
    for (const struct link_map *module = _r_debug.r_map; module; module = module->l_next) {
        void *sign = cg_definition_in(module, libraries[search->library].sign);
        found = sign == search->sign ? module : found;
        has_other |= sign && is_hook(sign);
    }
    if (found && (has_other || !attach(search->library, found, search->sign)))
        cg_run.has_unknown_messages = true;
    return 1;
}

/* Only a library that the handle reaches is sure not to be in the middle of another's dlopen. */
static void look_for_libraries(void *handle) {
    for (size_t library = 0; library < CG_MESSAGE_LIBRARIES; library++) {
        void *sign = cg_definition_anywhere(libraries[library].sign);
        if (sign && has_started)
            sign = cg_real_dlsym(handle, libraries[library].sign);
        if (sign && !is_hook(sign))
            dl_iterate_phdr(attach_if_new, &(struct search){library, sign});
    }
}

void cg_messages_start(void) {
    look_for_libraries(NULL);
    has_started = true;
}

void cg_messages_note_lookup(void *handle, const char *name) {
    static CG_THREAD_LOCAL uintptr_t latest;
    uintptr_t key = (uintptr_t)handle + cg_modules_generation();
    if (!has_started || !name || handle == RTLD_NEXT)
        return;
    if (cg_starts_with(name, "MPI_") || cg_starts_with(name, "nccl") || (handle && key != latest))
        look_for_libraries(handle);
    latest = key;
}
