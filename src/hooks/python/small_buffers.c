/* CPython serves up to 512 bytes from arenas of its own, where a buffer has no bounds. But a block
 * that it once took from malloc stays there, however far it shrinks. So the buffers that scripts
 * hand to C begin large. */
#include "hooks/python/interpreter.h"
#include "unwind/python_layout.h"

enum {
    LARGEST_IN_ARENA = 512,
    /* A bytearray gives memory back only when it halves. */
    DETOUR_BYTES = 2 * LARGEST_IN_ARENA + 2
};

static void *allocate_for_ctypes(size_t bytes) {
    if (!bytes || bytes > LARGEST_IN_ARENA)
        return PY(PyMem_Malloc)(bytes);
    void *large = PY(PyMem_Malloc)(LARGEST_IN_ARENA + 1);
    void *exact = large ? PY(PyMem_Realloc)(large, bytes) : NULL;
    return exact ? exact : large;
}

void cg_python_bound_ctypes(const struct link_map *ctypes) {
    cg_redirect_import(ctypes, "PyMem_Malloc", (void *)allocate_for_ctypes);
}

typedef int initialiser(py_object *self, py_object *arguments, py_object *keywords);
static initialiser *initialise_bytearray;

static int initialise_with_bounds(py_object *self, py_object *arguments, py_object *keywords) {
    int error = initialise_bytearray(self, arguments, keywords);
    ptrdiff_t bytes = error ? 0 : PY(PyByteArray_Size)(self);
    if (bytes <= 0 || bytes >= LARGEST_IN_ARENA)
        return error;
    if (PY(PyByteArray_Resize)(self, DETOUR_BYTES) == 0)
        return PY(PyByteArray_Resize)(self, bytes);
    PY(PyErr_Clear)();
    return 0;
}

void cg_python_bound_bytearrays(void) {
    char *type = cg_variable_of(cg_python_module, "PyByteArray_Type");
    if (!type)
        return;
    initialiser **slot = (initialiser **)(type + CG_PY_TYPE_INIT);
    initialise_bytearray = *slot;
    *slot = initialise_with_bounds;
}
