/* A driver and an NVML for the doctor's tests. FAILURE says how the driver fails. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int cuDriverGetVersion(int *version) {
    *version = 11040;
    return 0;
}

int cuInit(unsigned flags) {
    (void)flags;
    const char *failure = getenv("FAILURE");
    if (!failure || strcmp(failure, "crash") == 0)
        abort();
    if (strcmp(failure, "hang") == 0)
        pause();
    return (int)strtol(failure, NULL, 10);
}

struct process {
    unsigned id;
    unsigned long long bytes;
    unsigned instances[2];
};

int nvmlInit_v2(void) {
    return 0;
}

int nvmlDeviceGetCount_v2(unsigned *count) {
    *count = 1;
    return 0;
}

int nvmlSystemGetDriverVersion(char *release, unsigned capacity) {
    snprintf(release, capacity, "470.1");
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device) {
    *device = NULL;
    return (int)index;
}

int nvmlDeviceGetComputeRunningProcesses_v2(void *device, unsigned *count, struct process *list) {
    (void)device;
    list[0] = (struct process){.id = 41, .bytes = 300 << 20};
    list[1] = (struct process){.id = 42, .bytes = -1ULL};
    *count = 2;
    return 0;
}

int cuDeviceGetCount(int *count) {
    *count = 1;
    return 0;
}

int cuDeviceGet(int *device, int ordinal) {
    *device = ordinal;
    return 0;
}

int cuDeviceGetName(char *name, int capacity, int device) {
    snprintf(name, (size_t)capacity, "Model %d", device);
    return 0;
}

int cuDeviceTotalMem_v2(size_t *bytes, int device) {
    *bytes = 512 << 20;
    return device;
}
