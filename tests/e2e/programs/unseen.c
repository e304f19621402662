/* Reaches the driver through libc's own dlsym, which cuguard does not see. */
#include "scenario.h"

#include <dlfcn.h>

SCENARIO(bypass) {
    void *libc = dlopen("libc.so.6", RTLD_NOW), *driver = dlopen("libcuda.so.1", RTLD_NOW);
    void *(*look_up)(void *, const char *) = dlvsym(libc, "dlsym", "GLIBC_2.34");
    int (*initialise)(unsigned) = look_up(driver, "cuInit");
    OK(initialise(0));
}
