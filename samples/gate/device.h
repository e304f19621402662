// The wrappers that most projects have round CUDA.
#pragma once

#include <cstddef>

float *device_alloc(size_t count);
void device_free(float *device);
float *pinned_alloc(size_t count);
void pinned_free(float *pinned);
void upload(float *device, const float *host, size_t count);
void download(float *host, const float *device, size_t count);
void clear(float *device, size_t count);
