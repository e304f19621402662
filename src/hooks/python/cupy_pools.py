"""Connects CuPy's pools to the library, which runs this file while CuPy is being imported."""

import sys
import threading
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

Hook = Callable[..., None]
PLAIN_LOCAL = threading.local


def hook_device_pools(ignore: Hook, allocated: Hook, freed: Hook, grew: Hook) -> None:
    """For just before cupy.cuda.memory_hook runs.

    CuPy keeps hooks for each thread, and a thread without ours would reuse memory unseen. So the
    threading.local that the module makes is one that adds the hook as each thread first fills it.
    """
    hook = SimpleNamespace(
        name="cuguard",
        alloc_preprocess=ignore,
        alloc_postprocess=grew,
        malloc_preprocess=ignore,
        malloc_postprocess=allocated,
        free_preprocess=freed,
        free_postprocess=ignore,
    )
    importer = threading.get_ident()

    class HookedLocal(threading.local):
        def __init__(self) -> None:
            if threading.get_ident() == importer:
                restore_threading()

        def __setattr__(self, name: str, value: object) -> None:
            super().__setattr__(name, value)
            module = sys.modules.get(type(value).__module__)
            if module and module.__name__ == "cupy.cuda.memory_hook":
                module.get_memory_hooks()[hook.name] = hook

    vars(threading)["local"] = HookedLocal


def restore_threading() -> None:
    if threading.local.__name__ == "HookedLocal":
        vars(threading)["local"] = PLAIN_LOCAL


def hook_pinned_pools(allocated: Hook, freed: Hook, grew: Hook) -> None:
    """Raises until CuPy has been imported far enough. The whole rounded block is the program's."""
    restore_threading()
    lease = sys.modules["cupy.cuda.pinned_memory"].PooledPinnedMemory
    plain_init, plain_free = lease.__init__, lease.free

    def init(self: Any, *arguments: object) -> None:
        plain_init(self, *arguments)
        grew(mem_ptr=self.ptr, mem_size=self.size)
        allocated(mem_ptr=self.ptr, size=self.size, mem_size=self.size)

    def free(self: Any) -> None:
        freed(mem_ptr=self.ptr)
        plain_free(self)

    lease.__init__ = init
    lease.free = lease.__del__ = free
