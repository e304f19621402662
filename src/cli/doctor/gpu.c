/* Words what the probe learns from the driver, the runtime and NVML. */
#include "cli/doctor/checks.h"
#include "cli/doctor/errand.h"
#include "cli/doctor/probe/answers.h"
#include "cli/doctor/remark.h"
#include <stdlib.h>

#define MAJOR(version) ((version) / 1000)
#define DOTTED(version) MAJOR(version), (version) % 1000 / 10
#define LINE(text) cg_line_length(text), (text)
#define SIMULATE "Only `cuguard --simulate` can run CUDA programs here, and it runs no kernel."

enum {
    ERROR_STUB_LIBRARY = 34,
    ERROR_NO_DEVICE = 100,
    ERROR_DRIVER_MISMATCH = 803
};

static void explain_failure(const struct cg_errand *errand) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    const char *failure = cg_line_after(errand->output, CG_ANSWER_ERROR);
    int error = cg_number_after(errand->output, CG_ANSWER_ERROR);
    if (error == ERROR_STUB_LIBRARY) {
        cg_remark(CG_WARNING, "The libcuda that is found is the toolkit's stub. Take the stubs "
                              "folder out of LD_LIBRARY_PATH.");
    } else if (error == ERROR_NO_DEVICE && visible) {
        cg_remark(CG_WARNING, "The driver shows no GPU. Check CUDA_VISIBLE_DEVICES, which is '%s'.",
                  visible);
    } else if (error == ERROR_NO_DEVICE) {
        cg_remark(CG_WARNING, "The driver shows no GPU. " SIMULATE);
    } else if (failure) {
        cg_remark(
            CG_PROBLEM, "The driver fails without cuguard: error %.*s. %s", LINE(failure),
            error == ERROR_DRIVER_MISMATCH
                ? "libcuda and the kernel's module differ in version: reboot after an upgrade."
                : "See what nvidia-smi and dmesg say.");
    } else {
        cg_remark(CG_PROBLEM, "The driver %s, without cuguard. See what nvidia-smi and dmesg say.",
                  errand->ending);
        cg_remark_quote(errand->output);
    }
}

struct cg_doctor_driver cg_doctor_driver(const char *probe) {
    struct cg_doctor_driver driver = {0};
    struct cg_errand errand;
    cg_errand_run(&errand, (const char *[]){probe, "driver", NULL});
    const char *absence = cg_line_after(errand.output, CG_ANSWER_ABSENT);
    if (absence) {
        cg_remark(CG_WARNING, "There is no NVIDIA driver (%.*s). " SIMULATE, LINE(absence));
        return driver;
    }
    if (cg_line_after(errand.output, CG_ANSWER_SIMULATED)) {
        cg_remark(CG_WARNING, "The driver that is found is cuguard's simulator, which runs no "
                              "kernel. To use a GPU, take it out of LD_LIBRARY_PATH.");
        return driver;
    }
    int version = cg_number_after(errand.output, CG_ANSWER_VERSION);
    const char *path = cg_line_after(errand.output, CG_ANSWER_PATH);
    if (version > 0 && path) {
        driver.version = version;
        cg_remark(CG_FINE, "The driver supports CUDA %d.%d (%.*s).", DOTTED(version), LINE(path));
    }
    for (const char *gpu = errand.output; (gpu = cg_line_after(gpu, CG_ANSWER_DEVICE));)
        cg_remark(CG_FINE, "GPU %.*s.", LINE(gpu));
    driver.has_gpu = errand.status == 0;
    if (!driver.has_gpu)
        explain_failure(&errand);
    return driver;
}

void cg_doctor_compare_versions(int runtime, const struct cg_doctor_driver *driver) {
    if (driver->version && MAJOR(runtime) > MAJOR(driver->version))
        cg_remark(CG_WARNING,
                  "CUDA %d.%d is too new for this driver: its calls will fail, with or without "
                  "cuguard. Upgrade the driver, or build with CUDA %d.",
                  DOTTED(runtime), MAJOR(driver->version));
}

void cg_doctor_runtime(const char *probe, const char *library,
                       const struct cg_doctor_driver *driver) {
    struct cg_errand errand;
    cg_errand_run(&errand, (const char *[]){probe, "runtime", library, NULL});
    int version = cg_number_after(errand.output, CG_ANSWER_VERSION);
    const char *path = cg_line_after(errand.output, CG_ANSWER_PATH);
    if (version > 0 && path) {
        cg_remark(CG_FINE, "The shared runtime is CUDA %d.%d (%.*s).", DOTTED(version), LINE(path));
        cg_doctor_compare_versions(version, driver);
    } else if (path) {
        cg_remark(CG_NOTE, "The shared runtime, %.*s, did not give its version.", LINE(path));
    } else if (library) {
        cg_remark(CG_WARNING, "The shared runtime, %s, cannot be loaded.", library);
        cg_remark_quote(errand.output);
    } else {
        cg_remark(CG_NOTE, "No shared CUDA runtime is on the loader's path. Most programs bring "
                           "their own.");
    }
}

void cg_doctor_holders(const char *probe) {
    struct cg_errand errand;
    cg_errand_run(&errand, (const char *[]){probe, "holders", NULL});
    const char *release = cg_line_after(errand.output, CG_ANSWER_VERSION);
    if (release)
        cg_remark(CG_FINE, "The driver's release is %.*s.", LINE(release));
    for (const char *gpu = errand.output; (gpu = cg_line_after(gpu, CG_ANSWER_EXCLUSIVE));)
        cg_remark(CG_NOTE, "GPU %.*s is in exclusive mode: one process may use it at a time.",
                  LINE(gpu));
    for (const char *holder = errand.output; (holder = cg_line_after(holder, CG_ANSWER_HOLDER));)
        cg_remark(CG_NOTE, "Process %.*s.", LINE(holder));

    const char *source = cg_line_after(errand.output, CG_ANSWER_SOURCE);
    if (errand.status != 0 || !source)
        cg_remark(CG_WARNING, "The search for processes that hold the GPU %s.", errand.ending);
    else if (cg_line_after(errand.output, CG_ANSWER_HOLDER))
        cg_remark(CG_NOTE, "Memory that other processes hold can make an allocation fail in a "
                           "correct program. End those that a past run left behind.");
    else
        cg_remark(CG_FINE, "No process holds a GPU, as far as %.*s shows.", LINE(source));
}
