"""Mistakes that are caught at the call that makes them."""

from dataclasses import replace

import pytest
from harness import MODES, Harness, Mode
from outcome import Expected
from sources import scenarios

BYTES = 4000  # as in common.h
PAGE = 4096


def too_long(call: str, space: str | None, size: int | None = BYTES) -> Expected:
    return Expected("transfer-overrun", call, space, size, excess=24)


MISTAKES = {
    "bounds.c": {
        "from_malloc": too_long("cudaMemcpy", "heap"),
        "from_calloc": too_long("cudaMemcpy", "heap"),
        "from_shrinking_realloc": too_long("cudaMemcpy", "heap"),
        "from_posix_memalign": too_long("cudaMemcpy", "heap"),
        "from_aligned_alloc": too_long("cudaMemcpy", "heap"),
        "inside_large_block": too_long("cudaMemcpy", "heap", 3 << 20),
        "from_finished_thread": too_long("cudaMemcpy", "heap"),
        "registered": too_long("cudaMemcpy", None, PAGE),
        "pitched": too_long("cudaMemset", "device", None),
        "stream_ordered": too_long("cudaMemsetAsync", "device"),
        "mapped": too_long("cudaMemset", "device", None),
        "negative_count": Expected("transfer-overrun", "cudaMemcpy"),
    },
    "objects.cpp": {
        "new_array": too_long("cudaMemcpy", "heap"),
        "aligned_new": too_long("cudaMemcpy", "heap", PAGE),
        "vector": too_long("cudaMemcpy", "heap"),
        "deleted_twice": Expected("bad-free", None, "heap", BYTES),
    },
    "kernels.cu": {
        "to_symbol": too_long("cudaMemcpyToSymbol", "heap", BYTES - 24),
        "from_symbol": too_long("cudaMemcpyFromSymbol", "heap", BYTES - 24),
        "from_symbol_async": too_long("cudaMemcpyFromSymbolAsync", "pinned", BYTES - 24),
    },
    "lookups.c": {
        "by_dlsym": too_long("cuMemcpyDtoH", "pinned"),
        "by_dlsym_per_thread": too_long("cuMemcpyDtoH", "pinned"),
        "by_resolver": too_long("cuMemcpyDtoH", "pinned"),
        "by_resolver_per_thread": too_long("cuMemcpyDtoH", "pinned"),
        "by_resolved_old_resolver": too_long("cuMemcpyDtoH", "pinned"),
        "old_batch_abi": too_long("cuMemcpyBatchAsync", "pinned"),
    },
    "releases.c": {
        "heap_twice": Expected("bad-free", "free", "heap", BYTES),
        "heap_interior": Expected("bad-free", "free", "heap", BYTES),
        "global_with_free": Expected("bad-free", "free"),
        "global_with_realloc": Expected("bad-free", "free"),
        "heap_with_cudaFree": Expected("bad-free", "cudaFree", "heap", BYTES),
        "heap_with_cudaFreeHost": Expected("bad-free", "cudaFreeHost", "heap", BYTES),
        "heap_while_registered": Expected("bad-free", "free", size=PAGE),
        "device_twice": Expected("bad-free", "cudaFree", "device", BYTES),
        "device_interior": Expected("bad-free", "cudaFree", "device", BYTES),
        "device_with_cudaFreeHost": Expected("bad-free", "cudaFreeHost", "device", BYTES),
        "pinned_twice": Expected("bad-free", "cudaFreeHost", "pinned", BYTES),
        "pinned_interior": Expected("bad-free", "cudaFreeHost", "pinned", BYTES),
        "pinned_with_cudaFree": Expected("bad-free", "cudaFree", "pinned", BYTES),
        "pinned_with_free": Expected("bad-free", "free", "pinned", BYTES),
        "managed_twice": Expected("bad-free", "cudaFree", "managed", BYTES),
        "managed_with_free": Expected("bad-free", "free", "managed", BYTES),
    },
    "pointers.c": {
        "freed_heap": Expected("use-after-free", "cudaMemcpy", "heap", BYTES),
        "freed_pinned": Expected("use-after-free", "cudaMemcpy", "pinned", BYTES),
        "freed_managed": Expected("use-after-free", "cudaMemset", "managed", BYTES),
        "freed_device": Expected("use-after-free", "cudaMemcpy", "device", BYTES),
        "null_host": Expected("bad-pointer", "cudaMemcpy"),
        "null_device": Expected("bad-pointer", "cudaMemcpy"),
        "swapped_direction": Expected("bad-pointer", "cudaMemcpy"),
        "memset_of_heap": Expected("bad-pointer", "cudaMemset"),
        "read_only_destination": Expected("bad-pointer", "cudaMemcpy"),
        "host_reads_device": Expected("bad-pointer", None, "device", BYTES),
        "host_writes_device": Expected("bad-pointer", None, "device", BYTES),
        "failed_allocation_used": Expected("call-failed", "cudaMalloc"),
    },
}

pytestmark = pytest.mark.parametrize("mode", MODES, ids=str)


@pytest.mark.parametrize(("file", "name"), [(f, name) for f in MISTAKES for name in MISTAKES[f]])
def test_mistake(harness: Harness, file: str, name: str, mode: Mode) -> None:
    expected = MISTAKES[file][name]
    if mode.asan and expected.call == "free":  # ASan owns free, and words that report itself
        expected = replace(expected, call=None)
    run = harness.run(file, name, mode=mode)
    finding = run.only_finding()
    run.assert_facts(finding, expected)
    run.assert_lines(finding, scenarios(file)[name])
    assert not run.finished(name)


@pytest.mark.parametrize("file", MISTAKES)
def test_twins_are_silent(harness: Harness, file: str, mode: Mode) -> None:
    harness.run(file, *scenarios(file), mode=mode, variant="fixed").assert_silent()
