#include "hooks/python/interpreter.h"

#include "base/text.h"
#include "os/loader.h"
#include "report/report.h"
#include "report/summary.h"
#include "unwind/python.h"
#include <dlfcn.h>
#include <string.h>

const struct link_map *cg_python_module;

/* PyGILState_Check always says yes, once there has been a second interpreter. */
bool cg_python_holds_gil(void) {
    void *(*current)(void) = cg_definition_in(cg_python_module, "PyThreadState_GetUnchecked");
    if (!current)
        current = cg_definition_in(cg_python_module, "_PyThreadState_UncheckedGet");
    void *own = PY(PyGILState_GetThisThreadState)();
    return own && current && current() == own;
}

bool cg_python_run(const char *code, py_object *globals) {
    const int statements = 257;
    py_object *result =
        globals ? PY(PyRun_StringFlags)(code, statements, globals, globals, NULL) : NULL;
    if (!result)
        PY(PyErr_Clear)();
    PY(Py_DecRef)(result);
    return result;
}

static bool owns_heap(void) {
    return !cg_run.malloc_owner || cg_run.has_asan;
}

void cg_python_start(void) {
    cg_python_module = cg_earlier_module_with("Py_GetVersion");
    if (!cg_python_module)
        cg_python_module = cg_next_module_with("Py_GetVersion");
    if (!cg_python_module)
        return;
    cg_report_flush_with(cg_python_flush);
    if (!cg_python_frames_start(cg_python_module))
        cg_run.has_unknown_python = true;
    else if (owns_heap())
        cg_python_bound_bytearrays();
}

void cg_python_note_lookup(void *module, const char *name) {
    if (!cg_python_module || !name || module == RTLD_DEFAULT || module == RTLD_NEXT ||
        !cg_starts_with(name, "PyInit_") || !PY(Py_IsInitialized)() || !cg_python_holds_gil())
        return;
    if (strcmp(name, "PyInit__C") == 0)
        cg_torch_attach();
    if (!cg_python_is_read)
        return;
    if (strcmp(name, "PyInit__ctypes") == 0 && owns_heap())
        cg_python_bound_ctypes(module);
    cg_cupy_note_import(module);
}

/* An interpreter that came by dlopen may go by dlclose, so it is not read. */
void cg_python_note_first_cuda_call(void) {
    if (!cg_python_module && (cg_is_loaded("libpython3") || cg_is_loaded("libpypy")))
        cg_run.has_unknown_python = true;
    cg_torch_attach();
}
