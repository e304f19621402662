/* A Python interpreter in this process, and the frameworks that it loads. cuguard is built without
 * their headers, and links none of them. */
#pragma once

#include "base/compiler.h"

struct link_map;

/* For the library's constructor, once faults reach cuguard. */
void cg_python_start(void);
/* The program looks a name up in a module. For an extension's entry point, the interpreter is
 * about to import it: the GIL is held, and Python code may run. */
void cg_python_note_lookup(void *module, const char *name);
void cg_python_note_first_cuda_call(void);
