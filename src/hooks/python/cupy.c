/* CuPy's pools call hooks that are Python objects. cupy_pools.py installs these functions as such.
 */
#include "events/events.h"
#include "hooks/cuda/capture.h"
#include "hooks/python/interpreter.h"
#include "os/install.h"
#include "report/summary.h"
#include <limits.h>
#include <link.h>
#include <string.h>

static py_object *globals; /* of cupy_pools.py, until it has done its work */
static py_object *address_key, *size_key, *room_key, *device_key;

static size_t number_in(py_object *keywords, py_object *key) {
    py_object *value = keywords ? PY(PyDict_GetItem)(keywords, key) : NULL;
    size_t number = value ? PY(PyLong_AsSize_t)(value) : 0;
    if (number != SIZE_MAX)
        return number;
    PY(PyErr_Clear)();
    return 0;
}

static py_object *ignore(py_object *self, py_object *arguments, py_object *keywords) {
    (void)arguments;
    (void)keywords;
    PY(Py_IncRef)(self);
    return self;
}

/* The native frames would all be CuPy's. */
#define THIS_SITE cg_site_of(&CG_CALLER(), 1)

static py_object *allocated(py_object *self, py_object *arguments, py_object *keywords) {
    /* Only the device's pool passes this. */
    if (!cg_run.sees_into_pool[CG_POOL_OF_CUPY] && keywords &&
        PY(PyDict_GetItem)(keywords, device_key))
        cg_run.sees_into_pool[CG_POOL_OF_CUPY] = true;
    cg_event_tensor_made((struct cg_tensor){.block = {.start = number_in(keywords, address_key),
                                                      .size = number_in(keywords, size_key),
                                                      .allocated = THIS_SITE},
                                            .room = number_in(keywords, room_key),
                                            .shows_room = true},
                         cg_capture_is_under_way());
    return ignore(self, arguments, keywords);
}

static py_object *freed(py_object *self, py_object *arguments, py_object *keywords) {
    cg_event_tensor_freed(number_in(keywords, address_key), THIS_SITE, cg_capture_is_under_way());
    return ignore(self, arguments, keywords);
}

static py_object *grew(py_object *self, py_object *arguments, py_object *keywords) {
    cg_event_pool_grew(number_in(keywords, address_key), number_in(keywords, room_key));
    return ignore(self, arguments, keywords);
}

static void load(void) {
    enum {
        TAKES_KEYWORDS = 3
    };
    static struct py_method methods[] = {{"ignore", ignore, TAKES_KEYWORDS, NULL},
                                         {"allocated", allocated, TAKES_KEYWORDS, NULL},
                                         {"freed", freed, TAKES_KEYWORDS, NULL},
                                         {"grew", grew, TAKES_KEYWORDS, NULL}};
    char path[PATH_MAX];
    if (!cg_installed_path(CG_FILE_CUPY_POOLS, path, sizeof path))
        return;
    address_key = PY(PyUnicode_InternFromString)("mem_ptr");
    size_key = PY(PyUnicode_InternFromString)("size");
    device_key = PY(PyUnicode_InternFromString)("device_id");
    room_key = PY(PyUnicode_InternFromString)("mem_size");
    py_object *none = PY(Py_BuildValue)(""), *functions[CG_COUNT(methods)];
    for (size_t i = 0; i < CG_COUNT(methods); i++)
        functions[i] = PY(PyCFunction_NewEx)(&methods[i], none, NULL);
    globals =
        PY(Py_BuildValue)("{sN s(NNNN)}", "path", PY(PyUnicode_DecodeFSDefault)(path), "functions",
                          functions[0], functions[1], functions[2], functions[3]);
    if (!cg_python_run("with open(path, 'rb') as file:\n"
                       "    exec(compile(file.read(), '<frozen cuguard>', 'exec'))\n"
                       "hook_device_pools(*functions)\n",
                       globals))
        globals = NULL;
}

void cg_cupy_note_import(const struct link_map *module) {
    static bool has_loaded;
    if (globals && cg_python_run("hook_pinned_pools(*functions[1:])", globals))
        globals = NULL;
    if (!has_loaded && strstr(module->l_name, "/cupy/cuda/memory_hook.")) {
        has_loaded = true;
        load();
    }
}
