from pathlib import Path
from xml.etree import ElementTree

import pytest

from benchmark.chart import save_chart
from benchmark.report import markdown
from benchmark.results import Outcome, Results, Series
from benchmark.table import US
from errors import InputError

PUBLISHED = Path(__file__).parents[2] / "docs" / "results"


def series(engine, *milliseconds, error=0.001, **remarks):
    return Series(engine, "", ["resident"], 8, error, list(milliseconds), remarks)


@pytest.fixture
def results():
    # The machine slows down from round to round, and TorchScript is lucky once.
    rivals = [series(US, 1, 4, 5, error=0.0012, repeats=100, differing=0)]
    rivals += [series("torch_compile", 2, 5, 15), series("torchscript", 9, 0.1, 20, error=0.004)]
    cases = [
        Outcome("resnet50", "fp16", 8, "Some GPU", rivals),
        Outcome("vit_b_16", "fp16", 8, series=[series("torchscript", 2)], failures=["refused"]),
    ]
    return Results("run_benchmark.py gpu", 16, cases)


def test_results_survive_saving(tmp_path, results):
    results.save(tmp_path / "results.json")
    assert Results.load(tmp_path / "results.json") == results


@pytest.mark.parametrize("text", ["", "[]", '{"findings": {}}', '{"cases": [1]}'])
def test_another_file_is_named(tmp_path, text):
    (tmp_path / "other.json").write_text(text)
    with pytest.raises(InputError, match=r"other\.json: not saved by"):
        Results.load(tmp_path / "other.json")


@pytest.mark.parametrize(
    "text",
    [
        "| 4.000 | 2,000.0 | torch.compile | 5.000 | 2.00x | 1.25 to 3.00 |",
        "| 1.2e-03 | 1.0e-03 | 100 of 100 |",
        "| vit_b_16 | fp16 | 8 | - | - |",
        "- FAILED: vit_b_16, fp16, batch 8: refused",
    ],
)
def test_the_table_gives_the_median_of_the_paired_ratios(results, text):
    assert text in markdown(results)


@pytest.mark.parametrize(
    ("ours", "failures"),
    [
        (series(US, 1, error=0.0015), 0),
        (series(US, 1, error=0.0016), 1),
        (series(US, 1, repeats=100, differing=1), 1),
    ],
)
def test_rounding_and_other_bits_are_failures(ours, failures):
    rivals = [ours, series("torchscript", 1, error=0.004), series("torch_compile", 1)]
    assert len(list(Outcome("resnet50", "fp16", 8, series=rivals).broken_promises())) == failures


def test_the_chart_labels_each_ratio(tmp_path, results):
    save_chart([results], tmp_path / "chart.svg")
    texts = set(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())
    assert {"resnet50 fp16", "Batch 8", "2.00x"} <= texts
    assert "vit_b_16 fp16" not in texts


def test_an_earlier_releases_file_opens(tmp_path):
    row = '"precision": "fp32", "batch": 2, "settings": "", "latency_ms": 3, "logit_error": 0'
    (tmp_path / "old.json").write_text(
        f"""{{"command": "", "device": "Some CPU", "host_cores": 2, "findings": {{
        "measurements": [{{"engine": "cnn_cifar", "images_per_second": 1000, {row}}},
                         {{"engine": "ncnn", "images_per_second": 400, {row}}}],
        "jobs": [{{"engine": "cnn_cifar", "precision": "fp32", "images": 100, "seconds": 2}}],
        "versions": {{}}, "skipped": [], "failures": ["crashed"]}}}}"""
    )
    report = markdown(Results.load(tmp_path / "old.json"))
    assert "| main | fp32 | 2 | 2.000 | 1,000.0 | ncnn | 5.000 | 2.50x |" in report
    assert "| 100 | 2,000.000 | 50.0 |" in report
    assert "crashed" in report


@pytest.mark.parametrize("path", sorted(PUBLISHED.glob("*.json")), ids=lambda path: path.name)
def test_published_results_open(path):
    assert "| Our ms |" in markdown(Results.load(path))
