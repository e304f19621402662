"""Mistakes of a script that has only ctypes. A name that starts with "correct_" is silent."""

import ctypes
import importlib
import multiprocessing
import os
import sys
import threading
import time
from ctypes import byref, c_size_t, c_void_p

from cuda_script import cuda, device_block, made, pick, run, start_cuda

libc = ctypes.CDLL(None)


def download(host, size):
    return cuda.cuMemcpyDtoH_v2(host, device_block(4096), c_size_t(size))


def overrun():
    download(ctypes.create_string_buffer(1000), pick(1004, 1000))


def ctypes_buffer():
    device = device_block(4096)
    host = ctypes.create_string_buffer(1000)  # @allocated
    print("printed before")
    cuda.cuMemcpyDtoH_v2(host, device, c_size_t(pick(1004, 1000)))  # @here


def small_ctypes_buffer_after_many():
    _many = [(ctypes.c_float * 10)() for _ in range(2000)]
    host = (ctypes.c_float * 10)()  # @allocated
    cuda.cuMemcpyDtoH_v2(host, device_block(64), c_size_t(pick(44, 40)))  # @here


def small_bytearray():
    data = bytearray(b"x" * 40)  # @allocated
    assert data == b"x" * 40
    host = (ctypes.c_char * 40).from_buffer(data)
    cuda.cuMemcpyDtoH_v2(host, device_block(64), c_size_t(pick(44, 40)))  # @here


def dead_temporary():
    kept = [ctypes.create_string_buffer(5000)]  # @allocated
    address = c_void_p(ctypes.addressof(kept[0]))
    del kept[: pick(1, 0)]  # @also
    cuda.cuMemcpyHtoD_v2(device_block(5000), address, c_size_t(5000))  # @here


def move_past_pinned_block():
    pinned = made(cuda.cuMemAllocHost_v2, c_size_t(4000))
    ctypes.memmove(pinned, bytes(4096), pick(4096, 4000))  # @here


def größe_in_a_generator():
    def steps():
        yield ctypes.create_string_buffer(1000)  # @allocated

    for host in steps():
        cuda.cuMemcpyDtoH_v2(host, device_block(4096), c_size_t(pick(1004, 1000)))  # @here


def in_a_thread():
    def work():
        start_cuda()
        host = ctypes.create_string_buffer(1000)  # @allocated
        cuda.cuMemcpyDtoH_v2(host, device_block(4096), c_size_t(pick(1004, 1000)))  # @here

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


def store_into_freed_block():
    libc.malloc.restype = c_void_p
    block = c_void_p(libc.malloc(1 << 20))  # @allocated
    value = ctypes.c_int.from_address(block.value)
    libc.free(pick(block, None))  # @also
    value.value = 1  # @here


def through_native_code():
    def compare(one, other):
        overrun()
        return 0

    comparison = ctypes.CFUNCTYPE(ctypes.c_int, c_void_p, c_void_p)(compare)
    libc.qsort((ctypes.c_int * 2)(), c_size_t(2), c_size_t(4), comparison)


def deep_in_a_package():
    import installed

    installed.descend(100)  # @here


def two_bugs_behind_one_helper():
    host = ctypes.create_string_buffer(1000)
    for _ in range(3):
        download(host, 1004)
        download(host, 1008)


def compiled_again_and_again():
    for blank_lines in range(50):
        size = 1004 if blank_lines == 49 else 1000
        source = "\n" * blank_lines + "download(host, size)"
        names = {"download": download, "host": ctypes.create_string_buffer(1000), "size": size}
        exec(compile(source, "cell", "exec"), names)


def with_a_log_and_the_gil():
    with open(sys.argv[3], "w") as log:
        print("logged before", file=log)
        print("printed before", end="")
        host = ctypes.create_string_buffer(1000)
        ctypes.PyDLL("libcuda.so.1").cuMemcpyDtoH_v2(host, device_block(4096), c_size_t(1004))
        print("printed after")


def beside_a_second_interpreter():
    importlib.import_module("_interpreters").create()
    print("printed before")
    overrun()


def after_very_many_stacks():
    for line in range(600_000):
        eval(compile("bytes(size)", "cell", "eval"), {"size": 2000 + line % 2})
    overrun()


def with_a_flush_that_hangs():
    class Stuck:
        def flush(self):
            time.sleep(1000)

    print("printed before")
    sys.stdout = Stuck()
    overrun()


def with_a_flush_that_crashes():
    class Ruined:
        def flush(self):
            ctypes.string_at(8)

    print("printed before")
    sys.stdout = Ruined()
    overrun()


def move_too_much():
    print("printed by the worker")
    ctypes.memmove(ctypes.create_string_buffer(1000), bytes(1004), pick(1004, 1000))  # @here


def in_a_worker():
    with open(sys.argv[4], "w") as log:
        log.write("once")
        worker = multiprocessing.get_context(sys.argv[3]).Process(target=move_too_much)
        worker.start()
        worker.join()


def correct_with_frames_that_lead_nowhere():
    """As while greenlets swap stacks. The library's function points the word at nothing."""
    ctypes.pythonapi.PyThreadState_Get.restype = c_void_p
    top_frame = {10: 24, 11: 56, 12: 56}.get(sys.version_info.minor, 72)
    word = c_void_p(ctypes.pythonapi.PyThreadState_Get() + top_frame)
    assert ctypes.PyDLL(sys.argv[3]).allocate_astray(word) == 1000


def correct_with_busy_daemons_at_exit():
    def churn():
        while True:
            libc.free(c_void_p(libc.malloc(5000)))

    libc.malloc.restype = c_void_p
    for _ in range(4):
        threading.Thread(target=churn, daemon=True).start()
    time.sleep(0.05)


def with_the_package():
    import cuguard

    cuguard.keep_going()
    cuguard.set_label("step 7")
    host = ctypes.create_string_buffer(1000)
    assert cuguard.name(memoryview(host)[8:], "halo rows")
    assert not cuguard.name(ctypes.addressof(host) + 8, "inside")
    assert cuguard.check() == []
    assert cuda.cuMemcpyDtoH_v2(host, device_block(4096), c_size_t(1004)) != 0  # @here
    (finding,) = cuguard.findings()
    print(finding.kind, finding.buffer_name, finding.excess_bytes, finding.function)
    print(f"{os.path.basename(finding.file)}:{finding.line}")
    spoilt = ctypes.create_string_buffer(1000)
    libc.frexp(ctypes.c_double(2), byref(spoilt, 1000))
    print([each.kind for each in cuguard.check()], cuguard.finding_count())


if __name__ == "__main__":
    run(globals())
