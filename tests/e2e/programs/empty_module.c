/* Two extension modules with nothing in them, for any CPython 3. */
#include <stddef.h>

struct definition {
    ptrdiff_t references;
    void *type, *initialiser;
    ptrdiff_t index;
    void *copy;
    const char *name;
    void *rest[7];
};

void *PyModuleDef_Init(struct definition *definition);
void *PyInit_memory_hook(void);
void *PyInit_memory(void);

void *PyInit_memory_hook(void) {
    static struct definition definition = {.references = 1, .name = "memory_hook"};
    return PyModuleDef_Init(&definition);
}

void *PyInit_memory(void) {
    static struct definition definition = {.references = 1, .name = "memory"};
    return PyModuleDef_Init(&definition);
}
