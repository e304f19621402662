/* A library that replaces malloc and leaves the rest of the family alone. */
#include <dlfcn.h>
#include <stdlib.h>

void *__libc_malloc(size_t size);

void *malloc(size_t size) {
    return __libc_malloc(size);
}

/* The next look-up frees the text of the error that this one leaves. */
__attribute__((constructor)) static void leave_an_error(void) {
    if (getenv("LEAVE_AN_ERROR") && dlsym(RTLD_DEFAULT, "no_such_function"))
        abort();
}
