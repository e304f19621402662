/* What cuDeviceGetAttribute answers. */
#pragma once
#include "sim/entries.h"

extern const int cg_sim_device_attributes[CU_DEVICE_ATTRIBUTE_MAX];
