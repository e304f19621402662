"""What the Python programs share. Each is run as `program.py VARIANT NAME`."""

import ctypes
import sys
from ctypes import byref, c_size_t, c_void_p

cuda = ctypes.CDLL("libcuda.so.1")
fixed = sys.argv[1:2] == ["fixed"]


def pick(wrong, right):
    return right if fixed else wrong


def made(function, *arguments):
    result = c_void_p()
    assert function(byref(result), *arguments) == 0
    return result


def start_cuda():
    assert cuda.cuInit(0) == 0
    assert cuda.cuCtxSetCurrent(made(cuda.cuDevicePrimaryCtxRetain, 0)) == 0


def device_block(size):
    return made(cuda.cuMemAlloc_v2, c_size_t(size))


def run(scenarios):
    start_cuda()
    scenarios[sys.argv[2]]()
    print("finished", sys.argv[2])
