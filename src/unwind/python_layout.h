/* Where each version of CPython keeps what a walk needs, as byte offsets on a 64-bit processor. */
#pragma once

#include <stdint.h>

enum {
    CG_PY_ABSENT = 255,

    CG_PY_TYPE = 8, /* of any object */
    CG_PY_LENGTH = 16,
    CG_PY_BYTES_DATA = 32,
    CG_PY_STRING_STATE = 32,
    CG_PY_TYPE_INIT = 296,
    CG_PY_FIRST_SHIM_OWNER = 3
};

struct cg_python_layout {
    uint8_t minor, first_micro; /* 3.11.0 frees a frame before it unlinks it */
    struct {
        uint8_t top; /* its frame; or its record of the evaluation loop, if that has a `frame` */
        uint8_t frame;
    } thread;
    struct {
        uint8_t previous, code, instruction, is_entry, owner;
    } frame;
    /* Without `bytecode`, an instruction is an index, and each frame has a loop of its own. */
    struct {
        uint8_t file, name, first_line, line_table, bytecode, first_traceable, version;
    } code;
    struct {
        uint8_t ascii, wide;
    } string;
};

/* clang-format off */
#define NO CG_PY_ABSENT
static const struct cg_python_layout cg_python_layouts[] = {
    {10, 0, {24, NO}, {24, 32, 96, NO, NO}, {104, 112, 40, 120,  NO,  NO, NO}, {48, 72}},
    {11, 1, {56,  8}, {48, 32, 56, 68, NO}, {112, 120, 72, 136, 184, 168, NO}, {48, 72}},
    {12, 0, {56,  0}, { 8,  0, 56, NO, 70}, {112, 120, 68, 136, 192, 176, 92}, {40, 56}},
    {13, 0, {72, NO}, { 8,  0, 56, NO, 70}, {112, 120, 68, 136, 200, 184, 92}, {40, 56}},
    {14, 0, {72, NO}, { 8,  0, 56, NO, 74}, {112, 120, 68, 136, 208, 192, 92}, {40, 56}},
};
#undef NO
/* clang-format on */
