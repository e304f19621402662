#include "emulator.h"

#include <stdlib.h>
#include <string.h>

static const char not_hidden[] = "qemu-user refuses the clone that hides the helper";
static const char no_filters[] = "qemu-user refuses seccomp filters";
static const char not_listed[] = "/proc shows the helper under qemu's command line";

static const struct {
    const char *test, *reason;
} unsupported[] = {
    {"a_fault_is_known_as_a_read_or_a_write", "qemu-user puts no syndrome in a signal's context"},
    {"freed_addresses_are_bounded_and_yield_to_a_limit", "qemu-user ignores RLIMIT_AS"},
    {"works_beside_the_loader_and_in_its_midst", "qemu-user has no process_vm_readv"},
    {"works_where_process_vm_readv_is_refused", no_filters},
    {"a_loop_reuses_a_large_block_with_no_system_call", no_filters},
    {"the_program_never_sees_the_helper", not_hidden},
    {"nor_does_a_subreaper", not_hidden},
    {"only_the_search_path_is_passed_on", not_listed},
    {"a_hung_helper_is_given_up", not_listed},
    {"a_child_has_its_own_helper_which_ends_with_it", not_listed},
    {"an_interrupted_thread_does_not_wait_for_itself", not_listed},
};

const char *reason_to_skip(const char *test) {
    if (!getenv("CUGUARD_TEST_QEMU"))
        return NULL;
    for (size_t i = 0; i < sizeof unsupported / sizeof *unsupported; i++)
        if (strcmp(unsupported[i].test, test) == 0)
            return unsupported[i].reason;
    return NULL;
}
