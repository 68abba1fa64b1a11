"""What differs between Linux and Windows. Importing it lets the native module find its library."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

if sys.platform == "win32":
    os.add_dll_directory(str(Path(__file__).parent / "bin"))
    PROVIDER_LIBRARY = "bin/libcnn_onnxruntime.dll"

    def user_cache_folder() -> Path:
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local")

    def become(program: Path, arguments: list[str]) -> NoReturn:
        """Windows has no exec, so this process waits, and leaves Ctrl-C to the program."""
        signal.signal(signal.SIGINT, lambda *_: None)
        status = subprocess.call([f"{program}.exe", *arguments])
        sys.exit(status - (status >> 31 << 32))  # Python takes it as signed.

else:
    PROVIDER_LIBRARY = "lib/libcnn_onnxruntime.so"

    def user_cache_folder() -> Path:
        # The XDG specification says to ignore a relative path.
        named = Path(os.environ.get("XDG_CACHE_HOME", ""))
        return named if named.is_absolute() else Path.home() / ".cache"

    def become(program: Path, arguments: list[str]) -> NoReturn:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it; exec would keep that.
        os.execv(program, [str(program), *arguments])
