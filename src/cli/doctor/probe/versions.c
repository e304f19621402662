/* Loads the driver or the runtime, and asks what it is. */
#include "cli/doctor/probe/probe.h"
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ERROR_NO_DEVICE = 100,
    NAME_BYTES = 256
};

void *cg_probe_open_driver(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver) {
        printf(CG_ANSWER_ABSENT "%s\n", dlerror());
        exit(EXIT_FAILURE);
    }
    return driver;
}

void *cg_probe_symbol(void *library, const char *name) {
    void *symbol = dlsym(library, name);
    if (!symbol) {
        printf("%s is missing from the library\n", name);
        exit(EXIT_FAILURE);
    }
    return symbol;
}

void cg_probe_require(void *driver, const char *call, int result) {
    if (result == 0)
        return;
    int (*get_name)(int, const char **) = dlsym(driver, "cuGetErrorName");
    const char *name = NULL;
    if (!get_name || get_name(result, &name) != 0 || !name)
        name = "unnamed";
    printf(CG_ANSWER_ERROR "%d (%s) from %s\n", result, name, call);
    exit(EXIT_FAILURE);
}

static void print_version(void *library, const char *function) {
    struct link_map *module;
    if (dlinfo(library, RTLD_DI_LINKMAP, &module) == 0)
        printf(CG_ANSWER_PATH "%s\n", module->l_name);
    int (*get_version)(int *) = cg_probe_symbol(library, function);
    int version = 0;
    if (get_version(&version) == 0)
        printf(CG_ANSWER_VERSION "%d\n", version);
}

static void print_device(void *driver, int ordinal) {
    int (*get)(int *, int) = cg_probe_symbol(driver, "cuDeviceGet");
    int (*get_name)(char *, int, int) = cg_probe_symbol(driver, "cuDeviceGetName");
    int (*get_bytes)(size_t *, int) = cg_probe_symbol(driver, "cuDeviceTotalMem_v2");
    int device = 0;
    char name[NAME_BYTES] = "";
    size_t bytes = 0;
    cg_probe_require(driver, "cuDeviceGet", get(&device, ordinal));
    cg_probe_require(driver, "cuDeviceGetName", get_name(name, sizeof name - 1, device));
    cg_probe_require(driver, "cuDeviceTotalMem", get_bytes(&bytes, device));
    printf(CG_ANSWER_DEVICE "%d is %s, with %zu MiB\n", ordinal, name, (size_t)(bytes / CG_MIB));
}

int cg_probe_driver(void) {
    void *driver = cg_probe_open_driver();
    if (dlsym(driver, "cuguard_simulator_observe"))
        puts(CG_ANSWER_SIMULATED "yes");
    print_version(driver, "cuDriverGetVersion");

    int (*start)(unsigned) = cg_probe_symbol(driver, "cuInit");
    cg_probe_require(driver, "cuInit", start(0));
    int (*get_count)(int *) = cg_probe_symbol(driver, "cuDeviceGetCount");
    int count = 0;
    cg_probe_require(driver, "cuDeviceGetCount", get_count(&count));
    cg_probe_require(driver, "cuDeviceGetCount", count ? 0 : ERROR_NO_DEVICE);
    for (int ordinal = 0; ordinal < count; ordinal++)
        print_device(driver, ordinal);
    return EXIT_SUCCESS;
}

int cg_probe_runtime(const char *library) {
    static const char *const usual[] = {"libcudart.so", "libcudart.so.13", "libcudart.so.12",
                                        "libcudart.so.11.0"};
    void *runtime = library ? dlopen(library, RTLD_NOW) : NULL;
    for (size_t i = 0; !library && !runtime && i < CG_COUNT(usual); i++)
        runtime = dlopen(usual[i], RTLD_NOW);
    if (!runtime) {
        puts(dlerror());
        return EXIT_FAILURE;
    }
    print_version(runtime, "cudaRuntimeGetVersion");
    return EXIT_SUCCESS;
}
