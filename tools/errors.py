"""How the tools report bad input."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn


class InputError(Exception):
    """A file or an argument is wrong. The message is meant for the user."""


def require_new(path: Path) -> None:
    """Fails before long work whose result could not be saved at `path`."""
    path.touch(exist_ok=False)
    path.unlink()


def positive(text: str) -> int:
    """An argument type for argparse."""
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def run_tool(main: Callable[[], int | None]) -> NoReturn:
    """Exits as cnn_cifar does: bad input is one line and status 2."""
    try:
        sys.exit(main())
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
