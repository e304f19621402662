/* The doctor's checks. Each prints its remarks. */
#pragma once

#include "base/compiler.h"

/* For "%d.%d", of a version as CUDA counts: 12040 is 12.4. */
#define CG_DOTTED(version) (version) / 1000, (version) % 1000 / 10

/* False if a file is missing. */
bool cg_doctor_installation(void);
void cg_doctor_self_test(bool simulate);

/* Whether there is a real driver, with a device. Comes before the next two. */
bool cg_doctor_driver(void);
/* Asks that libcudart for its version; given NULL, whichever the loader finds. */
void cg_doctor_runtime(const char *path);
/* Warns if the driver is too old for that version of CUDA. */
void cg_doctor_compare_versions(int runtime);
void cg_doctor_holders(void);

/* Options, other tools and resource limits. */
void cg_doctor_settings(void);
void cg_doctor_asan_options(bool is_in_use);

void cg_doctor_program(const char *path, bool has_gpu);
/* What the environment does to the heap of every program. */
void cg_doctor_any_program(void);

/* debug_information.c */
void cg_doctor_debug_information(const char *path);
