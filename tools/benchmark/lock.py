"""Lets processes share files. One that crashes gives up its turn, and leaves no half of a file."""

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


@contextmanager
def written(path: Path) -> Iterator[Path]:
    """Gives a draft to write, which becomes `path` at the end of the block."""
    draft = path.with_stem(f"{path.stem}.draft")
    yield draft
    draft.replace(path)
