/* The calling thread's own thread_local variables, in the modules that were loaded at start-up. */
#include "canary/bounds_parts.h"
#include <link.h>

enum {
    CONTROL_BLOCK_BYTES = 8192 /* and the loader's spare room */
};

struct search {
    uintptr_t address;
    uintptr_t module, storage; /* an address in the module that holds it, and its block */
    size_t total_bytes;
};

static int visit(struct dl_phdr_info *module, size_t size, void *argument) {
    (void)size;
    struct search *search = argument;
    uintptr_t storage = (uintptr_t)module->dlpi_tls_data, loaded = 0;
    size_t bytes = 0;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && !loaded)
            loaded = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_TLS) {
            bytes = segment->p_memsz;
            search->total_bytes += bytes + segment->p_align;
        }
    }
    if (storage && search->address - storage < bytes) {
        search->module = loaded;
        search->storage = storage;
    }
    return 0;
}

enum cg_bounds_verdict cg_thread_local_judge(const struct cg_span *span, struct cg_bounds *bounds) {
    /* All such storage lies round the thread pointer, which spares other copies the search. */
    static _Atomic size_t reach;
    uintptr_t centre = (uintptr_t)__builtin_thread_pointer();
    if (reach && cg_max(centre, span->start) - cg_min(centre, span->start) > reach)
        return CG_BOUNDS_ELSEWHERE;
    struct search search = {.address = span->start};
    dl_iterate_phdr(visit, &search);
    reach = search.total_bytes + CONTROL_BLOCK_BYTES;
    struct cg_global variable;
    if (!search.storage ||
        !cg_symbols_thread_local(search.module, span->start - search.storage, &variable))
        return CG_BOUNDS_ELSEWHERE;
    size_t size = variable.end - variable.start;
    uintptr_t start = search.storage + variable.start;
    bounds->block.space = CG_SPACE_GLOBAL;
    cg_bounds_name(bounds, start, size, &variable.names);
    return cg_span_passes(span, start + size) ? CG_BOUNDS_PAST_VARIABLE : CG_BOUNDS_FIT;
}
