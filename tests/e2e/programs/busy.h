// Keeps the later work of its stream pending.
#pragma once

__global__ void busy(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}
