"""What differs between Linux and Windows. Importing it lets the native module find its library."""

import ctypes
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

if sys.platform == "win32":
    os.add_dll_directory(str(Path(__file__).parent / "bin"))

    def provider_library() -> Path:
        """By its short path, since ONNX Runtime refuses letters that the code page lacks."""
        folder = str(Path(__file__).parent / "bin")
        short = ctypes.create_unicode_buffer(32768)
        ctypes.WinDLL("kernel32").GetShortPathNameW(folder, short, len(short))
        return Path(short.value or folder, "libcnn_onnxruntime.dll")

    def user_cache_folder() -> Path:
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local")

    def become(program: Path, arguments: list[str]) -> NoReturn:
        """Windows has no exec, so this process waits, and leaves Ctrl-C to the program."""
        signal.signal(signal.SIGINT, lambda *_: None)
        status = subprocess.call([f"{program}.exe", *arguments])
        sys.exit(status - (status >> 31 << 32))  # Python takes it as signed.

else:

    def provider_library() -> Path:
        return Path(__file__).parent / "lib" / "libcnn_onnxruntime.so"

    def user_cache_folder() -> Path:
        # The XDG specification says to ignore a relative path.
        named = Path(os.environ.get("XDG_CACHE_HOME", ""))
        return named if named.is_absolute() else Path.home() / ".cache"

    def become(program: Path, arguments: list[str]) -> NoReturn:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it; exec would keep that.
        os.execv(program, [str(program), *arguments])
