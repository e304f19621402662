/* The kernels and variables that nvcc's start-up code registers. Each is loaded on first use. */
#include "sim/runtime/api.h"
#include <pthread.h>
#include <stdlib.h>

enum {
    BUCKETS = 1021
};
enum kind {
    KERNEL,
    VARIABLE,
    MANAGED
};

struct binary {
    struct binary *next;
    const void *image;
    CUlibrary library;
};

struct symbol {
    struct symbol *next;
    struct binary *binary;
    enum kind kind;
    const void *host; /* for a managed variable, the place where its address is kept */
    const char *name;
    size_t size;
    void *loaded; /* the CUkernel or the device address */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct binary *binaries; /* so that no leak check takes them for lost */
static struct symbol *buckets[BUCKETS];

#define FOR_EACH_SYMBOL(symbol)                                                                    \
    for (size_t bucket = 0; bucket < BUCKETS; bucket++)                                            \
        for (struct symbol *symbol = buckets[bucket]; symbol; symbol = symbol->next)

static void *allocate(size_t size) {
    void *record = calloc(1, size);
    if (!record)
        abort();
    return record;
}

static void add(void **binary, enum kind kind, const void *host, const char *name, size_t size) {
    struct symbol *symbol = allocate(sizeof *symbol),
                  **bucket = &buckets[(uintptr_t)host % BUCKETS];
    pthread_mutex_lock(&lock);
    *symbol = (struct symbol){*bucket, (struct binary *)binary, kind, host, name, size, NULL};
    *bucket = symbol;
    pthread_mutex_unlock(&lock);
}

static int load_locked(struct symbol *symbol) {
    cg_rt_entries cu = &cg_rt_legacy;
    CUlibrary *library = &symbol->binary->library;
    CUkernel kernel;
    CUdeviceptr address;
    if (symbol->loaded)
        return 0;
    if (!*library)
        CG_RT_TRY(
            cu->cuLibraryLoadData(library, symbol->binary->image, NULL, NULL, 0, NULL, NULL, 0));
    if (symbol->kind == KERNEL) {
        CG_RT_TRY(cu->cuLibraryGetKernel(&kernel, *library, symbol->name));
        symbol->loaded = kernel;
        return 0;
    }
    CG_RT_TRY(cg_rt_private->declare_variable(*library, symbol->name, symbol->size,
                                              symbol->kind == MANAGED));
    CG_RT_TRY((symbol->kind == MANAGED ? cu->cuLibraryGetManaged : cu->cuLibraryGetGlobal)(
        &address, &symbol->size, *library, symbol->name));
    symbol->loaded = (void *)address;
    if (symbol->kind == MANAGED)
        *(void **)symbol->host = symbol->loaded;
    return 0;
}

static struct symbol *find_locked(const void *host) {
    struct symbol *symbol = buckets[(uintptr_t)host % BUCKETS];
    while (symbol && symbol->host != host)
        symbol = symbol->next;
    return symbol;
}

static struct symbol *find_loaded_locked(const void *loaded, enum kind kind) {
    FOR_EACH_SYMBOL(symbol) {
        if (symbol->kind == kind && symbol->loaded == loaded)
            return symbol;
    }
    return NULL;
}

CUfunction cg_rt_kernel(const void *function) {
    pthread_mutex_lock(&lock);
    struct symbol *symbol = find_locked(function);
    if (symbol && symbol->kind == KERNEL && !load_locked(symbol))
        function = symbol->loaded;
    pthread_mutex_unlock(&lock);
    return (CUfunction)function;
}

const void *cg_rt_host_function(CUkernel kernel) {
    pthread_mutex_lock(&lock);
    struct symbol *symbol = find_loaded_locked(kernel, KERNEL);
    pthread_mutex_unlock(&lock);
    return symbol ? symbol->host : kernel;
}

int cg_rt_variable(const void *host, size_t offset, size_t size, void **address, size_t *whole) {
    pthread_mutex_lock(&lock);
    struct symbol *symbol = find_locked(host);
    if (!symbol && host)
        symbol = find_loaded_locked(host, MANAGED);
    int result = symbol && symbol->kind != KERNEL ? load_locked(symbol) : cudaErrorInvalidSymbol;
    pthread_mutex_unlock(&lock);
    CG_RT_TRY(result);
    if (size > symbol->size || offset > symbol->size - size)
        return cudaErrorInvalidValue;
    CG_RT_TRY(CG_RT_GIVE(whole, symbol->size));
    return CG_RT_GIVE(address, (char *)symbol->loaded + offset);
}

void **__cudaRegisterFatBinary(void *image) {
    struct binary *binary = allocate(sizeof *binary);
    pthread_mutex_lock(&lock);
    *binary = (struct binary){binaries, image, NULL};
    binaries = binary;
    pthread_mutex_unlock(&lock);
    return (void **)binary;
}

void __cudaRegisterFatBinaryEnd(void **binary) {
    (void)binary;
}

/* The loaded library stays: destructors that run later may still use its managed variables. */
void __cudaUnregisterFatBinary(void **binary) {
    pthread_mutex_lock(&lock);
    FOR_EACH_SYMBOL(symbol) {
        if (symbol->binary == (struct binary *)binary)
            symbol->host = &lock; /* an address that no look-up asks for */
    }
    pthread_mutex_unlock(&lock);
}

/* nvcc passes more arguments to these three than are named here. */
void __cudaRegisterFunction(void **binary, const char *host, char *device, const char *name) {
    (void)device;
    add(binary, KERNEL, host, name, 0);
}

void __cudaRegisterVar(void **binary, char *host, char *device, const char *name, int is_extern,
                       size_t size) {
    (void)device, (void)is_extern;
    add(binary, VARIABLE, host, name, size);
}

void __cudaRegisterManagedVar(void **binary, void **host, char *device, const char *name,
                              int is_extern, size_t size) {
    (void)device, (void)is_extern;
    add(binary, MANAGED, host, name, size);
}

/* Called before host code first touches a managed variable. */
char __cudaInitModule(void **binary) {
    int result = cg_rt_need_context();
    pthread_mutex_lock(&lock);
    FOR_EACH_SYMBOL(symbol) {
        if (!result && symbol->kind == MANAGED && symbol->binary == (struct binary *)binary &&
            symbol->host != &lock)
            result = load_locked(symbol);
    }
    pthread_mutex_unlock(&lock);
    return !result;
}
