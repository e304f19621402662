/* Prints what the standard lets a program observe of new and delete. With REPLACES_OPERATORS it
 * brings the two basic operators, and with REPLACES_MALLOC its own malloc and free. */
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <new>

static int allocations, releases, handler_calls;
static volatile size_t too_much = size_t{1} << 60;

#ifdef REPLACES_OPERATORS
void *operator new(size_t size) {
    allocations++;
    if (void *block = malloc(size))
        return block;
    throw std::bad_alloc();
}

void operator delete(void *block) noexcept {
    releases++;
    free(block);
}
#endif

#ifdef REPLACES_MALLOC
extern "C" {
void *__libc_malloc(size_t size);
void __libc_free(void *block);

void *malloc(size_t size) {
    allocations++;
    return __libc_malloc(size);
}

void free(void *block) {
    releases++;
    __libc_free(block);
}
}
#endif

struct alignas(256) Wide {
    char bytes[256];
};

template <typename Allocate> static void attempt(const char *name, Allocate allocate) {
    const char *result = "bad_alloc";
    handler_calls = 0;
    try {
        result = allocate() ? "a block" : "null";
    } catch (const std::bad_alloc &) {
    }
    printf("%s: %s after %d handler calls\n", name, result, handler_calls);
}

static void ask_for_too_much() {
    const std::align_val_t wide{alignof(Wide)};
    attempt("new", [] { return operator new(too_much); });
    attempt("new[]", [] { return operator new[](too_much); });
    attempt("nothrow new", [] { return operator new(too_much, std::nothrow); });
    attempt("nothrow new[]", [] { return operator new[](too_much, std::nothrow); });
    attempt("aligned new", [=] { return operator new(too_much, wide); });
    attempt("aligned nothrow new[]", [=] { return operator new[](too_much, wide, std::nothrow); });
}

int main() {
    delete new (std::nothrow) int; /* cuguard may have to load the shared runtime for these */
    delete[] new (std::nothrow) int[3];
    allocations = releases = 0;
    for (int i = 0; i < 1000; i++) {
        delete new int;
        delete[] new int[3];
        delete new (std::nothrow) int;
        delete[] new (std::nothrow) int[3];
    }
    printf("the program saw %d allocations and %d releases\n", allocations, releases);

    Wide *pair = new Wide[2];
    printf("misaligned by %zu\n", reinterpret_cast<uintptr_t>(pair) % alignof(Wide));
    delete[] pair;

    ask_for_too_much();
    std::set_new_handler([] {
        if (++handler_calls == 3)
            throw std::bad_alloc();
    });
    ask_for_too_much();
    std::set_new_handler([] {
        handler_calls++;
        std::set_new_handler(nullptr);
    });
    ask_for_too_much();
}
