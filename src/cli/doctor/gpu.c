/* Asks the driver and the runtime what they are. Either may hang or crash, so errands load them. */
#include "cli/doctor/checks.h"
#include "cli/doctor/errand.h"
#include "cli/doctor/remark.h"
#include "cli/support.h"
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#define MAJOR(version) ((version) / 1000)
#define SIMULATE "Only `cuguard --simulate` can run CUDA programs here, and it runs no kernel."

enum {
    ERROR_STUB_LIBRARY = 34,
    ERROR_NO_DEVICE = 100,
    ERROR_DRIVER_MISMATCH = 803,
    NAME_BYTES = 256
};

static void *library; /* the one that this errand has loaded */
static struct {
    bool has_gpu;
    int version; /* 0 if there is no real driver */
} * driver;

static void *entry(const char *name) {
    void *function = dlsym(library, name);
    if (!function)
        cg_fail(EXIT_FAILURE, "%s", dlerror());
    return function;
}

/* A failure is explained, and ends the errand. */
static void require(const char *call, int error) {
    if (!error)
        return;
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    int (*get_name)(int, const char **) = dlsym(library, "cuGetErrorName");
    const char *name = NULL;
    if (error == ERROR_STUB_LIBRARY)
        cg_remark(CG_WARNING, "The libcuda that is found is the toolkit's stub. Take the stubs "
                              "folder out of LD_LIBRARY_PATH.");
    else if (error == ERROR_NO_DEVICE && visible)
        cg_remark(CG_WARNING, "The driver shows no GPU. Check CUDA_VISIBLE_DEVICES, which is '%s'.",
                  visible);
    else if (error == ERROR_NO_DEVICE)
        cg_remark(CG_WARNING, "The driver shows no GPU. " SIMULATE);
    else
        cg_remark(
            CG_PROBLEM, "The driver fails without cuguard: error %d (%s) from %s. %s", error,
            get_name && get_name(error, &name) == 0 && name ? name : "unnamed", call,
            error == ERROR_DRIVER_MISMATCH
                ? "libcuda and the kernel's module differ in version: reboot after an upgrade."
                : "See what nvidia-smi and dmesg say.");
    _exit(EXIT_SUCCESS);
}

#define CALL(name, parameters, ...) require(#name, ((int(*) parameters)entry(#name))(__VA_ARGS__))

/* Returns the version, or 0. */
static int describe_library(const char *function, const char *subject) {
    struct link_map *module;
    const char *path = dlinfo(library, RTLD_DI_LINKMAP, &module) == 0 ? module->l_name : "";
    int (*get_version)(int *) = entry(function);
    int version = 0;
    if (get_version(&version) == 0 && version > 0)
        cg_remark(CG_FINE, "%s CUDA %d.%d (%s).", subject, CG_DOTTED(version), path);
    else
        cg_remark(CG_NOTE, "%s did not give its version.", path);
    return version;
}

static void describe_device(int ordinal) {
    int device = 0;
    char name[NAME_BYTES] = "";
    size_t bytes = 0;
    CALL(cuDeviceGet, (int *, int), &device, ordinal);
    CALL(cuDeviceGetName, (char *, int, int), name, sizeof name - 1, device);
    CALL(cuDeviceTotalMem_v2, (size_t *, int), &bytes, device);
    cg_remark(CG_FINE, "GPU %d is %s, with %zu MiB.", ordinal, name, bytes / CG_MIB);
}

static void ask_driver(const void *name) {
    library = dlopen(name, RTLD_NOW);
    if (!library) {
        cg_remark(CG_WARNING, "There is no NVIDIA driver (%s). " SIMULATE, dlerror());
        return;
    }
    if (dlsym(library, "cuguard_simulator_observe")) {
        cg_remark(CG_WARNING, "The driver that is found is cuguard's simulator, which runs no "
                              "kernel. To use a GPU, take it out of LD_LIBRARY_PATH.");
        return;
    }
    driver->version = describe_library("cuDriverGetVersion", "The driver supports");
    int count = 0;
    CALL(cuInit, (unsigned), 0);
    CALL(cuDeviceGetCount, (int *), &count);
    require("cuDeviceGetCount", count ? 0 : ERROR_NO_DEVICE);
    for (int ordinal = 0; ordinal < count; ordinal++)
        describe_device(ordinal);
    driver->has_gpu = true;
}

bool cg_doctor_driver(void) {
    struct cg_errand errand;
    driver = cg_errand_shared(sizeof *driver);
    if (!cg_errand_ask(&errand, ask_driver, "libcuda.so.1"))
        cg_remark(CG_PROBLEM, "The driver %s, without cuguard. See what nvidia-smi and dmesg say.",
                  errand.ending);
    return driver->has_gpu;
}

void cg_doctor_compare_versions(int runtime) {
    if (driver->version && MAJOR(runtime) > MAJOR(driver->version))
        cg_remark(CG_WARNING,
                  "CUDA %d.%d is too new for this driver: its calls will fail, with or without "
                  "cuguard. Upgrade the driver, or build with CUDA %d.",
                  CG_DOTTED(runtime), MAJOR(driver->version));
}

static void ask_runtime(const void *path) {
    static const char *const usual[] = {"libcudart.so", "libcudart.so.13", "libcudart.so.12",
                                        "libcudart.so.11.0"};
    for (size_t i = 0; !library && i < CG_COUNT(usual); i++)
        library = dlopen(path ? path : usual[i], RTLD_NOW);
    if (library)
        cg_doctor_compare_versions(
            describe_library("cudaRuntimeGetVersion", "The shared runtime is"));
    else if (path)
        cg_remark(CG_WARNING, "The shared runtime cannot be loaded: %s.", dlerror());
    else
        cg_remark(CG_NOTE, "No shared CUDA runtime is on the loader's path. Most programs bring "
                           "their own.");
}

void cg_doctor_runtime(const char *path) {
    struct cg_errand errand;
    if (!cg_errand_ask(&errand, ask_runtime, path))
        cg_remark(CG_NOTE, "The shared runtime %s when it was asked for its version.",
                  errand.ending);
}
