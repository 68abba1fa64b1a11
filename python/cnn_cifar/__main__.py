"""The cnn_cifar command: hands the process over to the native program."""

import os
import signal
import sys
from pathlib import Path

from cnn_cifar import _core


def main() -> None:
    program = Path(_core.__file__).parent / "bin" / "cnn_cifar"
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that.
    os.execv(program, [str(program), *sys.argv[1:]])


if __name__ == "__main__":
    main()
