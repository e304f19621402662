#include "emulator.h"

#include <stdlib.h>
#include <string.h>

static const char no_helper[] = "qemu-user refuses the clone that starts the helper";

static const struct {
    const char *test, *reason;
} unsupported[] = {
    {"a_fault_is_known_as_a_read_or_a_write", "qemu-user puts no syndrome in a signal's context"},
    {"freed_addresses_are_bounded_and_yield_to_a_limit", "qemu-user ignores RLIMIT_AS"},
    {"global_is_bounded", no_helper},
    {"constant_is_read_only", no_helper},
    {"a_function_is_named_once", no_helper},
    {"names_are_demangled_and_shortened", no_helper},
    {"the_program_never_sees_the_helper", no_helper},
    {"nor_does_a_subreaper", no_helper},
    {"only_the_search_path_is_passed_on", no_helper},
    {"a_reused_descriptor_is_left_alone", no_helper},
    {"a_hung_helper_is_given_up", no_helper},
    {"a_shortage_of_descriptors_passes", no_helper},
    {"a_child_has_its_own_helper_which_ends_with_it", no_helper},
    {"an_interrupted_thread_does_not_wait_for_itself", no_helper},
    {"threads_on_small_stacks_share_the_helper", no_helper},
};

const char *reason_to_skip(const char *test) {
    if (!getenv("CUGUARD_TEST_QEMU"))
        return NULL;
    for (size_t i = 0; i < sizeof unsupported / sizeof *unsupported; i++)
        if (strcmp(unsupported[i].test, test) == 0)
            return unsupported[i].reason;
    return NULL;
}
