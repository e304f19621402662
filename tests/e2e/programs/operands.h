/* Buffers for the scenarios that try one copy or memset each. A buffer is exactly as large as the
 * scenario says, except that the variant "destination" or "source" makes that one SHORTFALL bytes
 * smaller. After the scenario the destination is checked: written in the twin, else untouched. */
#pragma once

#include "scenario.h"

#include <cuda.h>

enum {
    SHORTFALL = 16,
    FILL = 0x5a, /* what sources hold, and memsets must write */
    BYTES = 4000,
    WIDTH = 96,
    PITCH = 128,
    HEIGHT = 5,
    DEPTH = 3,
    /* The last row needs no padding. */
    SPAN_2D = (HEIGHT - 1) * PITCH + WIDTH,
    SPAN_3D = (DEPTH * HEIGHT - 1) * PITCH + WIDTH,
};

enum space {
    HEAP,
    PINNED,
    MANAGED,
    DEVICE,
};

void *destination(enum space space, size_t bytes);
void *source(enum space space, size_t bytes);

/* An array of bytes that hold FILL. A height or depth of 0 leaves that dimension out. */
CUarray filled_array(size_t width, size_t height, size_t depth);

extern CUcontext context;
extern CUstream stream;
