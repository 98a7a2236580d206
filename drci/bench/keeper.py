"""A script that runs a command, then ends every process that the command started.

It also does so when its standard input closes, so nothing outlives drci even if drci is killed.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


def descendants(pid: int) -> list[int]:
    """Returns the processes below `pid`, or none where there is no /proc."""
    children = defaultdict(list)
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):  # it has just ended
            parent = (folder / "stat").read_bytes().rpartition(b")")[2].split()[1]
            children[int(parent)].append(int(folder.name))
    below = children.pop(pid, [])
    for child in below:
        below.extend(children.pop(child, []))
    return below


def signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


def _kill_when_abandoned(group: int) -> None:
    os.read(0, 1)
    signal_group(group, signal.SIGKILL)


def main() -> int:
    if sys.platform == "linux":  # adopt orphans, so that a process that left the group is still found
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, close_fds=False, process_group=0)
    threading.Thread(target=_kill_when_abandoned, args=(child.pid,), daemon=True).start()
    while (ended := os.wait())[0] != child.pid:
        pass
    signal_group(child.pid, signal.SIGKILL)
    while strays := descendants(os.getpid()):
        for pid in strays:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        os.wait()
    status = os.waitstatus_to_exitcode(ended[1])
    return status if status >= 0 else 128 - status  # as a shell reports a signal


if __name__ == "__main__":
    sys.exit(main())
