/* Correct code in which one family's blocks reach another's functions. With LIBRARY it is the
 * library, whose path the program takes. Either part may bring operators: see the macros. */
#include <cstdlib>
#include <dlfcn.h>
#include <new>

#define OPAQUE __attribute__((noinline))
#define EXPORTED extern "C" __attribute__((visibility("default")))

#ifdef REPLACES_NEW
OPAQUE static void *take(size_t size) {
    void *volatile block = malloc(size);
    return block;
}

void *operator new(size_t size) {
    return take(size);
}
#endif

#ifdef REPLACES_ALL
void *operator new(size_t size) {
    return malloc(size);
}

void operator delete(void *block) noexcept {
    free(block);
}

void operator delete(void *block, size_t) noexcept {
    free(block);
}
#endif

#ifdef INLINES_ALL
__attribute__((always_inline)) inline void *operator new(size_t size) {
    return malloc(size);
}

__attribute__((always_inline)) inline void operator delete(void *block, size_t) noexcept {
    free(block);
}
#endif

#ifdef LIBRARY
EXPORTED int *make() {
    int *volatile block = new int;
    return block;
}

EXPORTED void destroy(int *block) {
    delete block;
}

EXPORTED void destroy_and_clear(int **block) {
    delete *block;
    *block = nullptr;
}

// The one mistake.
EXPORTED void mismatch() {
    int *volatile block = new int[4];
    free(block);
    block = nullptr;
}
#else
struct Inlined {
    static void *operator new(size_t size) {
        return malloc(size);
    }
    static void *operator new[](size_t size) {
        return ::operator new(size);
    }
};

struct Called {
    OPAQUE static void *operator new(size_t size) {
        return malloc(size);
    }
    OPAQUE static void operator delete[](void *block) {
        ::operator delete(block);
    }
};

template <typename T> static void use_class() {
    T *volatile one = new T, *volatile many = new T[4];
    delete one;
    delete[] many;
}

OPAQUE static void *call(void *(*allocate)(size_t)) {
    void *volatile block = allocate(16);
    return block;
}

// One call reaches malloc until it is a busy one, and then new[].
static void use_pointers() {
    void *(*volatile allocate)(size_t) = malloc;
    for (int i = 0; i < 1000; i++)
        free(call(allocate));
    allocate = operator new[];
    operator delete[](call(allocate));
}

#define IMPORTED(type, name) ((type)dlsym(library, name))

int main(int, char **arguments) {
    void *library = dlopen(arguments[1], RTLD_NOW | (getenv("DEEPBIND") ? RTLD_DEEPBIND : 0));
    if (!library)
        return EXIT_FAILURE;
    for (int i = 0; i < 400; i++) {
        delete IMPORTED(int *(*)(), "make")();
        IMPORTED(void (*)(int *), "destroy")(new int);
        int *block = new int;
        IMPORTED(void (*)(int **), "destroy_and_clear")(&block);
    }
    use_class<Inlined>();
    use_class<Called>();
    use_pointers();
    if (arguments[2])
        IMPORTED(void (*)(), "mismatch")();
}
#endif
