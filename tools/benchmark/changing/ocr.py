"""RapidOCR on pages whose sizes are all new, beside ONNX Runtime on the CPU."""

import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import omegaconf
import onnxruntime
import rapidocr
from PIL import Image, ImageDraw, ImageFont

import cnn_cifar
from benchmark.zoo.agreement import TOLERANCES, relative_error
from cnn_cifar.onnxruntime import session as provided_session
from errors import InputError

DETECTED_SIZES = 8
PAGES = 12
STAGES = ("Det", "Cls", "Rec")
TEXT = "the quick brown fox jumps over a lazy dog near 2048 old invoices and 17 new orders"

Engine = Callable[[Any], Any]


def model_file(stage: str) -> Path:
    return next((Path(rapidocr.__file__).parent / "models").glob(f"*_{stage.lower()}_*.onnx"))


def peer_session(path: Path, spinning: bool) -> Any:
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", str(int(spinning)))
    return onnxruntime.InferenceSession(path, options)


def page(height: int, width: int, random: np.random.Generator) -> Any:
    picture = Image.new("RGB", (width, height), "white")
    for top in range(30, height - 60, 70):
        text = " ".join(random.choice(TEXT.split(), random.integers(1, 8)))
        font = ImageFont.load_default(int(random.integers(18, 30)))
        ImageDraw.Draw(picture).text((int(random.integers(20, 90)), top), text, "black", font)
    return np.asarray(picture)


def race(
    ours: Engine,
    peers: Sequence[Engine],
    rounds: Sequence[Sequence[Any]],
    agree: Callable[..., bool],
) -> dict[str, Any]:
    """Each engine takes each round's inputs once. The faster of the peer's settings counts."""
    seconds: list[list[float]] = []
    for inputs in rounds:
        seconds.append([])
        outputs = []
        for engine in (ours, *peers):
            time.sleep(0.5)  # For the last one's threads to stop spinning.
            start = time.perf_counter()
            outputs.append([engine(each) for each in inputs])
            seconds[-1].append(time.perf_counter() - start)
        if not all(map(agree, outputs[0], outputs[1])):
            raise InputError("the results differ from ONNX Runtime's")
    ratios = [min(theirs) / own for own, *theirs in seconds]
    return {"seconds": seconds, "ratios": ratios, "ratio": statistics.median(ratios)}


def pipeline(make_session: Callable[[Path], Any]) -> Engine:
    ocr = rapidocr.RapidOCR(params={"Global.log_level": "error"})
    with omegaconf.flag_override(ocr.cfg, "allow_objects", True):
        for stage in STAGES:
            ocr.cfg[stage].session = make_session(model_file(stage))
    return lambda picture: ocr(picture).txts


def measure(device: str, rounds: int) -> dict[str, Any]:
    random = np.random.default_rng(0)
    sides = range(736, 1200, 32)
    sizes = [(height, width) for height in sides for width in sides]
    unseen = iter(random.permutation(sizes).tolist())

    def draw(count: int, make: Callable[[int, int], Any]) -> list[list[Any]]:
        return [[make(*next(unseen)) for _ in range(count)] for _ in range(rounds)]

    def tensor(height: int, width: int) -> Any:
        return (page(height, width, random) / np.float32(127.5) - 1).transpose(2, 0, 1)[None].copy()

    def detector_of(peer: Any) -> Engine:
        return lambda x: peer.run(None, {peer.get_inputs()[0].name: x})[0]

    session = cnn_cifar.Session(cnn_cifar.Model(model_file("Det")), device=device)
    detectors = [
        lambda x: next(iter(session.run(x).values())),
        *(detector_of(peer_session(model_file("Det"), spin)) for spin in (True, False)),
    ]
    first = tensor(*next(unseen))
    for detect in detectors:
        detect(first)
    found: dict[str, Any] = {"device": session.devices[0].name, "peer": onnxruntime.__version__}
    found["detector"] = race(
        detectors[0],
        detectors[1:],
        draw(DETECTED_SIZES, tensor),
        lambda own, theirs: relative_error(own, theirs) <= TOLERANCES["fp32"],
    )

    readers = [
        pipeline(lambda path: provided_session(path, device=device)),
        pipeline(lambda path: peer_session(path, spinning=True)),
        pipeline(lambda path: peer_session(path, spinning=False)),
    ]
    height, width = next(unseen)
    first = page(height, width, random)
    for read in readers:
        read(first)
    found["pipeline"] = race(
        readers[0],
        readers[1:],
        draw(PAGES, lambda height, width: page(height, width, random)),
        lambda own, theirs: bool(own) and own == theirs,
    )
    return found
