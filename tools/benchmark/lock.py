"""Lets processes take turns. One that crashes gives up its turn."""

import fcntl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def deferred_lock(path: Path) -> Iterator[Callable[[], None]]:
    """Gives a call that waits for the lock, which is then held to the end of the block."""
    with path.open("w") as file:
        try:
            yield lambda: fcntl.flock(file, fcntl.LOCK_EX)
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # Closing is not enough if a child has the file too.


@contextmanager
def lock(path: Path) -> Iterator[None]:
    with deferred_lock(path) as wait:
        wait()
        yield
