/* Lists the processes that hold a GPU: by NVML, or else by their open files. */
#include "cli/doctor/checks.h"
#include "cli/doctor/errand.h"
#include "cli/doctor/remark.h"
#include <dlfcn.h>
#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_PROCESSES = 1024,
    MODE_EXCLUSIVE_PROCESS = 3,
    TEXT_BYTES = 96
};

/* As NVML's _v2 calls lay it out. */
struct nvml_process {
    unsigned id;
    unsigned long long bytes; /* ULLONG_MAX if unknown */
    unsigned gpu_instance, compute_instance;
};

static unsigned holders;

static bool has_gpu_open(unsigned process) {
    char pattern[TEXT_BYTES];
    snprintf(pattern, sizeof pattern, "/proc/%u/fd/*", process);
    glob_t files = {0};
    bool is_open = false;
    glob(pattern, GLOB_NOSORT, NULL, &files);
    for (size_t i = 0; !is_open && i < files.gl_pathc; i++) {
        char target[TEXT_BYTES] = "";
        is_open = readlink(files.gl_pathv[i], target, sizeof target - 1) > 0 &&
                  fnmatch("/dev/nvidia[0-9]*", target, 0) == 0;
    }
    globfree(&files);
    return is_open;
}

/* In a container NVML gives the host's ids, so a name is trusted only if /proc agrees. */
static void name_holder(unsigned process, const char *holding) {
    char path[TEXT_BYTES], name[TEXT_BYTES] = "";
    snprintf(path, sizeof path, "/proc/%u/comm", process);
    FILE *file = has_gpu_open(process) ? fopen(path, "r") : NULL;
    if (file && fgets(name, sizeof name, file))
        cg_remark(CG_NOTE, "Process %u (%.*s) %s.", process, (int)strcspn(name, "\n"), name,
                  holding);
    else
        cg_remark(CG_NOTE, "Process %u %s.", process, holding);
    if (file)
        fclose(file);
    holders++;
}

static bool list_device(void *nvml, unsigned index) {
    static struct nvml_process processes[MOST_PROCESSES];
    int (*get_device)(unsigned, void **) = dlsym(nvml, "nvmlDeviceGetHandleByIndex_v2");
    int (*get_mode)(void *, int *) = dlsym(nvml, "nvmlDeviceGetComputeMode");
    int (*get_processes)(void *, unsigned *, struct nvml_process *) =
        dlsym(nvml, "nvmlDeviceGetComputeRunningProcesses_v2");
    void *device = NULL;
    int mode = 0;
    unsigned count = MOST_PROCESSES;
    if (!get_device || get_device(index, &device) != 0)
        return false;
    if (get_mode && get_mode(device, &mode) == 0 && mode == MODE_EXCLUSIVE_PROCESS)
        cg_remark(CG_NOTE, "GPU %u is in exclusive mode: one process may use it at a time.", index);
    if (!get_processes || get_processes(device, &count, processes) != 0)
        return false;
    for (unsigned i = 0; i < count && i < MOST_PROCESSES; i++) {
        char holding[TEXT_BYTES];
        if (processes[i].bytes == ULLONG_MAX)
            snprintf(holding, sizeof holding, "holds GPU %u", index);
        else
            snprintf(holding, sizeof holding, "holds %llu MiB of GPU %u",
                     processes[i].bytes / CG_MIB, index);
        name_holder(processes[i].id, holding);
    }
    return true;
}

static bool list_by_nvml(void) {
    void *nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    if (!nvml)
        return false;
    int (*start)(void) = dlsym(nvml, "nvmlInit_v2");
    int (*get_count)(unsigned *) = dlsym(nvml, "nvmlDeviceGetCount_v2");
    int (*get_release)(char *, unsigned) = dlsym(nvml, "nvmlSystemGetDriverVersion");
    unsigned count = 0;
    char release[TEXT_BYTES] = "";
    if (!start || !get_count || start() != 0 || get_count(&count) != 0)
        return false;
    if (get_release && get_release(release, sizeof release - 1) == 0)
        cg_remark(CG_FINE, "The driver's release is %s.", release);
    bool has_listed = false;
    for (unsigned index = 0; index < count; index++)
        has_listed |= list_device(nvml, index);
    return has_listed;
}

static void list_by_open_files(void) {
    glob_t folders = {0};
    glob("/proc/[1-9]*", 0, NULL, &folders);
    for (size_t i = 0; i < folders.gl_pathc; i++) {
        unsigned process = strtoul(basename(folders.gl_pathv[i]), NULL, 10);
        if (process != (unsigned)getpid() && has_gpu_open(process))
            name_holder(process, "has a GPU open");
    }
    globfree(&folders);
}

static void list_holders(const void *unused) {
    (void)unused;
    bool has_nvml = list_by_nvml();
    if (!has_nvml)
        list_by_open_files();
    if (holders)
        cg_remark(CG_NOTE, "Memory that other processes hold can make an allocation fail in a "
                           "correct program. End those that a past run left behind.");
    else
        cg_remark(CG_FINE, "No process holds a GPU, as far as %s shows.",
                  has_nvml ? "NVML" : "/proc");
}

void cg_doctor_holders(void) {
    struct cg_errand errand;
    if (!cg_errand_ask(&errand, list_holders, NULL))
        cg_remark(CG_WARNING, "The search for processes that hold the GPU %s.", errand.ending);
}
