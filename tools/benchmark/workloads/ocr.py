"""RapidOCR on pages whose sizes are all new. Every engine draws the same pages."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import omegaconf
import onnxruntime
import rapidocr
from PIL import Image, ImageDraw, ImageFont

from benchmark.case import Case
from benchmark.contender import Contender, relative_error, seconds_of
from benchmark.ours import first_output, open_session

STAGES = ("Det", "Cls", "Rec")
SIDES = range(736, 1200, 32)
TEXT = "the quick brown fox jumps over a lazy dog near 2048 old invoices and 17 new orders"

Engine = Callable[[Any], Any]
MakeSession = Callable[[Path], Any]


def model_file(stage: str) -> Path:
    return next((Path(rapidocr.__file__).parent / "models").glob(f"*_{stage.lower()}_*.onnx"))


def peer_session(path: Path, spinning: bool = False) -> Any:
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", str(int(spinning)))
    return onnxruntime.InferenceSession(path, options)


def pages() -> Iterator[Any]:
    random = np.random.default_rng(0)
    for height, width in random.permutation([(y, x) for y in SIDES for x in SIDES]).tolist():
        picture = Image.new("RGB", (width, height), "white")
        for top in range(30, height - 60, 70):
            text = " ".join(random.choice(TEXT.split(), random.integers(1, 8)))
            font = ImageFont.load_default(int(random.integers(18, 30)))
            ImageDraw.Draw(picture).text((int(random.integers(20, 90)), top), text, "black", font)
        yield np.asarray(picture)
    raise RuntimeError("the rounds have used up all the sizes of page")


def tensor(page: Any) -> Any:
    return (page / np.float32(127.5) - 1).transpose(2, 0, 1)[None].copy()


def detector(make_session: MakeSession) -> Engine:
    session = make_session(model_file("Det"))
    return lambda x: session.run(None, {session.get_inputs()[0].name: x})[0]


def pipeline(make_session: MakeSession) -> Engine:
    ocr = rapidocr.RapidOCR(params={"Global.log_level": "error"})
    with omegaconf.flag_override(ocr.cfg, "allow_objects", True):
        for stage in STAGES:
            ocr.cfg[stage].session = make_session(model_file(stage))
    return lambda picture: ocr(picture).txts


def text_error(found: Any, reference: Any) -> float:
    return 0 if found and found == reference else 1


def contender(workload: str, settings: str, engine: Engine, checks_rounds: bool) -> Contender:
    """After one first page, which is checked against ONNX Runtime."""
    is_whole = workload == "ocr_pipeline"
    count, inputs = (12, pages()) if is_whole else (8, map(tensor, pages()))
    compare: Callable[[Any, Any], float] = text_error if is_whole else relative_error
    judge = cache(lambda: (pipeline if is_whole else detector)(peer_session))
    first = next(inputs)
    kept = [(first, engine(first))]

    def take_turn(_seconds: float) -> float:
        given, found = [next(inputs) for _ in range(count)], list[Any]()
        seconds = seconds_of(lambda: found.extend(map(engine, given)))
        if checks_rounds:
            kept.extend(zip(given, found, strict=True))
        return seconds

    def error() -> float:
        return float(np.max([compare(found, judge()(given)) for given, found in kept]))

    return Contender((workload,), settings, count, error, take_turn)


def ours(case: Case) -> Iterator[Contender]:
    import cnn_cifar
    from cnn_cifar.onnxruntime import session as provided_session

    if "ocr_detector" in case.workloads:
        session = open_session(case, cnn_cifar.Model(model_file("Det")))
        yield contender("ocr_detector", "", lambda x: first_output(session.run(x)), True)
    if "ocr_pipeline" in case.workloads:
        provided = partial(provided_session, device=case.options.device, precision=case.precision)
        yield contender("ocr_pipeline", "", pipeline(provided), True)


def theirs(case: Case, _peer: str) -> Iterator[Contender]:
    for workload in case.workloads:
        make_engine = pipeline if workload == "ocr_pipeline" else detector
        for settings, spinning in (("spinning threads", True), ("sleeping threads", False)):
            engine = make_engine(partial(peer_session, spinning=spinning))
            yield contender(workload, settings, engine, False)
