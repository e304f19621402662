/* The doctor's checks. Each prints its remarks. `probe` is the path of cuguard-probe. */
#pragma once

#include "base/compiler.h"

struct cg_doctor_driver {
    bool has_gpu; /* a real driver, with a device */
    int version;  /* as CUDA counts: 12040 for 12.4; 0 if there is no real driver */
};

/* Returns the probe's path, which the caller frees; or NULL if a file is missing. */
char *cg_doctor_installation(void);
void cg_doctor_self_test(const char *probe, bool simulate);

struct cg_doctor_driver cg_doctor_driver(const char *probe);
/* Asks that libcudart for its version; given NULL, whichever the loader finds. */
void cg_doctor_runtime(const char *probe, const char *library,
                       const struct cg_doctor_driver *driver);
/* Warns if the driver is too old for that version of CUDA. */
void cg_doctor_compare_versions(int runtime, const struct cg_doctor_driver *driver);
void cg_doctor_holders(const char *probe);

void cg_doctor_options(void);
void cg_doctor_attached_tools(void);
void cg_doctor_limits(void);
void cg_doctor_asan_options(bool is_in_use);

/* The caller frees the path. A program that is not there ends the process with a message. */
char *cg_doctor_find_program(const char *name);
void cg_doctor_program(const char *probe, const char *path, const struct cg_doctor_driver *driver);
/* What the environment does to the heap of every program. */
void cg_doctor_any_program(const char *probe);
