/* `plugin_host LIBRARY ARGUMENT...` runs the main of a shared library, loaded as Python loads an
 * extension. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        puts(dlerror());
        return 1;
    }
    int (*library_main)(int, char **) = dlsym(library, "main");
    return library_main(argc - 1, argv + 1);
}
