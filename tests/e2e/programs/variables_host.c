/* Loads, uses and unloads two libraries in turn. The mistake is in the second. */
#include "common.h"

#include <dlfcn.h>

static int download(void *destination, size_t bytes) {
    return cudaMemcpy(destination, device_scratch(), bytes, DOWN);
}

static void use_library(const char *setting, const char *function, size_t excess) {
    void *library = dlopen(getenv(setting), RTLD_NOW);
    REQUIRE(library);
    int (*use)(int (*)(void *, size_t), size_t) = dlsym(library, function);
    OK(use(download, excess));
    OK(dlclose(library));
}

static void use_both(const char *function) {
    device_scratch();
    use_library("FIRST_LIBRARY", function, 0);
    use_library("SECOND_LIBRARY", function, pick(1, 0));
}

SCENARIO(plugin_local) {
    use_both("use_local");
}

SCENARIO(plugin_table) {
    use_both("use_global");
}
