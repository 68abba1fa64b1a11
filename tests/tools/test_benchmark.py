import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import run_benchmark
from benchmark import agreement, theirs
from benchmark.ours import Ours
from benchmark.results import US, Findings, Measurement, Results
from benchmark.workload import Workload


@pytest.fixture
def workload(tmp_path, weights_file, batch_file):
    return Workload(
        weights=weights_file,
        images=batch_file,
        calibration=batch_file,
        precisions=("fp32", "int8"),
        batches=(3,),
        checked_images=7,
        job_images=5,
        seconds=0.01,
        scratch=tmp_path,
    )


@pytest.mark.parametrize("peer", theirs.PEERS["cpu"] + theirs.PEERS["gpu"])
def test_a_peer_computes_the_network(peer, workload, images, true_logits):
    findings = theirs.measure(peer, workload, true_logits(workload.weights, images))
    assert findings.failures == []
    if not findings.measurements:
        pytest.skip(findings.skipped[0])
    assert findings.measurements[0].precision == "fp32"
    assert all(row.images_per_second > 0 for row in findings.measurements)


def test_a_peer_that_is_not_installed_is_skipped(monkeypatch, workload):
    monkeypatch.setitem(sys.modules, "ncnn", None)
    findings = theirs.measure_here("ncnn", workload, np.zeros((7, 10)))
    assert findings == Findings(skipped=["ncnn: ncnn is not installed"])


@pytest.mark.parametrize(
    ("precision", "logit", "kept"),
    [("fp32", 5e-4, True), ("fp32", 0.01, False), ("fp16", 0.01, True), ("int8", np.nan, False)],
)
def test_only_right_logits_earn_a_time(precision, logit, kept):
    error = agreement.logit_error(np.array([[0, logit]]), np.zeros((1, 2)))
    findings = Findings()
    agreement.record(findings, Measurement("ncnn", precision, 1, "", 100, 10, error))
    assert (len(findings.measurements), len(findings.failures)) == (kept, not kept)


def test_a_refused_batch_does_not_lose_the_others(program, workload, images, true_logits):
    ours = Ours(program, "cpu", replace(workload, precisions=("fp32",), batches=(65536, 7)))
    findings = ours.measure(true_logits(workload.weights, images))
    assert [row.batch for row in findings.measurements] == [7]
    assert ["a batch of 65536 needs" in failure for failure in findings.failures] == [True]


def test_the_command_compares_us_with_a_peer(program, tmp_path, weights_file, batch_file):
    pytest.importorskip("onnx")
    command = [sys.executable, run_benchmark.__file__, "cpu", "--program", program]
    command += ["--weights", weights_file, "--images", batch_file, "--output", "out.json"]
    command += ["--peers", "onnxruntime", "--batches", "7", "--rounds", "1", "--seconds", "0.01"]
    subprocess.run(command, cwd=tmp_path, check=True)

    findings = Results.load(tmp_path / "out.json").findings
    assert {row.engine for row in findings.measurements} == {US, "onnxruntime"}
    assert [(job.engine, job.images) for job in findings.jobs] == [(US, 7), ("onnxruntime", 7)]
