/* Reaches glibc's own free, whether it is linked after cuguard or opened with RTLD_DEEPBIND. */
#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

static void (*next_free)(void *);

__attribute__((constructor)) static void start(void) {
    next_free = (void (*)(void *))dlsym(RTLD_NEXT, "free");
    free(strdup("in a constructor"));
}

void release_with_next(void *block) {
    next_free(block);
}

/* Takes one of the program's blocks, and returns one of its own. */
char *exchange(char *given) {
    char *grown = realloc(given, 5000), *own = malloc(100);
    if (malloc_usable_size(grown) < 5000 || malloc_usable_size(own) < 100)
        abort();
    memcpy(own, grown, strlen(grown) + 1);
    free(grown);
    free(reallocarray(strdup("a copy"), 10, 10));
#ifdef WITH_OPERATORS
    void operator_delete(void *block) __asm__("_ZdlPv");
    operator_delete(strdup("as if from the program's operator new"));
#endif
    return own;
}
