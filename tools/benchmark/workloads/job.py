"""The main job, from its file to the last prediction."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import cifar10
import vgg16
from benchmark import ours as our_side
from benchmark import table
from benchmark.case import Case, repeated
from benchmark.contender import Classify, Contender, relative_error, seconds_of
from vgg16 import Floats


def contender(case: Case, settings: str, do_job: Callable[[Path], Floats]) -> Contender:
    count = case.options.job_images or table.KINDS[case.options.kind].job_images
    records = np.zeros(count, cifar10.RECORD)
    records["pixels"] = case.network.first_pixels(count)
    path = Path(tempfile.mkdtemp(), "batch.bin")
    records.tofile(path)
    reference = repeated(case.network.array("reference"), count)
    return Contender(
        ("job",),
        settings,
        count,
        lambda: relative_error(do_job(path), reference),
        lambda _: seconds_of(lambda: do_job(path)),
    )


def ours(case: Case) -> Iterator[Contender]:
    """The session chooses its own batch, as the command does."""
    session = our_side.open_session(case)
    yield contender(case, session.path, lambda path: session.classify(path, labels=False).logits)


def theirs(case: Case, peer: str) -> Iterator[Contender]:
    def job_of(classify: Classify) -> Callable[[Path], Any]:
        def do_job(path: Path) -> Any:
            pixels = cifar10.read_batch(path)["pixels"]
            parts = (pixels[at : at + case.batch] for at in range(0, len(pixels), case.batch))
            return np.concatenate([classify(vgg16.normalise(part)) for part in parts])

        return do_job

    for runner in table.load(f"peers.{peer}:runners")(case.network, case.precision, case.batch):
        yield contender(case, runner.settings, job_of(runner.classify))
