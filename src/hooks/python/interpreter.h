/* What the files of this folder share. */
#pragma once

#include "hooks/python/python.h"
#include "os/exports.h"

/* The module that holds CPython, or NULL. */
extern CG_HIDDEN const struct link_map *cg_python_module;

/* The part of CPython's interface that is used here. All of it has one ABI from 3.10 on. */
typedef struct py_object py_object;
typedef py_object *py_function(py_object *self, py_object *arguments, py_object *keywords);
struct py_method {
    const char *name;
    py_function *function;
    int flags;
    const char *help;
};

int Py_IsInitialized(void);
void *PyGILState_GetThisThreadState(void);
int PyGILState_Ensure(void);
void *PyEval_SaveThread(void);
void Py_IncRef(py_object *object);
void Py_DecRef(py_object *object);
py_object *Py_BuildValue(const char *format, ...);
py_object *PyRun_StringFlags(const char *code, int start, py_object *globals, py_object *locals,
                             void *flags);
py_object *PyCFunction_NewEx(struct py_method *method, py_object *self, py_object *module);
py_object *PyUnicode_DecodeFSDefault(const char *path);
py_object *PyUnicode_InternFromString(const char *text);
py_object *PyDict_GetItem(py_object *dictionary, py_object *key);
size_t PyLong_AsSize_t(py_object *number);
void PyErr_Clear(void);
void *PyMem_Malloc(size_t bytes);
void *PyMem_Realloc(void *block, size_t bytes);
ptrdiff_t PyByteArray_Size(py_object *array);
int PyByteArray_Resize(py_object *array, ptrdiff_t bytes);

#define PY(name) CG_DEFINITION_IN(cg_python_module, name)

bool cg_python_holds_gil(void);
/* Runs statements with those globals, under the GIL. Returns false if they raise. */
bool cg_python_run(const char *code, py_object *globals);

/* flush.c: for cg_report_flush_with. */
void cg_python_flush(void (*end)(int signal), bool is_forked);

/* small_buffers.c */
void cg_python_bound_bytearrays(void);
void cg_python_bound_ctypes(const struct link_map *ctypes);

/* cupy.c: for each extension that is about to be imported. */
void cg_cupy_note_import(const struct link_map *module);

/* torch.c: does nothing until PyTorch's CUDA part is loaded, and after that. */
void cg_torch_attach(void);
