"""A folder of JPEGs, decoded and fitted on all the cores. Only we also run the network."""

import multiprocessing
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from benchmark import CORES, table
from benchmark.case import Case
from benchmark.contender import Contender, seconds_of
from benchmark.ours import open_model, open_session, run_command
from errors import InputError

PHOTOS = ("astronaut", "chelsea", "coffee", "immunohistochemistry", "rocket")
CROPPED_SHARE = 0.875
CHECKED_PICTURES = 10
MOST_LEVELS = 2  # Our error here is the largest difference from Pillow's pixels.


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


def linked_pictures(case: Case) -> list[Path]:
    """As many as the job has, alone in a folder."""
    given, links = case.options.pictures, Path(tempfile.mkdtemp())
    files = sorted(given.rglob("*")) if given else write_jpegs(Path(tempfile.mkdtemp()))
    sources = [path.absolute() for path in files if path.suffix.lower() in (".jpg", ".jpeg")]
    if not sources:
        raise InputError(f"{given}: it holds no JPEG pictures")
    paths = [links / f"{index}.jpg" for index in range(case.options.count)]
    for index, path in enumerate(paths):
        path.symlink_to(sources[index % len(sources)])
    return paths


def fits_of(case: Case) -> Iterator[tuple[str, dict[str, Any], int]]:
    """Each workload with its options of Model, and the side that it fits to."""
    side = case.network.array("images").shape[-1]
    for fit in table.FITS:
        how = {"stretch": True} if fit == "stretch" else {"resize": round(side / CROPPED_SHARE)}
        if fit in case.workloads:
            yield fit, {**how, "interpolation": "bilinear" if "linear" in fit else "bicubic"}, side


def by_pillow(how: dict[str, Any], side: int, path: Path) -> Any:
    """At its best: it resizes only the box that is kept, and makes no needless copy."""
    with Image.open(path) as opened:
        ImageOps.exif_transpose(opened, in_place=True)
        picture = opened if opened.mode == "RGB" else opened.convert("RGB")

        def span(length: int) -> tuple[float, float]:
            resized = how["resize"] * length // min(picture.size) if "resize" in how else side
            first = round((resized - side) / 2)
            return first * length / resized, (first + side) * length / resized

        (left, right), (top, bottom) = map(span, picture.size)
        resample = Image.Resampling[how["interpolation"].upper()]
        return np.asarray(picture.resize((side, side), resample, (left, top, right, bottom)))


def drop_by_pillow(how: dict[str, Any], side: int, path: Path) -> None:
    """Sending the pixels to another process would only slow Pillow down."""
    by_pillow(how, side, path)


def levels_apart(case: Case, how: dict[str, Any], side: int, paths: Sequence[Path]) -> float:
    output = Path(tempfile.mkdtemp(), "images.bin")
    fit = ["--resize", how["resize"]] if "resize" in how else ["--stretch"]
    fit += ["--interpolation", how["interpolation"], "--mean", 0, "--std", 1 / 255]
    run_command(case, "convert", *fit, "--images", *paths, "--output", output)
    fitted = np.fromfile(output, np.float32).reshape(-1, 3, side, side).transpose(0, 2, 3, 1)
    return float(np.abs(fitted - np.stack([by_pillow(how, side, path) for path in paths])).max())


def whole_job(work: Any, _seconds: float) -> float:
    return seconds_of(work)


def ours(case: Case) -> Iterator[Contender]:
    paths = linked_pictures(case)
    for fit, how, side in fits_of(case):
        session = open_session(case, open_model(case, **how))
        job = partial(session.classify, paths[0].parent, labels=False)
        job()
        error = partial(levels_apart, case, how, side, paths[:CHECKED_PICTURES])
        timed = partial(whole_job, job)
        yield Contender((fit,), session.path, len(paths), error, timed, tolerance=MOST_LEVELS)


def theirs(case: Case, _peer: str) -> Iterator[Contender]:
    """Pillow's pixels are the reference."""
    paths, pool = linked_pictures(case), multiprocessing.get_context("fork").Pool(CORES)
    for fit, how, side in fits_of(case):
        job = partial(pool.map, partial(drop_by_pillow, how, side), paths, chunksize=16)
        yield Contender((fit,), "", len(paths), lambda: 0, partial(whole_job, job))
