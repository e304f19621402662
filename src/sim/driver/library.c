#include "sim/driver/library.h"
#include "sim/driver/block.h"
#include "sim/driver/device.h"

struct variable {
    struct cg_sim_block *block;
    char name[];
};

struct CUlib_st {
    enum cg_sim_tag tag;
    const Elf64_Ehdr *image; /* NULL if it cannot be read */
    struct cg_sim_list kernels, variables;
};

CUkernel cg_sim_kernel_of(void *handle) {
    if (cg_sim_is(handle, CG_SIM_TAG_FUNCTION))
        return ((CUfunction)handle)->kernel;
    return cg_sim_is(handle, CG_SIM_TAG_KERNEL) ? handle : NULL;
}

static CUresult load(CUlibrary *out, const void *data) {
    if (!out || !data)
        return CUDA_ERROR_INVALID_VALUE;
    *out = cg_sim_new(sizeof **out);
    **out = (struct CUlib_st){.tag = CG_SIM_TAG_LIBRARY, .image = cg_sim_image_open(data)};
    return CUDA_SUCCESS;
}

static CUresult unload(CUlibrary library) {
    if (!cg_sim_is(library, CG_SIM_TAG_LIBRARY))
        return CUDA_ERROR_INVALID_HANDLE;
    for (size_t i = 0; i < library->kernels.count; i++) {
        CUkernel kernel = library->kernels.items[i];
        kernel->function.tag = 0;
        cg_sim_delete(kernel->parameters);
        cg_sim_delete(kernel);
    }
    for (size_t i = 0; i < library->variables.count; i++) {
        struct variable *variable = library->variables.items[i];
        cg_sim_block_destroy(variable->block);
        cg_sim_delete(variable);
    }
    cg_sim_list_clear(&library->kernels);
    cg_sim_list_clear(&library->variables);
    cg_sim_delete(library);
    return CUDA_SUCCESS;
}

static void read_parameters(CUkernel kernel, const Elf64_Ehdr *image) {
    struct cg_sim_parameter parameter;
    while (cg_sim_image_parameter(image, kernel->name, kernel->parameter_count, &parameter))
        kernel->parameter_count++;
    kernel->parameters = cg_sim_new(kernel->parameter_count * sizeof parameter);
    for (size_t i = 0; i < kernel->parameter_count; i++)
        cg_sim_image_parameter(image, kernel->name, i, &kernel->parameters[i]);
    kernel->knows_parameters = true;
}

static CUresult get_kernel(CUkernel *out, CUlibrary library, const char *name) {
    size_t size;
    const void *code;
    if (!out || !name || !cg_sim_is(library, CG_SIM_TAG_LIBRARY))
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < library->kernels.count; i++)
        if (!strcmp(((CUkernel)library->kernels.items[i])->name, name))
            return CG_SIM_GIVE(out, library->kernels.items[i]);
    if (library->image && !cg_sim_image_symbol(library->image, name, &size, &code))
        return CUDA_ERROR_NOT_FOUND;
    CUkernel kernel = cg_sim_new(sizeof *kernel + strlen(name) + 1);
    kernel->tag = CG_SIM_TAG_KERNEL;
    kernel->function = (struct CUfunc_st){CG_SIM_TAG_FUNCTION, kernel};
    kernel->dynamic_shared_limit =
        cg_sim_device_attributes[CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK];
    memcpy(kernel->name, name, strlen(name) + 1);
    if (library->image)
        read_parameters(kernel, library->image);
    cg_sim_list_add(&library->kernels, kernel);
    *out = kernel;
    return CUDA_SUCCESS;
}

static CUresult get_function(CUfunction *out, CUlibrary library, const char *name) {
    CUkernel kernel;
    CG_SIM_TRY(get_kernel(&kernel, library, name));
    return CG_SIM_GIVE(out, &kernel->function);
}

/* Finds a variable, creating it on first use. `size` counts only if the image does not give one. */
static CUresult find_variable(struct cg_sim_block **out, CUlibrary library, const char *name,
                              size_t size, bool managed) {
    const void *value = NULL;
    if (!name || !cg_sim_is(library, CG_SIM_TAG_LIBRARY))
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < library->variables.count; i++) {
        struct variable *variable = library->variables.items[i];
        if (!strcmp(variable->name, name))
            return CG_SIM_GIVE(out, variable->block);
    }
    if (library->image)
        cg_sim_image_symbol(library->image, name, &size, &value);
    if (!size)
        return CUDA_ERROR_NOT_FOUND;
    CG_SIM_TRY(
        cg_sim_block_create(managed ? CG_SIM_MANAGED : CG_SIM_DEVICE, CG_SIM_INTERNAL, size, out));
    char *bytes = cg_sim_space_backing((*out)->range.start, &size);
    if (value)
        memcpy(bytes, value, size);
    else
        memset(bytes, 0, size);
    struct variable *variable = cg_sim_new(sizeof *variable + strlen(name) + 1);
    variable->block = *out;
    memcpy(variable->name, name, strlen(name) + 1);
    cg_sim_list_add(&library->variables, variable);
    return CUDA_SUCCESS;
}

static CUresult get_variable(CUdeviceptr *start, size_t *size, CUlibrary library, const char *name,
                             bool managed) {
    struct cg_sim_block *block;
    CG_SIM_TRY(find_variable(&block, library, name, 0, managed));
    (void)CG_SIM_GIVE(start, block->range.start);
    (void)CG_SIM_GIVE(size, block->range.size);
    return CUDA_SUCCESS;
}

static CUresult declare_variable(CUlibrary library, const char *name, size_t size, bool managed) {
    struct cg_sim_block *block;
    CUresult refusal = cg_sim_enter(CG_SIM_INIT, false);
    return cg_sim_leave(refusal ? refusal : find_variable(&block, library, name, size, managed));
}

const struct cg_sim_private cg_sim_private_table = {declare_variable};

CG_SIM_FREE_ENTRY(cuLibraryLoadData,
                  (CUlibrary * out, const void *data, CUjit_option *jit, void **jit_values,
                   unsigned jit_count, CUlibraryOption *options, void **values, unsigned count),
                  (void)jit, (void)jit_values, (void)jit_count, (void)options, (void)values,
                  (void)count, load(out, data));
CG_SIM_FREE_ENTRY(cuLibraryUnload, (CUlibrary library), unload(library));
CG_SIM_FREE_ENTRY(cuLibraryGetKernel, (CUkernel * out, CUlibrary library, const char *name),
                  get_kernel(out, library, name));
CG_SIM_ENTRY(cuLibraryGetGlobal,
             (CUdeviceptr * start, size_t *size, CUlibrary library, const char *name),
             get_variable(start, size, library, name, false));
CG_SIM_FREE_ENTRY(cuLibraryGetManaged,
                  (CUdeviceptr * start, size_t *size, CUlibrary library, const char *name),
                  get_variable(start, size, library, name, true));
CG_SIM_ENTRY(cuModuleLoadData, (CUmodule * out, const void *data), load((CUlibrary *)out, data));
CG_SIM_ENTRY(cuModuleUnload, (CUmodule module), unload((CUlibrary)module));
CG_SIM_ENTRY(cuModuleGetFunction, (CUfunction * out, CUmodule module, const char *name),
             get_function(out, (CUlibrary)module, name));
CG_SIM_ENTRY(cuModuleGetGlobal_v2,
             (CUdeviceptr * start, size_t *size, CUmodule module, const char *name),
             get_variable(start, size, (CUlibrary)module, name, false));
