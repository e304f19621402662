/* Each way past cuguard to glibc's own functions. */
#include "scenario.h"
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

void libc_free(void *block) __asm__("__libc_free");
void *libc_realloc(void *block, size_t bytes) __asm__("__libc_realloc");
void *libc_malloc(size_t bytes) __asm__("__libc_malloc");
void release_with_next(void *block);

static void exchange_with_plugin(int binding) {
    void *plugin = dlopen(getenv("PLUGIN"), binding | RTLD_DEEPBIND);
    REQUIRE(plugin);
    char *text = ((char *(*)(char *))dlsym(plugin, "exchange"))(strdup("text"));
    text = realloc(text, 300);
    REQUIRE(strcmp(text, "text") == 0);
    free(text);
}

SCENARIO(deep_binding_now) {
    exchange_with_plugin(RTLD_NOW);
}

SCENARIO(deep_binding_lazily) {
    exchange_with_plugin(RTLD_LAZY);
}

SCENARIO(libc_handle) {
    void *libc = dlopen("libc.so.6", RTLD_NOW);
#ifdef __x86_64__
    const char *version = "GLIBC_2.2.5";
#else
    const char *version = "GLIBC_2.17";
#endif
    void *frees[] = {dlsym(libc, "free"), dlsym(libc, "__libc_free"), dlvsym(libc, "free", version),
                     dlvsym(libc, "cfree", version)};
    for (size_t i = 0; i < sizeof frees / sizeof *frees; i++) {
        void (*release)(void *) = (void (*)(void *))frees[i];
        char *text = strdup("text");
        release(text);
        release(fixed ? NULL : text);
        release(((void *(*)(size_t))dlsym(libc, "malloc"))(10));
    }
}

SCENARIO(next_definition) {
    release_with_next(strdup("text"));
}

SCENARIO(inner_names) {
    libc_free(libc_realloc(strdup("text"), 100));
    libc_free(libc_realloc(libc_malloc(10), 100));
}
