import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import benchmark_networks
from benchmark.results import US, Findings, Measurement
from benchmark.zoo import agreement
from benchmark.zoo.chart import save_chart
from benchmark.zoo.files import ZooNetwork
from benchmark.zoo.results import ZooResults
from benchmark.zoo.tables import markdown
from errors import InputError


def row(engine, batch, rate, error=0.001):
    return Measurement(engine, "fp16", batch, "", rate, 1, error)


@pytest.fixture
def results():
    large = [row(US, 256, 32000), row("torchscript", 256, 16000), row("torch_compile", 256, 25600)]
    small = [row(US, 1, 1000, 0.003), row("torchscript", 1, 2000, 0.002)]
    networks = {
        "resnet50": Findings(large + small),
        "vit_b_16": Findings([row("torchscript", 1, 500)], failures=["refused"]),
    }
    return ZooResults("benchmark_networks.py gpu", "Some GPU", 16, networks)


def test_results_survive_saving(tmp_path, results):
    results.save(tmp_path / "results.json")
    assert ZooResults.load(tmp_path / "results.json") == results
    (tmp_path / "other.json").write_text('{"networks": []}')
    with pytest.raises(InputError, match=r"other\.json: not saved by"):
        ZooResults.load(tmp_path / "other.json")


@pytest.mark.parametrize(
    "text",
    [
        "| resnet50 | fp16 | 256 | 32,000 | 8.000 | torch.compile | 10.000 | 1.25x |",
        "| 0.500 | 0.50x | 3.0e-03 | 2.0e-03 |",
        "| vit_b_16 | fp16 | 1 | - | - |",
        "- Failed: vit_b_16: refused",
    ],
)
def test_the_table_sets_us_against_the_best_peer(results, text):
    assert text in markdown(results)


def test_one_lucky_round_decides_nothing():
    rows = [row(US, 1, rate) for rate in (100, 900, 110)]
    rows += [row("openvino", 1, rate) for rate in (400, 90, 100)]
    results = ZooResults("benchmark_networks.py cpu", "Some CPU", 2, {"resnet50": Findings(rows)})
    assert "| 110 | 9.091 | OpenVINO | 10.000 | 1.10x |" in markdown(results)


def test_the_chart_labels_each_ratio(tmp_path, results):
    save_chart([results], tmp_path / "chart.svg")
    texts = set(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())
    assert {"resnet50 fp16", "Batch 1", "0.50x", "Batch 256", "1.25x"} <= texts
    assert "vit_b_16 fp16" not in texts


@pytest.mark.parametrize(("error", "failures"), [(0.002, 0), (0.0021, 1), (np.nan, 1)])
def test_our_rounding_may_be_twice_pytorchs_least(error, failures):
    rows = [row(US, 1, 9, error), row("torchscript", 1, 9, 0.004), row("torch_compile", 1, 9)]
    assert len(list(agreement.excess_rounding([*rows, row("torchscript", 2, 9, 0)]))) == failures


def test_the_error_is_relative_and_keeps_nan():
    reference = np.array([[3.0, 4.0]])
    assert agreement.relative_error(np.array([[3, 4.5], [9, 9]]), reference) == pytest.approx(0.1)
    assert np.isnan(agreement.relative_error(np.array([[3, np.nan]]), reference))


def run_command(program, folder, *arguments):
    pytest.importorskip("torchvision")
    command = [sys.executable, benchmark_networks.__file__, "cpu", "--program", program]
    command += ["--output", "out.json", "--folder", "networks", "--seconds", "0.01", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_the_command_compares_us_with_a_peer(program, tmp_path):
    arguments = ["--networks", "squeezenet1_1", "--peers", "onnxruntime", "--batches", "3"]
    finished = run_command(program, tmp_path, *arguments)
    assert finished.returncode == 0, finished.stdout + finished.stderr

    rows = ZooResults.load(tmp_path / "out.json").networks["squeezenet1_1"].measurements
    assert {(row.engine, row.batch) for row in rows} == {(US, 3), ("onnxruntime", 3)}
    assert all(0 < row.logit_error < 1e-4 for row in rows)
    logits = ZooNetwork("squeezenet1_1", tmp_path / "networks").reference_logits()
    assert 0.1 < logits.std() < 10
    assert logits.std(axis=0).mean() > 0.03, "the logits must depend on the image"


def test_an_unknown_network_is_named(program, tmp_path):
    finished = run_command(program, tmp_path, "--networks", "resnet51")
    assert finished.returncode == 2
    assert finished.stderr == "error: resnet51: torchvision has no classifier of that name\n"
