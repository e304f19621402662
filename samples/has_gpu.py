"""Exits with status 0 if the CUDA driver is installed and finds a GPU."""

import ctypes
import sys

try:
    sys.exit(ctypes.CDLL("libcuda.so.1").cuInit(0) != 0)
except OSError:
    sys.exit(1)
