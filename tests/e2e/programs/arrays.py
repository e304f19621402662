"""Mistakes with the pools of a stand-in for CuPy. A name that starts with "correct_" is silent."""

import ctypes
import threading
from ctypes import c_size_t

import cupy
from cuda_script import cuda, pick, run, start_cuda

host = ctypes.create_string_buffer(8192)


def upload_too_long():
    labels = cupy.Array(4000)  # @allocated
    cuda.cuMemcpyHtoD_v2(labels.start, host, c_size_t(pick(4100, 4000)))  # @here


def upload_of_dead_pinned_array():
    device = cupy.Array(512)
    kept = [cupy.pinned(512)]  # @allocated
    start = ctypes.c_void_p(kept[0].ptr)
    del kept[: pick(1, 0)]  # @also
    cuda.cuMemcpyHtoD_v2(device.start, start, c_size_t(512))  # @here


def correct_clearing_of_the_rounded_size():
    labels = cupy.Array(4000)
    assert cuda.cuMemsetD8_v2(labels.start, 0, c_size_t(4096)) == 0


def upload_into_the_slack():
    labels = cupy.Array(600)
    assert cuda.cuMemcpyHtoD_v2(labels.start, host, c_size_t(800)) == 0


def correct_reuse_by_a_pool_beneath():
    cupy.Array(512)
    for hook in cupy.get_memory_hooks().values():
        hook.alloc_postprocess(mem_ptr=cupy.slab.value, mem_size=4096)
    cupy.Array(4096)
    assert cuda.cuMemsetD8_v2(cupy.slab, 0, c_size_t(8192)) == 0


def correct_reuse_by_another_thread():
    def work():
        start_cuda()
        larger = cupy.Array(8192)
        results.append(cuda.cuMemcpyHtoD_v2(larger.start, host, c_size_t(8192)))

    results = []
    cupy.Array(100)
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    assert results == [0]
    assert threading.local.__module__ == "_thread"


run(globals())
