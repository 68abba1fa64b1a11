"""A process of its own, so that no engine meets another's threads, memory, crash or hang."""

import contextlib
import multiprocessing
import os
import signal
import tempfile
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

# Workers are killed, so it is the tracker's job to remove their semaphores, and no news.
os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")


class WorkerError(Exception):
    """The call failed. If the process died or ran out of time, so does every later one."""


def describe(error: Exception) -> str:
    if type(error).__name__ in ("InputError", "DeviceError"):  # The tools' own, and the package's.
        return str(error)
    if isinstance(error, ModuleNotFoundError):
        return f"{error.name} is not installed"
    traceback.print_exception(error)
    return f"{type(error).__name__}: {error}"


def serve(connection: Connection, scratch: str, environment: dict[str, str]) -> None:
    os.setpgid(0, 0)  # Its compilers and pools are then ended with it.
    os.environ.update(environment)
    tempfile.tempdir = scratch
    answer: tuple[Any, str | None]
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            function, arguments = connection.recv()
            try:
                answer = function(*arguments), None
            except Exception as error:  # As text, since a library's own kinds may not unpickle.
                answer = None, describe(error)
            connection.send(answer)


class Worker:
    def __init__(self, scratch: Path, **environment: str) -> None:
        """Its temporary files go into `scratch`, since it gets no chance to remove them."""
        context = multiprocessing.get_context("spawn")
        self.connection, other_end = context.Pipe()
        self.process = context.Process(target=serve, args=(other_end, str(scratch), environment))
        self.process.start()
        other_end.close()
        self.ending = ""

    def call(self, deadline: float, function: Callable[..., Any], *arguments: object) -> Any:
        """`deadline` is on the clock of time.monotonic."""
        if not self.ending:
            try:
                self.connection.send((function, arguments))
                if self.connection.poll(max(0, deadline - time.monotonic())):
                    result, failure = self.connection.recv()
                    if failure is None:
                        return result
                    raise WorkerError(failure)
                self.close()
                self.ending = "it ran out of time"
            except (EOFError, OSError):
                self.process.join(1)
                self.close()
                self.ending = f"its process ended with status {self.process.exitcode}"
        raise WorkerError(self.ending)

    def close(self) -> None:
        if self.process.pid and not self.ending:
            self.ending = "it was stopped"
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.kill()  # It may be too young to have its group.
            self.process.join()
