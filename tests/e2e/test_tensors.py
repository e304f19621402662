"""The buffers inside the pools of PyTorch and CuPy, for which small programs stand in."""

import shutil

import pytest
from harness import Harness
from machine import call, has_gpu, nvcc, toolkit
from outcome import Expected
from pythons import Script
from sources import PROGRAMS, scenarios

TENSORS = scenarios("tensors.py")
ARRAYS = scenarios("arrays.py")
CORRECT = [
    (framework, name)
    for framework, names in (("torch", TENSORS), ("cupy", ARRAYS))
    for name in names
    if name.startswith("correct_")
]
TENSOR_MISTAKES = {
    "upload_too_long": Expected("transfer-overrun", space="device", size=2000, excess=4),
    "download_of_dead_tensor": Expected("use-after-free", space="device", size=2000),
    "download_past_pinned_tensor": Expected("transfer-overrun", space="pinned", excess=96),
    "move_past_pinned_tensor": Expected("overrun", space="pinned", size=4000, excess=96),
    "store_past_pinned_tensor": Expected("overrun", space="pinned", size=4000),
    "graph_replays_dead_pinned_tensor": Expected("use-after-free", space="pinned"),
    "kernel_past_tensor": Expected("kernel-overrun", origin="device", size=4000),
    "tensor_reused_under_another_stream": Expected("stream-race", size=4096),
}
ARRAY_MISTAKES = {
    "upload_too_long": Expected("transfer-overrun", space="device", size=4000, excess=100),
    "upload_of_dead_pinned_array": Expected("use-after-free", space="pinned"),
}


def with_torch(harness: Harness, *flags: str) -> Script:
    folder = harness.new_path("stand-ins")
    folder.mkdir()
    libraries = [f"-L{toolkit()}/lib64/stubs", "-lcuda"]
    source = ["-std=c++17", f"-I{toolkit()}/include", PROGRAMS / "torch_stand_in.cpp"]
    call("g++", "-shared", "-fPIC", *flags, *source, *libraries, "-o", folder / "libc10_cuda.so")
    call("gcc", "-shared", "-x", "c", "/dev/null", "-o", folder / "libtorch_cuda.so")
    target = ["-arch=native"] if has_gpu() else ["-cudart", "shared"]
    shared = ["-shared", "-Xcompiler", "-fPIC"]
    kernels = harness.make("kernels.so", nvcc(), *shared, *target, PROGRAMS / "tensor_kernels.cu")
    shutil.copy(kernels, folder / "kernels.so")
    return Script(harness, "tensors.py", settings={"STAND_INS": str(folder)})


@pytest.fixture(scope="module")
def torch(harness: Harness) -> Script:
    return with_torch(harness)


@pytest.fixture(scope="module")
def cupy(harness: Harness) -> Script:
    packages = shutil.copytree(PROGRAMS / "site-packages", harness.new_path("") / "site-packages")
    (packages / "cupy/cuda").mkdir()
    for name in ("memory_hook", "memory"):
        output = packages / f"cupy/cuda/{name}.so"
        call("gcc", "-shared", "-fPIC", PROGRAMS / "empty_module.c", "-o", output)
    return Script(harness, "arrays.py", packages=packages)


def assert_found(script, name, expected, scenario, options=()):
    run = script.run(name, options=options)
    run.assert_facts(run.only_finding(), expected)
    run.assert_lines(run.only_finding(), scenario)
    assert run.summary["pools"] == []
    script.run(name, variant="fixed", options=options).assert_silent()
    return run


@pytest.mark.parametrize("name", TENSOR_MISTAKES)
def test_mistake_with_a_tensor(torch, name):
    run = assert_found(torch, name, TENSOR_MISTAKES[name], TENSORS[name])
    assert run.says("record_stream") == ("reused" in name)


def test_tensors_in_a_kernels_struct_are_suspects(torch):
    name = "kernel_overtakes_upload"
    assert_found(torch, name, Expected("stream-race", size=4096), TENSORS[name], ("strict=1",))
    torch.run(name).assert_silent(but_for_notes=("stream-race",))


@pytest.mark.parametrize(("framework", "name"), CORRECT)
def test_correct_use_is_silent(request, framework, name):
    run = request.getfixturevalue(framework).run(name)
    run.assert_silent()
    assert run.finished(name)


def test_a_tensor_takes_a_name(torch):
    assert torch.run("named_tensor").only_finding()["buffer"]["name"] == "weights"


def test_an_unknown_allocator_is_left_alone_and_named(harness):
    run = with_torch(harness, "-DOTHER_INTERFACE").run("upload_too_long")
    run.assert_silent()
    assert run.summary["pools"] == ["PyTorch"]


@pytest.mark.parametrize("name", ARRAY_MISTAKES)
def test_mistake_with_an_array(cupy, name):
    assert_found(cupy, name, ARRAY_MISTAKES[name], ARRAYS[name])


def test_use_of_an_arrays_slack_is_a_suspicion(cupy):
    run = cupy.run("upload_into_the_slack")
    run.assert_silent(but_for_notes=("transfer-overrun",))
    assert len(run.suspicions) == 1
    assert cupy.run("upload_into_the_slack", options=("strict=1",)).only_finding()["stopped"]
