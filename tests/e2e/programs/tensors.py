"""Mistakes with the tensors of torch_stand_in.cpp. A name that starts with "correct_" is silent."""

import ctypes
import sys
import threading
from contextlib import contextmanager
from ctypes import byref, c_size_t, c_void_p

from cuda_script import cuda, made, pick, run, start_cuda
from installed import Tensor, kernels, torch

NON_BLOCKING = 1
host = ctypes.create_string_buffer(4 << 20)


def new_stream():
    return made(cuda.cuStreamCreate, NON_BLOCKING)


def wait_for(stream, waiter):
    event = made(cuda.cuEventCreate, 0)
    assert cuda.cuEventRecord(event, stream) == cuda.cuStreamWaitEvent(waiter, event, 0) == 0


@contextmanager
def captured(stream):
    graph, launchable = c_void_p(), c_void_p()
    assert cuda.cuStreamBeginCapture_v2(stream, 2) == 0
    yield launchable
    assert cuda.cuStreamEndCapture(stream, byref(graph)) == 0
    assert cuda.cuGraphInstantiateWithFlags(byref(launchable), graph, c_size_t(0)) == 0


def upload_too_long():
    weight = Tensor(2000)  # @allocated
    _bias = Tensor(2000)
    cuda.cuMemcpyHtoD_v2(weight.start, host, c_size_t(pick(2004, 2000)))  # @here


def download_of_dead_tensor():
    kept = [Tensor(2000)]  # @allocated
    start = kept[0].start
    del kept[: pick(1, 0)]  # @also
    cuda.cuMemcpyDtoH_v2(host, start, c_size_t(2000))  # @here


def download_past_pinned_tensor():
    device = Tensor(4096)
    staging = Tensor(4000, is_pinned=True)  # @allocated
    cuda.cuMemcpyDtoH_v2(staging.start, device.start, c_size_t(pick(4096, 4000)))  # @here


def move_past_pinned_tensor():
    staging = Tensor(4000, is_pinned=True)  # @allocated
    ctypes.memmove(staging.start, host, pick(4096, 4000))  # @here


def store_past_pinned_tensor():
    staging = Tensor(4000, is_pinned=True)  # @allocated
    (ctypes.c_char * 4096).from_address(staging.start.value)[pick(4010, 3999)] = b"x"
    del staging  # @here


def graph_replays_dead_pinned_tensor():
    stream, device = new_stream(), Tensor(4096)
    kept = [Tensor(4096, is_pinned=True)]  # @allocated
    with captured(stream) as graph:
        cuda.cuMemcpyHtoDAsync_v2(device.start, kept[0].start, c_size_t(4096), stream)
    del kept[: pick(1, 0)]  # @also
    cuda.cuGraphLaunch(graph, stream)  # @here
    cuda.cuStreamSynchronize(stream)


def kernel_past_tensor():
    output = Tensor(4000)  # @allocated
    kernels.launch_fill(output.start, c_size_t(pick(4096, 4000)), None)  # @also
    del output
    cuda.cuCtxSynchronize()


def tensor_reused_under_another_stream():
    main, side = new_stream(), new_stream()
    batch, offloaded = Tensor(4096, is_pinned=True), Tensor(4096, is_pinned=True)
    activations = Tensor(4096)
    kernels.launch_fill(activations.start, c_size_t(4096), main)
    wait_for(main, side)
    kernels.launch_idle(side)
    cuda.cuMemcpyDtoHAsync_v2(offloaded.start, activations.start, c_size_t(4096), side)  # @also
    del activations
    wait_for(pick(main, side), main)
    inputs = Tensor(4096)  # @allocated
    cuda.cuMemcpyHtoDAsync_v2(inputs.start, batch.start, c_size_t(4096), main)  # @here
    cuda.cuCtxSynchronize()


def kernel_overtakes_upload():
    main, side = new_stream(), new_stream()
    batch = Tensor(4096, is_pinned=True)
    inputs = Tensor(4096)  # @allocated
    output = Tensor(4096)
    kernels.launch_copy(output.start, inputs.start, main)
    cuda.cuCtxSynchronize()
    kernels.launch_idle(side)
    cuda.cuMemcpyHtoDAsync_v2(inputs.start, batch.start, c_size_t(4096), side)  # @also
    wait_for(pick(main, side), main)
    kernels.launch_copy(output.start, inputs.start, main)
    cuda.cuCtxSynchronize()


def correct_reuse_by_a_workspace_after_a_failure():
    Tensor(512), Tensor(512)
    assert not torch.make_tensor(c_size_t(1 << 30), False)
    workspace = c_void_p(torch.raw_alloc(c_size_t(8192)))
    assert cuda.cuMemsetD8_v2(workspace, 0, c_size_t(8192)) == 0
    assert torch.profiled_bytes() == 8192


def correct_clearing_of_the_whole_slab():
    first = Tensor(512)
    assert cuda.cuMemsetD8_v2(first.start, 0, c_size_t(2 << 20)) == 0


def correct_graph_with_temporaries():
    stream = new_stream()
    with captured(stream) as graph:
        staging, temporary = Tensor(4096, is_pinned=True), Tensor(4096)
        cuda.cuMemcpyHtoDAsync_v2(temporary.start, staging.start, c_size_t(4096), stream)
    del staging, temporary
    for _between_launches in (None, Tensor(100)):
        assert cuda.cuGraphLaunch(graph, stream) == cuda.cuStreamSynchronize(stream) == 0


def correct_replay_that_makes_its_output_unasked():
    with captured(new_stream()):
        output = Tensor(4096).start
    Tensor(8192)  # the warm-up for another shape
    assert cuda.cuMemcpyDtoH_v2(host, output, c_size_t(4096)) == 0


def correct_checks_beside_a_pinning_thread():
    import cuguard

    def pin():
        start_cuda()
        while not is_done:
            for size in (3000, 4000):
                staging = Tensor(size, is_pinned=True)
                ctypes.memset(staging.start, 1, size)
                assert ctypes.string_at(staging.start, size) == b"\1" * size
                del staging

    is_done = False
    thread = threading.Thread(target=pin)
    thread.start()
    for _ in range(2000):
        cuguard.check()
    is_done = True
    thread.join()


def correct_slack_with_a_new_owner():
    main, side = new_stream(), new_stream()
    kernels.launch_idle(side)
    small = Tensor(4000)
    kernels.launch_fill(small.start, c_size_t(0), side)
    del small
    large = Tensor(4096)
    kernels.launch_fill(large.start, c_size_t(4096), main)
    cuda.cuCtxSynchronize()


def named_tensor():
    import cuguard

    _first, weight = Tensor(2000), Tensor(2000)
    assert cuguard.name(weight.start, "weights")
    cuda.cuMemcpyHtoD_v2(weight.start, host, c_size_t(2004))


def after_a_first_tensor():
    Tensor(512)
    globals()[sys.argv[2]]()


run({sys.argv[2]: after_a_first_tensor})
