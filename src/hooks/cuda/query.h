/* Keeps the padding and the quarantine out of what the program asks and tells the driver. */
#pragma once

#include "hooks/cuda/hook.h"

/* Swaps a quarantined block's address for one that the driver knows as little about as a freed one.
 */
bool cg_hide_quarantine(CUdeviceptr *address);

void cg_after_address_range(struct cg_hook *hook, CUdeviceptr address, CUdeviceptr *start,
                            size_t *bytes);
void cg_after_attributes(struct cg_hook *hook, CUdeviceptr address, unsigned count,
                         const CUpointer_attribute *attributes, void **values);
void cg_after_device_pointer(void *address);
bool cg_on_attach(CUdeviceptr *start, size_t *bytes);
