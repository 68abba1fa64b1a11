#!/usr/bin/env python3
"""Times how fast cnn_cifar decodes and fits pictures to 224x224, beside Pillow on the same cores.

cnn_cifar's time is that of a whole job, so it includes the device's share. The default network is
next to nothing; with --network resnet50 the job is a real one, and Pillow still only decodes.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from errors import InputError, positive, run_tool
from picture_networks import NETWORKS, SIDE, write_network

DEFAULT_PROGRAM = Path(__file__).resolve().parents[1] / "build" / "cnn_cifar"
CORES = len(os.sched_getaffinity(0))
PHOTOS = ("astronaut", "chelsea", "coffee", "immunohistochemistry", "rocket")
SHORTER_SIDE = 256
CHECKED_PICTURES = 10
MOST_LEVELS = 2


@dataclass(frozen=True)
class Fit:
    options: tuple[str, ...]
    resample: Image.Resampling
    crops: bool

    def by_pillow(self, path: Path) -> NDArray[np.uint8]:
        """At its best: it resizes only the box that is kept, and makes no needless copy."""
        with Image.open(path) as opened:
            ImageOps.exif_transpose(opened, in_place=True)
            picture = opened if opened.mode == "RGB" else opened.convert("RGB")
            box = centre_box(*picture.size) if self.crops else None
            return np.asarray(picture.resize((SIDE, SIDE), self.resample, box))

    def drop_by_pillow(self, path: Path) -> None:
        """Sending the pixels to another process would only slow Pillow down."""
        self.by_pillow(path)


CROP = ("--resize", str(SHORTER_SIDE), "--interpolation")
FITS = {
    "crop-bilinear": Fit((*CROP, "bilinear"), Image.Resampling.BILINEAR, crops=True),
    "crop-bicubic": Fit((*CROP, "bicubic"), Image.Resampling.BICUBIC, crops=True),
    # The default filter is a cubic as wide as Pillow's own default, but not the same one.
    "stretch": Fit(("--stretch",), Image.Resampling.BICUBIC, crops=False),
}


def centre_box(width: int, height: int) -> tuple[float, float, float, float]:
    def span(side: int) -> tuple[float, float]:
        resized = SHORTER_SIDE * side // min(width, height)
        first = round((resized - SIDE) / 2)
        return first * side / resized, (first + SIDE) * side / resized

    (left, right), (top, bottom) = span(width), span(height)
    return left, top, right, bottom


def write_jpegs(folder: Path) -> list[Path]:
    """Seeded views of scikit-image's photos, 500x375 at quality 90."""
    from skimage import data

    random = np.random.default_rng(0)
    photos = [Image.fromarray(getattr(data, name)()) for name in PHOTOS]
    paths = [folder / f"{index}.jpg" for index in range(100)]
    for index, path in enumerate(paths):
        photo = photos[index % len(photos)]
        centring = random.random(), random.random()
        view = ImageOps.fit(photo, (500, 375), bleed=random.uniform(0, 0.05), centering=centring)
        view.save(path, quality=90)
    return paths


def link_pictures(sources: Sequence[Path], count: int, folder: Path) -> list[Path]:
    folder.mkdir()
    links = []
    for index in range(count):
        source = sources[index % len(sources)]
        links.append(folder / f"{index}{source.suffix}")
        links[-1].symlink_to(source.absolute())
    return links


def run_ours(command: Sequence[object]) -> tuple[str, float]:
    """Its output, and its peak memory in MiB."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen([str(part) for part in command], stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            raise InputError(f"cnn_cifar failed: {errors.read().strip()}")
        return output.read(), usage.ru_maxrss / 1024


def levels_apart(
    program: Path, network: Sequence[object], fit: Fit, paths: Sequence[Path], output: Path
) -> float:
    as_bytes = "--mean", 0, "--std", 1 / 255
    convert = program, "convert", "--force", *network, *as_bytes, *fit.options
    run_ours([*convert, "--images", *paths, "--output", output])
    ours = np.fromfile(output, np.float32).reshape(-1, 3, SIDE, SIDE).transpose(0, 2, 3, 1)
    return float(np.abs(ours - np.stack([fit.by_pillow(path) for path in paths])).max())


def pillow_rate(pool: Any, fit: Fit, paths: Sequence[Path]) -> float:
    start = time.perf_counter()
    pool.map(fit.drop_by_pillow, paths, chunksize=16)
    return len(paths) / (time.perf_counter() - start)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--folder", type=Path, help="of JPEGs; default: 500x375 ones from scikit-image's photos")
    add("--count", type=positive, default=1000 * CORES, help="default: 1000 for each core")
    add("--fits", nargs="+", choices=FITS, default=list(FITS), help="default: all")
    add("--network", choices=NETWORKS, default="tiny", help="with seeded weights; default: tiny")
    add("--rounds", type=positive, default=3, help="of which the median counts; default: 3")
    add("--program", type=Path, default=DEFAULT_PROGRAM, help="default: build/cnn_cifar")
    add("options", nargs="*", help="after --, for cnn_cifar: such as --device gpu --precision fp16")
    arguments = parser.parse_args()
    if not arguments.program.is_file():
        parser.error(f"{arguments.program} is not built")
    return arguments


def find_jpegs(folder: Path) -> list[Path]:
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    if not paths:
        raise InputError(f"{folder}: it holds no JPEG pictures")
    return paths


def main() -> int:
    arguments = parse_arguments()
    program = arguments.program.absolute()
    agree = True
    with tempfile.TemporaryDirectory() as name, multiprocessing.Pool(CORES) as pool:
        scratch = Path(name)
        sources = find_jpegs(arguments.folder) if arguments.folder else write_jpegs(scratch)
        paths = link_pictures(sources, arguments.count, scratch / "pictures")
        network = write_network(arguments.network, scratch)
        kilobytes = np.mean([path.stat().st_size for path in paths]) / 1000
        print(f"{len(paths)} JPEGs of {kilobytes:.0f} kB, {arguments.network}, {CORES} core(s)\n")
        print("| Fit | Ours, images/s | Pillow | Ratio | Levels apart | Our peak MiB |")
        print("|---|---|---|---|---|---|")
        for label in arguments.fits:
            fit = FITS[label]
            job = program, *network, *fit.options, "--images", scratch / "pictures", "--json"
            rounds = []
            for _ in range(arguments.rounds):
                summary, memory = run_ours([*job, *arguments.options])
                rate = json.loads(summary)["images_per_second"]
                rounds.append((rate, pillow_rate(pool, fit, paths), memory))
            ours, theirs, memory = np.median(rounds, axis=0)
            levels = ""
            if fit.crops:
                checked = paths[:CHECKED_PICTURES]
                apart = levels_apart(program, network, fit, checked, scratch / "images.bin")
                agree &= apart <= MOST_LEVELS
                levels = f"{apart:.0f}"
            cells = f"{ours:.0f} | {theirs:.0f} | {ours / theirs:.2f} | {levels} | {memory:.0f}"
            print(f"| {label} | {cells} |", flush=True)
    return 0 if agree else 1


if __name__ == "__main__":
    run_tool(main)
