/* Lists the processes that hold a GPU: by NVML, or else by their open files. */
#include "cli/doctor/probe/probe.h"
#include <ctype.h>
#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEVICE_FILE "/dev/nvidia"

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

static bool has_gpu_open(unsigned process) {
    char path[TEXT_BYTES];
    snprintf(path, sizeof path, "/proc/%u/fd", process);
    DIR *files = opendir(path);
    if (!files)
        return false;
    bool is_open = false;
    for (struct dirent *file; !is_open && (file = readdir(files));) {
        char target[TEXT_BYTES] = "";
        is_open = readlinkat(dirfd(files), file->d_name, target, sizeof target - 1) > 0 &&
                  strncmp(target, DEVICE_FILE, strlen(DEVICE_FILE)) == 0 &&
                  isdigit((unsigned char)target[strlen(DEVICE_FILE)]);
    }
    closedir(files);
    return is_open;
}

/* In a container NVML gives the host's ids, so a name is trusted only if /proc agrees. */
static void start_holder(unsigned process) {
    char path[TEXT_BYTES], name[TEXT_BYTES];
    snprintf(path, sizeof path, "/proc/%u/comm", process);
    printf(CG_ANSWER_HOLDER "%u", process);
    FILE *file = has_gpu_open(process) ? fopen(path, "r") : NULL;
    if (!file)
        return;
    if (fgets(name, sizeof name, file))
        printf(" (%.*s)", (int)strcspn(name, "\n"), name);
    fclose(file);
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
        printf(CG_ANSWER_EXCLUSIVE "%u\n", index);
    if (!get_processes || get_processes(device, &count, processes) != 0)
        return false;
    for (unsigned i = 0; i < count && i < MOST_PROCESSES; i++) {
        start_holder(processes[i].id);
        if (processes[i].bytes == ULLONG_MAX)
            printf(" holds GPU %u\n", index);
        else
            printf(" holds %llu MiB of GPU %u\n", processes[i].bytes / CG_MIB, index);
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
        printf(CG_ANSWER_VERSION "%s\n", release);
    bool has_listed = false;
    for (unsigned index = 0; index < count; index++)
        has_listed |= list_device(nvml, index);
    return has_listed;
}

static bool list_by_open_files(void) {
    DIR *processes = opendir("/proc");
    if (!processes)
        return false;
    for (struct dirent *entry; (entry = readdir(processes));) {
        unsigned process = strtoul(entry->d_name, NULL, 10);
        if (process && process != (unsigned)getpid() && has_gpu_open(process)) {
            start_holder(process);
            puts(" has a GPU open");
        }
    }
    closedir(processes);
    return true;
}

int cg_probe_holders(void) {
    if (list_by_nvml())
        puts(CG_ANSWER_SOURCE "NVML");
    else if (list_by_open_files())
        puts(CG_ANSWER_SOURCE "/proc");
    else
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
}
