import os
import subprocess
import sys
import time

import numpy as np
import onnx
import pytest
from PIL import Image

import run_benchmark
from benchmark import engine, export, onnx_model, table
from benchmark.case import Options, parse_cases
from benchmark.contender import Runner, box_error, error_of
from benchmark.results import Results
from benchmark.worker import Worker, WorkerError
from benchmark.workloads.batch import repeating
from errors import InputError


def cases_of(text, folder, kind="cpu", **options):
    return list(parse_cases(text, Options(kind, kind, folder, **options)))


def exported(text, folder, **options):
    (case,) = cases_of(text, folder, **options)
    export.make_weights(case.network, case.options)
    export.make_onnx(case.network)
    return case


@pytest.fixture
def worker(tmp_path):
    worker = Worker(tmp_path)
    yield worker
    worker.close()


def soon():
    return time.monotonic() + 300


@pytest.fixture(scope="module")
def main_case(tmp_path_factory, weights_file, batch_file):
    folder = tmp_path_factory.mktemp("main")
    return exported("main:3,host", folder, weights=weights_file, images=batch_file)


def test_the_main_jobs_reference_is_right(main_case, weights_file, images, true_logits):
    found = main_case.network.array("reference")[:, 0]
    np.testing.assert_allclose(found, true_logits(weights_file, images), atol=1e-3)


@pytest.mark.parametrize("peer", table.ENGINES)
def test_a_peer_computes_the_network(peer, main_case, worker):
    outcome = worker.call(soon(), engine.prepare, peer, main_case)
    if outcome.skipped:
        pytest.skip(outcome.skipped[0])
    assert outcome.series
    assert outcome.failures == []
    for index in range(len(outcome.series)):
        assert worker.call(soon(), engine.check, index, "fp32") < 1e-4


def test_a_networks_own_words_replace_the_runs_choices(tmp_path):
    cases = cases_of("resnet50:int8,4,8,host,64x96", tmp_path, "gpu", batches=[2])
    assert [str(case) for case in cases] == [f"resnet50 at 64x96, int8, batch {n}" for n in (4, 8)]
    assert cases[0].workloads == ("host",)
    assert list(cases[0].peers(["torch_compile", "cudnn"])) == []


@pytest.mark.parametrize("kind", table.KINDS)
def test_every_usual_case_has_a_peer_but_int8(kind, tmp_path):
    peers = [name for name, peer in table.PEERS.items() if peer.usual and kind in peer.kinds]
    for text in table.KINDS[kind].networks:
        for case in cases_of(text, tmp_path, kind):
            assert bool(list(case.peers(peers))) == (case.precision != "int8"), case


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("resnet50:fp17", "fp17 is no precision"),
        ("resnet50:0", "0 is no precision"),
        ("resnet50:job", "cannot run the workload job"),
        ("detr:2", "one image at a time"),
        ("main:64x64", "its size is fixed"),
    ],
)
def test_a_case_that_cannot_be_is_refused(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        cases_of(text, tmp_path)


@pytest.mark.parametrize("last", [0.5, np.nan])
def test_a_wrong_value_anywhere_in_the_batch_earns_no_time(last, tmp_path, monkeypatch):
    case = exported("tiny:5,host", tmp_path)

    def right(floats):
        return floats[:, :2, 0, 0].copy()

    def wrong(floats):
        found = right(floats)
        found[-1, -1] += last
        return found

    assert error_of(case, right) < 1e-6
    monkeypatch.setattr(engine, "contenders", list(Runner("", wrong).contenders(case)))
    with pytest.raises(InputError, match="its outputs are off by"):
        engine.check(0, "fp32")


def test_repeats_notice_one_bit(tmp_path):
    case = exported("tiny:host", tmp_path, repeats=3)
    (contender,) = Runner("", np.copy).contenders(case)
    outputs = iter(np.float32([[0], [0], [-0.0], [0]]))
    assert repeating(case, contender, outputs.__next__).remarks() == {"repeats": 3, "differing": 1}


def test_boxes_may_come_in_any_order_but_not_go_missing():
    boxes = np.random.default_rng(0).uniform(1, 100, (20, 6))
    assert box_error(boxes[:0:-1], boxes) == 0
    assert box_error(boxes * 1.01, boxes) == pytest.approx(0.01)
    assert box_error(boxes[:16], boxes) > 1


def test_a_worker_outlives_an_error_but_not_its_deadline(worker):
    with pytest.raises(WorkerError, match="ValueError"):
        worker.call(soon(), int, "x")
    assert worker.call(soon(), int, "7") == 7
    with pytest.raises(WorkerError, match="ran out of time"):
        worker.call(time.monotonic(), time.sleep, 1000)
    assert not worker.process.is_alive()


def test_a_workers_crash_is_named(worker):
    with pytest.raises(WorkerError, match="ended with status 9"):
        worker.call(soon(), os._exit, 9)


def run_command(folder, *arguments):
    pytest.importorskip("cnn_cifar")
    command = [sys.executable, run_benchmark.__file__, "cpu", "--output", "out.json"]
    command += ["--rounds", "2", "--seconds", "0.001", "--repeats", "2", *arguments]
    finished = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return finished.returncode, Results.load(folder / "out.json").cases


def test_a_users_file_is_timed_though_another_fails(tmp_path):
    model = onnx_model.tiny(8)
    onnx.save(model, tmp_path / "own.onnx")
    model.graph.input[0].type.tensor_type.shape.dim[2].dim_param = "height"
    onnx.save(model, tmp_path / "open.onnx")
    networks = ["open.onnx", "own.onnx:3,resident,host"]
    status, (refused, own) = run_command(
        tmp_path, "--networks", *networks, "--peers", "onnxruntime", "--profile"
    )
    assert status == 1
    assert "its sizes are open" in refused.failures[0]
    assert own.failures == []
    for workload in ("resident", "host"):
        assert len(own.standing(workload).ratios) == 2
    assert own.standing("resident").ours.remarks == {"repeats": 2, "differing": 0}
    assert "the steps of 3 images" in own.profile


def test_a_folder_of_jpegs_is_timed_and_checked_against_pillow(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (300, 401, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "noise.jpg")
    options = ["--networks", "tiny:crop_bicubic", "--pictures", ".", "--count", "3"]
    status, (case,) = run_command(tmp_path, *options)
    assert status == 0
    standing = case.standing("crop_bicubic")
    assert (standing.peer.engine, standing.ours.images) == ("pillow", 3)


def test_a_seeded_networks_outputs_depend_on_the_image(tmp_path):
    pytest.importorskip("torchvision")
    options = ["--networks", "squeezenet1_1:3,64x64", "resnet51:1", "--folder", ".", "--peers"]
    _, (known, unknown) = run_command(tmp_path, *options)
    assert 0 < known.standing("resident").ours.error < 1e-4
    assert unknown.failures[0].startswith("export: resnet51: neither")
    logits = np.load(next(tmp_path.glob("squeezenet*/reference.npy")))
    assert 0.1 < logits.std() < 10
    assert logits.std(axis=0).mean() > 0.03
