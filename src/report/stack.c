#include "report/stack.h"

#include "base/text.h"
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const system_modules[] = {
    "libcuguard.", "libcuda.",  "libcudart", "libcublas",   "libcufft",    "libcusparse",
    "libcusolver", "libcurand", "libcudnn",  "libcutensor", "libnccl",     "libnpp",
    "libnvidia-",  "libnvjpeg", "libc.so",   "libstdc++",   "libc++",      "libgcc_s",
    "libgfortran", "libgomp",   "libomp",    "libasan",     "libclang_rt", "ld-linux",
    "libtorch",    "libc10",    "libmpi",    "libucm",      NULL};

/* Its frames only repeat that Python code was running. */
static const char *const interpreter_modules[] = {"python3",  "python2", "libpython",
                                                  "_ctypes.", "libffi",  NULL};

static const char *const package_folders[] = {"/site-packages/", "/dist-packages/", NULL};
static const char *const python_library_paths[] = {"/lib/python3", "/lib64/python3", "<frozen ",
                                                   "/lib/cuguard/", NULL};
static const char *const python_test_runners[] = {"/_pytest/", "/unittest/case.py", NULL};

static const char *const system_paths[] = {
    "/usr/include/",    "/usr/lib/gcc/",   "/include/c++/",
    "/include/thrust/", "/include/cub/",   "/include/cccl/",
    "/include/crt/",    "/cuda_runtime.h", "/cuda_runtime_api.h",
    "/cuguard.h",       ".cudafe1.stub.c", "/compiler-rt/",
    "/libsanitizer/",   "/pybind11/",      "/torch/include/",
    "/rustc/",          "/rustlib/",       NULL};

static const char *const system_functions[] = {"__device_stub_",
                                               "__wrapper__device_stub_",
                                               "__cudaLaunch",
                                               "__cudart",
                                               "libcudart_static_",
                                               "cudart::",
                                               "__asan",
                                               "__sanitizer",
                                               "__interceptor_",
                                               "___interceptor_",
                                               "operator new",
                                               "operator delete",
                                               "std::",
                                               "__gnu_cxx::",
                                               "thrust::",
                                               "cub::",
                                               "pybind11::",
                                               "MPI_",
                                               "PMPI_",
                                               "MPI::",
                                               NULL};

/* ASan's interceptors keep libc's names, and clang links them into the executable. */
static const char *const intercepted_functions[] = {
    "malloc",   "calloc",  "realloc", "free",    "aligned_alloc", "posix_memalign",
    "memalign", "strdup",  "memcpy",  "memmove", "memset",        "memcmp",
    "strcpy",   "strncpy", "strcat",  "strlen",  "printf_common", NULL};

static const char *const api_prefixes[] = {"cuda",   "cublas", "cufft", "cusparse", "cusolver",
                                           "curand", "cudnn",  "nccl",  NULL};

static const char *const outermost_functions[] = {
    "__libc_start_", "start_thread", "_start", "__asan::AsanThread", "asan_thread_start", NULL};

/* What calls a test says nothing of its bug, and depends on how the test was chosen. */
static const char *const test_runners[] = {"testing::", "Catch::", "doctest::", "boost::unit_test",
                                           NULL};

static bool contains(const char *string, const char *part) {
    return strstr(string, part);
}

static bool equals(const char *string, const char *other) {
    return strcmp(string, other) == 0;
}

static bool is_api_name(const char *name, const char *prefix) {
    if (!cg_starts_with(name, prefix))
        return false;
    char next = name[strlen(prefix)];
    return next >= 'A' && next <= 'Z';
}

static bool matches_any(const char *string, const char *const *patterns,
                        bool (*matches)(const char *, const char *)) {
    for (; string && *patterns; patterns++)
        if (matches(string, *patterns))
            return true;
    return false;
}

static const char *api_name_of(const struct cg_frame *frame) {
    if (frame->is_python)
        return NULL;
    if (frame->name && cg_starts_with(frame->name, "__cudaLaunchKernel"))
        return "cudaLaunchKernel";
    return matches_any(frame->name, api_prefixes, is_api_name) ? frame->name : NULL;
}

static bool is_interpreter(const struct cg_frame *frame) {
    const char *module = frame->module ? cg_base_name(frame->module) : "";
    return equals(module, "python") || matches_any(module, interpreter_modules, cg_starts_with) ||
           (frame->module && contains(frame->module, "/lib-dynload/"));
}

bool cg_frame_is_installed(const struct cg_frame *frame) {
    return frame->is_python ? matches_any(frame->file, package_folders, contains) ||
                                  matches_any(frame->file, python_library_paths, contains)
                            : matches_any(frame->module, package_folders, contains);
}

bool cg_frame_is_system(const struct cg_frame *frame) {
    if (frame->is_python)
        return cg_frame_is_installed(frame);
    return is_interpreter(frame) || cg_frame_is_installed(frame) ||
           (frame->module &&
            matches_any(cg_base_name(frame->module), system_modules, cg_starts_with)) ||
           matches_any(frame->file, system_paths, contains) ||
           matches_any(frame->name, system_functions, cg_starts_with) ||
           (!frame->file && matches_any(frame->name, intercepted_functions, equals));
}

bool cg_frame_runs_tests(const struct cg_frame *frame) {
    return frame->is_python ? matches_any(frame->file, python_test_runners, contains)
                            : matches_any(frame->name, test_runners, cg_starts_with);
}

static bool is_main(const struct cg_frame *frame) {
    return !frame->is_python && frame->name && equals(frame->name, "main");
}

static bool is_beyond_main(const struct cg_frame *frame) {
    return !frame->is_python && matches_any(frame->name, outermost_functions, cg_starts_with);
}

bool cg_frame_is_outermost(const struct cg_frame *frame) {
    return is_main(frame) || is_beyond_main(frame);
}

/* nvcc's host wrapper bears the kernel's name, which its stub holds in mangled form. The wrapper's
 * frame is missing where it ended in a tail call. */
static bool is_wrapper_of(const struct cg_frame *stub, const struct cg_frame *frame) {
    if (!stub || !frame->name)
        return false;
    const char *end = frame->name + strcspn(frame->name, "<");
    const char *start = end;
    while (start > frame->name && start[-1] != ':')
        start--;
    char buffer[256];
    struct cg_text mangled = cg_text_in(buffer, sizeof buffer);
    cg_text_format(&mangled, "%d%.*s", (int)(end - start), (int)(end - start), start);
    return contains(stub->name, buffer);
}

/* A statically linked runtime has no lines, and often no names, up to its public function. */
static size_t count_runtime_frames(const struct cg_frame *const *frames, size_t count) {
    for (size_t i = 0;
         i < count && !frames[i]->is_python && (!frames[i]->file || cg_frame_is_system(frames[i]));
         i++)
        if (api_name_of(frames[i]))
            return i + 1;
    return 0;
}

static void name_call(struct cg_stack *stack, const char *name) {
    size_t length = strcspn(name, "<");
    if (cg_ends_with(name, "_ptds") || cg_ends_with(name, "_ptsz"))
        length -= strlen("_ptds");
    if (length > 3 && name[length - 3] == '_' && name[length - 2] == 'v')
        length -= strlen("_v2");
    struct cg_text text = cg_text_in(stack->call, sizeof stack->call);
    cg_text_append(&text, name, length);
}

static bool has_script(const struct cg_frame *const *frames, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (frames[i]->is_python && !cg_frame_is_system(frames[i]))
            return true;
    return false;
}

/* A deep stack's room goes to the user's frames first. The first of a test runner's ends a trail.
 */
static bool is_padding(const struct cg_frame *const *frames, size_t index, size_t count,
                       size_t kept) {
    const struct cg_frame *frame = frames[index];
    bool is_crowded = kept + count - index > CG_STACK_FRAMES && kept >= CG_STACK_FRAMES / 4;
    return is_interpreter(frame) ||
           (is_crowded && cg_frame_is_installed(frame) && !cg_frame_runs_tests(frame));
}

/* Beside a script's line, native code without one is taken for a library's. */
void cg_stack_select(struct cg_stack *stack, const struct cg_frame *const *frames, size_t count,
                     const char *entry) {
    const char *call = entry ? entry : "";
    bool is_cuda_call = cg_starts_with(call, "cu");
    size_t runtime_frames = is_cuda_call ? count_runtime_frames(frames, count) : 0;
    const struct cg_frame *stub = NULL;
    bool needs_line = has_script(frames, count);
    size_t first = 0;
    for (; first < count; first++) {
        const struct cg_frame *frame = frames[first];
        if (first >= runtime_frames && !cg_frame_is_system(frame) && (frame->file || !needs_line)) {
            first += is_wrapper_of(stub, frame);
            break;
        }
        if (is_cuda_call && api_name_of(frame))
            call = api_name_of(frame);
        if (frame->name && cg_starts_with(frame->name, "__device_stub_"))
            stub = frame;
    }
    name_call(stack, call);

    if (first == count || is_beyond_main(frames[first]))
        first = runtime_frames < count ? runtime_frames : 0; /* none is the user's */
    static const struct cg_frame nowhere;
    stack->frames[0] = &nowhere;
    stack->count = 0;
    for (size_t i = first; i < count && stack->count < CG_STACK_FRAMES; i++) {
        if (stack->count && is_beyond_main(frames[i]))
            break;
        if (!stack->count || !is_padding(frames, i, count, stack->count))
            stack->frames[stack->count++] = frames[i];
        if (is_main(frames[i]))
            break;
    }
}

size_t cg_stack_shown(struct cg_frame shown[CG_STACK_FRAMES], const struct cg_stack *stack,
                      size_t limit, bool wants_all) {
    size_t count = 1;
    shown[0] = *stack->frames[0];
    for (size_t i = 1; i < stack->count &&
                       (wants_all || (count < limit && !cg_frame_runs_tests(stack->frames[i])));
         i++)
        if (wants_all || !cg_frame_is_system(stack->frames[i]) || cg_frame_is_system(shown))
            shown[count++] = *stack->frames[i];
    return count;
}

const char *cg_source_line(const struct cg_frame *frame) {
    static char start[240];
    struct cg_text text = cg_text_in(start, sizeof start);
    struct stat status;
    if (!frame->file || stat(frame->file, &status) != 0 || !S_ISREG(status.st_mode))
        return "";
    int file = open(frame->file, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    char chunk[1024];
    unsigned line = 1;
    for (ssize_t count; line <= frame->line && (count = read(file, chunk, sizeof chunk)) > 0;)
        for (const char *at = chunk; at < chunk + count; line += *at++ == '\n')
            if (line == frame->line && (*at == '\t' || (unsigned char)*at >= ' '))
                cg_text_append(&text, at, 1);
    close(file);
    return start;
}
