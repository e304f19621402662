#include "asan/callbacks.h"

#include "asan/blocks.h"
#include "base/options.h"
#include <link.h>
#include <stdatomic.h>
#include <string.h>

CG_WEAK int __asan_report_present(void);
CG_WEAK void __asan_set_error_report_callback(void (*callback)(const char *text));
CG_WEAK const char *__asan_get_report_description(void);
CG_WEAK void *__asan_get_report_address(void);
CG_WEAK void *__asan_get_report_pc(void);
CG_WEAK int __asan_get_report_access_type(void);
CG_WEAK size_t __asan_get_report_access_size(void);
CG_WEAK void __sanitizer_set_death_callback(void (*callback)(void));
CG_WEAK int __sanitizer_install_malloc_and_free_hooks(void (*allocated)(const volatile void *,
                                                                        size_t),
                                                      void (*freeing)(const volatile void *));

enum {
    ALLOCATION_FRAMES = 20
};

static struct slot {
    void *_Atomic *place; /* among ASan's variables */
    void *_Atomic programs;
} report, death;

static const struct cg_asan_observer *observer;
static bool has_seen_report;
static CG_THREAD_LOCAL uintptr_t being_freed; /* ASan gives no address for a bad free */

/* Drops the frames of ASan's own reporting, which lie inside the pc that it reports. */
static cg_site from_reported_pc(cg_site site) {
    const uintptr_t *frames = NULL;
    size_t count = cg_site_frames(site, &frames);
    for (size_t i = 0; i < count; i++)
        if (frames[i] == (uintptr_t)__asan_get_report_pc())
            return cg_site_intern(frames + i, count - i);
    return site;
}

static void pass_on_error(void) {
    struct cg_asan_error error = {
        .description = __asan_get_report_description(),
        .address = (uintptr_t)__asan_get_report_address(),
        .bytes = __asan_get_report_access_size(),
        .is_access = __asan_get_report_pc(),
        .is_write = __asan_get_report_access_type(),
        .site = from_reported_pc(cg_site_of(&CG_CALLER(), CG_SITE_MAX_FRAMES)),
    };
    if (!error.address &&
        (strstr(error.description, "free") || strstr(error.description, "mismatch")))
        error.address = being_freed;
    /* The program's callbacks have yet to run, so the end is left to ASan. */
    bool halts = cg_options.halt_on_error;
    cg_options.halt_on_error = halts && !report.programs && !death.programs;
    observer->reported(&error);
    cg_options.halt_on_error = halts;
    has_seen_report = true;
}

static void on_report(const char *text) {
    cg_asan_callbacks_keep();
    if (observer)
        pass_on_error();
    if (report.programs)
        ((void (*)(const char *))report.programs)(text);
}

static void on_death(void) {
    if (observer && !has_seen_report && __asan_report_present())
        pass_on_error(); /* the program had only just taken the other slot */
    if (death.programs)
        ((void (*)(void))death.programs)();
    if (observer)
        observer->dying();
}

static void keep(struct slot *slot, void *ours) {
    void *found = slot->place && *slot->place != ours ? atomic_exchange(slot->place, ours) : ours;
    if (found != ours)
        slot->programs = found;
}

void cg_asan_callbacks_keep(void) {
    keep(&report, (void *)on_report);
    keep(&death, (void *)on_death);
}

/* A module's variables follow its code. */
static int find_places(struct dl_phdr_info *module, size_t size, void *code) {
    (void)size;
    bool is_runtime = false;
    for (const Elf64_Phdr *segment = module->dlpi_phdr;
         segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        is_runtime |= segment->p_type == PT_LOAD && (uintptr_t)code - start < segment->p_memsz;
        if (!is_runtime || segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;
        for (void *_Atomic *word = (void *)cg_align_up(start, sizeof *word);
             (uintptr_t)word < start + segment->p_memsz && !(report.place && death.place); word++) {
            report.place = *word == (void *)on_report ? word : report.place;
            death.place = *word == (void *)on_death ? word : death.place;
        }
    }
    return is_runtime;
}

void cg_asan_callbacks_take(void) {
    __asan_set_error_report_callback(on_report);
    __sanitizer_set_death_callback(on_death);
    dl_iterate_phdr(find_places, (void *)__sanitizer_set_death_callback);
}

static void on_allocated(const volatile void *address, size_t size) {
    cg_asan_callbacks_keep();
    cg_site site = cg_site_of(&CG_CALLER(), ALLOCATION_FRAMES);
    cg_asan_blocks_add((uintptr_t)address, size, site);
    cg_asan_excuse_if_drivers((uintptr_t)address, site);
}

static void on_freeing(const volatile void *address) {
    cg_asan_callbacks_keep();
    being_freed = (uintptr_t)address;
    cg_asan_blocks_remove((uintptr_t)address);
    observer->freeing((uintptr_t)address, &CG_CALLER());
}

void cg_asan_observe(const struct cg_asan_observer *new_observer) {
    if (!cg_asan_is_present())
        return;
    observer = new_observer;
    cg_asan_callbacks_keep();
    __sanitizer_install_malloc_and_free_hooks(on_allocated, on_freeing);
}
