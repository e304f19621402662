/* newer_client NAME VERSION: resolves that entry, and says whose it is. Calls it if the driver's.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char **words) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *entry = NULL;
    int (*resolve)(const char *, void **, int, unsigned long long, void *) =
        dlsym(driver, "cuGetProcAddress_v2");
    int (*start)(unsigned) = dlsym(driver, "cuInit");
    Dl_info home;
    if (count != 3 || start(0) ||
        resolve(words[1], &entry, (int)strtol(words[2], NULL, 10), 0, NULL) ||
        !dladdr(entry, &home))
        return EXIT_FAILURE;
    if (strstr(home.dli_fname, "libcuguard.so"))
        puts("wrapped");
    else
        printf("answered %d\n", ((int (*)(int))entry)(40));
    return EXIT_SUCCESS;
}
