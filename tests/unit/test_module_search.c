/* The search of link maps that old glibc needs, against the loader's own account. */
#include "runner.h"

#include "os/module_search.h"
#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum {
    LOADS = 1000
};

static int compare(struct dl_phdr_info *module, size_t size, void *unused) {
    (void)size;
    (void)unused;
    for (const Elf64_Phdr *at = module->dlpi_phdr; at < module->dlpi_phdr + module->dlpi_phnum;
         at++) {
        if (at->p_type != PT_LOAD && at->p_type != PT_GNU_EH_FRAME)
            continue;
        uintptr_t start = module->dlpi_addr + at->p_vaddr;
        struct cg_loaded_object found;
        ck_assert(cg_search_link_maps(start + at->p_memsz - 1, &found));
        ck_assert_ptr_eq(found.map->l_name, module->dlpi_name);
        ck_assert_uint_le(found.start, start);
        if (at->p_type == PT_GNU_EH_FRAME)
            ck_assert_ptr_eq(found.eh_frame_index, (void *)start);
    }
    return 0;
}

static bool is_found(const void *address) {
    return cg_search_link_maps((uintptr_t)address, &(struct cg_loaded_object){0});
}

START_TEST(finds_every_segment_and_nothing_else) {
    void *block = malloc(1);
    ck_assert(!is_found(NULL) && !is_found(block) && !is_found(&block));
    dl_iterate_phdr(compare, NULL);
    free(block);
}
END_TEST

/* Nothing here calls cg_modules_changed, as when glibc unloads a module of its own. */
START_TEST(follows_loading_and_unloading) {
    static const char *const names[] = {LIBRESOLV_SO, LIBBROKENLOCALE_SO, LIBANL_SO};
    dl_iterate_phdr(compare, NULL);
    for (size_t i = 0; i < 2 * CG_COUNT(names); i++) {
        struct link_map *library = dlopen(names[i % CG_COUNT(names)], RTLD_NOW);
        const void *inside = library->l_ld;
        dl_iterate_phdr(compare, NULL);
        dlclose(library);
        if (i % 2)
            ck_assert(!is_found(inside));
    }
}
END_TEST

static const void *lasting, *_Atomic passing;
static _Atomic int mistakes;
static _Atomic bool is_done;

static void look(int signal) {
    is_found(passing);
    mistakes += !is_found(lasting) || is_found(&signal);
}

static void *keep_looking(void *loader) {
    while (!is_done) {
        look(0);
        pthread_kill(*(pthread_t *)loader, SIGUSR1);
    }
    return NULL;
}

static void look_beside_the_loader(void) {
    lasting = ((struct link_map *)dlopen(LIBBROKENLOCALE_SO, RTLD_NOW))->l_ld;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = look, .sa_flags = SA_RESTART}, NULL);
    pthread_t self = pthread_self(), other;
    pthread_create(&other, NULL, keep_looking, &self);
    for (int i = 0; i < LOADS; i++) {
        struct link_map *library = dlopen(LIBRESOLV_SO, RTLD_NOW);
        passing = library->l_ld;
        mistakes += !is_found(passing);
        dlclose(library);
    }
    is_done = true;
    pthread_join(other, NULL);
    ck_assert_int_eq(mistakes, 0);
}

START_TEST(works_beside_the_loader_and_in_its_midst) {
    look_beside_the_loader();
}
END_TEST

/* As in some containers. */
START_TEST(works_where_process_vm_readv_is_refused) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L);
    const struct sock_fprog filter = {CG_COUNT(rules), rules};
    ck_assert_int_eq(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
    dl_iterate_phdr(compare, NULL);
    look_beside_the_loader();
}
END_TEST

Suite *test_suite(void) {
    return SUITE_OF("module_search", finds_every_segment_and_nothing_else,
                    follows_loading_and_unloading, works_beside_the_loader_and_in_its_midst,
                    works_where_process_vm_readv_is_refused);
}
