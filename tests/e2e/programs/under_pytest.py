"""A user's test suite, of which three tests and one fixture have a bug."""

import ctypes
from ctypes import c_size_t

import pytest
from cuda_script import cuda, device_block, start_cuda


@pytest.fixture(autouse=True)
def _cuda():
    start_cuda()


def download(size):
    return cuda.cuMemcpyDtoH_v2(ctypes.create_string_buffer(1000), device_block(4096), size)


@pytest.fixture
def bad_teardown():
    yield
    download(c_size_t(1008))


def test_before():
    assert download(c_size_t(1000)) == 0


@pytest.mark.parametrize("time", [1, 2])
def test_ignores_the_error(time):
    download(c_size_t(1004))


def test_sees_the_error():
    assert download(c_size_t(1004)) == 0


def test_spoils_a_guard():
    global kept
    kept = ctypes.create_string_buffer(1000)
    ctypes.CDLL(None).frexp(ctypes.c_double(2), ctypes.byref(kept, 1000))


def test_with_fixture(bad_teardown):
    pass


def test_after():
    assert download(c_size_t(1000)) == 0
