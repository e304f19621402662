/* cuguard-probe, the self-test's program: a round trip through the device. It declares what it
 * needs of the driver, so that it builds without one. */
#include "cli/doctor/probe/answers.h"
#include <dlfcn.h>
#include <err.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* The long copy stays inside the page that was pinned, so it does no harm if nothing stops it. */
enum {
    HOST_BYTES = 4000,
    DEVICE_BYTES = 4096,
    PATTERN = 0x5a,
    RESOLVER_VERSION = 12000
};

static void *driver;

/* Finds an entry as the CUDA runtime does, where the driver is new enough for that. */
static void *entry(const char *name, const char *suffix) {
    int (*resolve)(const char *, void **, int, uint64_t, int *) =
        dlsym(driver, "cuGetProcAddress_v2");
    void *function = NULL;
    int status = 0;
    if (resolve && resolve(name, &function, RESOLVER_VERSION, 0, &status) == 0 && function)
        return function;
    char symbol[64];
    snprintf(symbol, sizeof symbol, "%s%s", name, suffix);
    function = dlsym(driver, symbol);
    if (!function)
        errx(1, "%s", dlerror());
    return function;
}

static void require(const char *call, int result) {
    if (result != 0)
        errx(1, "CUDA error %d from %s", result, call);
}

#define CALL(name, suffix, parameters, ...)                                                        \
    require(#name, ((int(*) parameters)entry(#name, suffix))(__VA_ARGS__))

static void enter_context(void) {
    int device = 0;
    void *context = NULL;
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver)
        errx(1, "%s", dlerror());
    CALL(cuInit, "", (unsigned), 0);
    CALL(cuDeviceGet, "", (int *, int), &device, 0);
    CALL(cuDevicePrimaryCtxRetain, "", (void **, int), &context, device);
    CALL(cuCtxSetCurrent, "", (void *), context);
}

/* Pinned memory is checked whoever owns malloc. */
int main(int count, char **arguments) {
    static unsigned char sent[DEVICE_BYTES];
    void *host = NULL;
    uint64_t device = 0;
    bool is_too_long = count > 1 && strcmp(arguments[1], "long-copy") == 0;
    setvbuf(stdout, NULL, _IOLBF, 0); /* answers given before a crash still count */
    enter_context();
    CALL(cuMemHostAlloc, "", (void **, size_t, unsigned), &host, HOST_BYTES, 0);
    CALL(cuMemAlloc, "_v2", (uint64_t *, size_t), &device, DEVICE_BYTES);
    memset(sent, PATTERN, sizeof sent);
    CALL(cuMemcpyHtoD, "_v2", (uint64_t, const void *, size_t), device, sent, sizeof sent);

    int (*download)(void *, uint64_t, size_t) = entry("cuMemcpyDtoH", "_v2");
    printf(CG_ANSWER_LINE "%d\n", __LINE__ + 1);
    int result = download(host, device, is_too_long ? DEVICE_BYTES : HOST_BYTES);
    printf(CG_ANSWER_RETURNED "%d\n", result);
    require("cuMemcpyDtoH", result);

    if (memcmp(host, sent, HOST_BYTES) != 0)
        errx(1, "the bytes that came back are not those that were sent");
    CALL(cuMemFree, "_v2", (uint64_t), device);
    CALL(cuMemFreeHost, "", (void *), host);
    return 0;
}
