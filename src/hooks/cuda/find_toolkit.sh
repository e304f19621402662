#!/bin/sh
# Prints the folder of the CUDA toolkit that nvcc belongs to. nvcc itself is asked, because the one
# on PATH is often a wrapper that lies elsewhere.
set -eu

nvcc=$(command -v nvcc) || nvcc=/usr/local/cuda/bin/nvcc
top=$("$nvcc" --dryrun -E -x cu /dev/null 2>&1 | sed -n 's/^#\$ TOP=//p')

# A toolkit that is spread over /usr has no top folder to name.
[ -f "$top/include/cuda.h" ] || top=$(dirname "$(dirname "$(realpath -m "$nvcc")")")
realpath -m "$top"
