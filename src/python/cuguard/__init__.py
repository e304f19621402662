"""cuguard's interface for a script that runs under `cuguard -- python ...`.

A script needs none of it. Outside cuguard, `name`, `set_label` and `keep_going` do nothing, and
`check` and `findings` raise NotActiveError, since an empty answer would claim too much.
"""

import ctypes
import os
from dataclasses import dataclass
from typing import Any

__all__ = [
    "Finding",
    "NotActiveError",
    "check",
    "finding_count",
    "findings",
    "is_active",
    "keep_going",
    "name",
    "set_label",
]


class NotActiveError(RuntimeError):
    """The process does not run under cuguard."""


@dataclass(frozen=True)
class Finding:
    """What is not known is None. The place is the user's first frame."""

    kind: str
    origin: str
    message: str
    function: str | None
    file: str | None
    line: int | None
    buffer_name: str | None
    buffer_size: int | None
    excess_bytes: int | None

    def __str__(self) -> str:
        place = f" at {self.file}:{self.line}" if self.file else ""
        return f"{self.origin} {self.kind}{place}\n{self.message}"


class _RawFinding(ctypes.Structure):
    _fields_ = (
        ("kind", ctypes.c_char_p),
        ("origin", ctypes.c_char_p),
        ("message", ctypes.c_char_p),
        ("function", ctypes.c_char_p),
        ("file", ctypes.c_char_p),
        ("buffer_name", ctypes.c_char_p),
        ("buffer_size", ctypes.c_size_t),
        ("excess_bytes", ctypes.c_size_t),
        ("line", ctypes.c_uint),
    )


_process = ctypes.CDLL(None)


def is_active() -> bool:
    """Whether this process runs under cuguard."""
    return hasattr(_process, "cuguard_check_all")


if is_active():
    _process.cuguard_finding_count.restype = ctypes.c_size_t
    _process.cuguard_get_finding.argtypes = (ctypes.c_size_t, ctypes.POINTER(_RawFinding))
    _process.cuguard_name.argtypes = (ctypes.c_void_p, ctypes.c_char_p)


def _text(raw: bytes | None) -> str | None:
    return None if raw is None else os.fsdecode(raw)


def _encoded(text: str) -> bytes:
    return text.replace("\0", "\\0").encode(errors="backslashreplace")


def finding_count() -> int:
    """The findings so far. A repeat counts each time."""
    if not is_active():
        raise NotActiveError("nothing is checked: run this as `cuguard -- python ...`")
    return int(_process.cuguard_finding_count())


def findings(start: int = 0) -> list[Finding]:
    """The findings from that number on, as far as they are kept: a process's first 1,024."""
    if start < 0:
        raise ValueError(f"findings are numbered from 0, not {start}")
    found = []
    raw = _RawFinding()
    for index in range(start, finding_count()):
        if _process.cuguard_get_finding(index, raw) != 0:
            break
        found.append(
            Finding(
                kind=os.fsdecode(raw.kind),
                origin=os.fsdecode(raw.origin),
                message=os.fsdecode(raw.message or b"").strip(),
                function=_text(raw.function),
                file=_text(raw.file),
                line=raw.line or None,
                buffer_name=_text(raw.buffer_name),
                buffer_size=raw.buffer_size or None,
                excess_bytes=raw.excess_bytes or None,
            )
        )
    return found


def check() -> list[Finding]:
    """Verifies every guard now, and returns the new findings. It does not wait for the GPU."""
    before = finding_count()
    _process.cuguard_check_all()
    return findings(before)


def keep_going() -> None:
    """From now on a finding does not end this process. Its exit status is still 86."""
    if is_active():
        _process.cuguard_keep_going()


def set_label(label: str | None) -> None:
    """Puts a label on the findings of all threads. None goes back to the `label` option."""
    if is_active():
        _process.cuguard_set_label(None if label is None else _encoded(label))


def _start_of(buffer: Any) -> int:
    if isinstance(buffer, int):
        return buffer
    if isinstance(buffer, ctypes.c_void_p):
        return buffer.value or 0
    if hasattr(buffer, "untyped_storage"):
        return int(buffer.untyped_storage().data_ptr())
    if isinstance(buffer, memoryview):
        return _start_of(buffer.obj)
    for protocol in ("__cuda_array_interface__", "__array_interface__"):
        if hasattr(buffer, protocol):
            base = getattr(buffer, "base", None)
            is_view = hasattr(base, protocol)
            return _start_of(base) if is_view else int(getattr(buffer, protocol)["data"][0])
    return ctypes.addressof((ctypes.c_char * 0).from_buffer(buffer))


def name(buffer: object, text: str) -> bool:
    """Gives the memory of a tensor, an array, a writable buffer or an address a name in reports.

    A view names all of its storage. Returns False if cuguard knows no block that starts there.
    """
    return is_active() and _process.cuguard_name(_start_of(buffer), _encoded(text)) == 0
