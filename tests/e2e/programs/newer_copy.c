/* newer_copy BYTES: copies that many into a block of 64, with a call that came in CUDA 13.2. */
#include <dlfcn.h>
#include <stdlib.h>

int main(int count, char **words) {
    int (*copy)(void *, const void *, size_t, void *, void *) =
        dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemcpyWithAttributesAsync");
    unsigned attributes[6] = {1};
    char *to = malloc(64), *from = calloc(1, 128);
    int error = copy(to, from, strtoul(words[count - 1], NULL, 10), attributes, NULL);
    free(to);
    free(from);
    return error;
}
