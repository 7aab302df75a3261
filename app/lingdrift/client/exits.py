"""Running a last step however a process ends. Children of `multiprocessing` skip `atexit`."""

import atexit
import multiprocessing
import multiprocessing.util
import os
import signal
import threading
from collections.abc import Callable

_steps: list[Callable[[], None]] = []
_watched_child: int | None = None


def at_exit(step: Callable[[], None]) -> None:
    if step not in _steps:
        _steps.append(step)


def cancel(step: Callable[[], None]) -> None:
    if step in _steps:
        _steps.remove(step)


def watch_this_process() -> None:
    """Cheap enough to call for each example, which is the first sure moment after a child has been set up."""
    global _watched_child
    if _watched_child == os.getpid() or multiprocessing.parent_process() is None:
        return
    _watched_child = os.getpid()
    multiprocessing.util.Finalize(None, _run, exitpriority=0)
    # Leaving `with Pool()` ends its workers with SIGTERM. A handler that the program has set is left alone.
    if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _run_and_die)


@atexit.register
def _run() -> None:
    for step in _steps[:]:
        step()


def _run_and_die(number: int, frame: object) -> None:
    signal.signal(number, signal.SIG_DFL)
    try:
        _run()
    finally:
        signal.raise_signal(number)
