/* A driver from the future: it has a second ABI of cuMemFreeHost, and whatever name is asked for.
 */
#include <string.h>

static int any_entry(int value) {
    return value + 1;
}

static int newer_abi(int value) {
    return value + 2;
}

int cuInit(unsigned flags) {
    return (int)flags;
}

int cuMemcpyWithAttributesAsync(void *to, const void *from, size_t bytes, void *attributes,
                                void *stream) {
    memcpy(to, from, bytes);
    return !attributes || stream;
}

int cuGetProcAddress_v2(const char *name, void **entry, int version, unsigned long long flags,
                        void *status) {
    (void)flags;
    (void)status;
    *entry = version >= 99000 && strcmp(name, "cuMemFreeHost") == 0 ? newer_abi : any_entry;
    return 0;
}
