#include "hooks/cuda/results.h"

#include "model/owner.h"
#include "model/sample.h"
#include <string.h>

bool cg_results_are_judged(const struct cg_hook *hook) {
    return cg_sample(CG_SAMPLE_RESULTS, hook->call.site, 0) &&
           cg_call_site_is_users(hook->call.site);
}

bool cg_on_result(struct cg_hook *hook, void *result, size_t bytes) {
    return cg_event_will_return(&hook->call, result, bytes);
}

/* The length is only a limit, so the text is fetched to learn its own. */
bool cg_on_device_text(struct cg_hook *hook, char *text, int limit, CUdevice device) {
    char own[256] = "";
    CUresult (*fetch)(char *, int, CUdevice) = hook->real;
    return limit <= 0 || fetch(own, sizeof own - 1, device) != CUDA_SUCCESS ||
           cg_on_result(hook, text, cg_min(strlen(own) + 1, (size_t)limit));
}

static size_t bytes_of(CUpointer_attribute attribute) {
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
        return sizeof(uint64_t);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return sizeof(unsigned);
    default:
        return 1;
    }
}

bool cg_on_pointer_attributes(struct cg_hook *hook, unsigned count,
                              const CUpointer_attribute *attributes, void **values) {
    /* The runtime, which may be a part of the program's module, asks for many at once. */
    const unsigned most = 5;
    for (unsigned i = 0; attributes && values && count <= most && i < count; i++)
        if (!cg_on_result(hook, values[i], bytes_of(attributes[i])))
            return false;
    return true;
}

bool cg_on_pool_attribute(struct cg_hook *hook, CUmemPool_attribute attribute, void *value) {
    bool is_size = attribute >= CU_MEMPOOL_ATTR_RELEASE_THRESHOLD &&
                   attribute <= CU_MEMPOOL_ATTR_USED_MEM_HIGH;
    return cg_on_result(hook, value, is_size ? sizeof(uint64_t) : 1);
}

/* The capacity is only a limit, so the driver is asked how many there are. */
bool cg_on_handle_list(struct cg_hook *hook, void *owner, int arrays, void *first, void *second,
                       const size_t *capacity) {
    CUresult (*one)(void *, void *, size_t *) = hook->real;
    CUresult (*two)(void *, void *, void *, size_t *) = hook->real;
    CUresult (*three)(void *, void *, void *, void *, size_t *) = hook->real;
    size_t count = 0;
    if (!first || !capacity ||
        (arrays == 1   ? one(owner, NULL, &count)
         : arrays == 2 ? two(owner, NULL, NULL, &count)
                       : three(owner, NULL, NULL, NULL, &count)))
        return true;
    size_t bytes = cg_min(count, *capacity) * sizeof(void *);
    return cg_on_result(hook, first, bytes) && cg_on_result(hook, second, bytes);
}
