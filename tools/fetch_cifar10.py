#!/usr/bin/env python3
"""Downloads the binary version of CIFAR-10 (Krizhevsky, Nair and Hinton) from its authors' site."""

import argparse
import hashlib
import io
import sys
import tarfile
import urllib.request
from http.client import HTTPException
from pathlib import Path, PurePosixPath

from errors import InputError, run_tool

URL = "https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz"
MD5 = "c32a1d4ab5d03f1284b67883e8d87530"
BATCHES = [*(f"data_batch_{number}.bin" for number in range(1, 6)), "test_batch.bin"]


def download(url: str) -> bytes:
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            return bytes(response.read())
    except (OSError, ValueError, HTTPException) as error:
        raise InputError(f"{url}: cannot be downloaded: {error}") from error


def unpack(archive: bytes, folder: Path) -> None:
    """Takes the batches alone, by name, so that no path in the archive decides where files go."""
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        for member in tar:
            name = PurePosixPath(member.name).name
            if name in BATCHES and (contents := tar.extractfile(member)):
                with (folder / name).open("xb") as file:
                    file.write(contents.read())


def fetch(url: str, md5: str, folder: Path) -> None:
    for name in BATCHES:
        if (folder / name).exists():
            raise InputError(f"{folder / name}: exists already")
    folder.mkdir(parents=True, exist_ok=True)

    print(f"Downloading {url}", file=sys.stderr)
    archive = download(url)
    if (found := hashlib.md5(archive, usedforsecurity=False).hexdigest()) != md5:
        raise InputError(f"{url}: the MD5 sum should be {md5}, but is {found}")
    unpack(archive, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the six batches go")
    parser.add_argument("--url", default=URL, help="a mirror, or file:///... for a local copy")
    arguments = parser.parse_args()

    fetch(arguments.url, MD5, arguments.folder)
    print(*(arguments.folder / name for name in BATCHES), sep="\n")


if __name__ == "__main__":
    run_tool(main)
