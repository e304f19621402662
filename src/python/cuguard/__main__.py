"""Becomes the cuguard command."""

import os
import shutil
import signal
import sys
from pathlib import Path
from typing import NoReturn


def become_command(arguments: list[str]) -> NoReturn:
    """A wheel carries the command. Any other installation has it on PATH."""
    carried = Path(__file__).parent / "native/bin/cuguard"
    command = str(carried) if carried.exists() else shutil.which("cuguard")
    if not command:
        print("cuguard: the command is not on PATH", file=sys.stderr)
        sys.exit(127)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(command, [command, *arguments])


def main() -> NoReturn:
    if b"\0LC_CTYPE=" not in b"\0" + Path("/proc/self/environ").read_bytes():
        os.environ.pop("LC_CTYPE", None)  # which Python sets where there is no locale
    become_command(sys.argv[1:])


if __name__ == "__main__":
    main()
