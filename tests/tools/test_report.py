from xml.etree import ElementTree

import pytest

from benchmark.chart import save_chart
from benchmark.results import US, Findings, Job, Measurement, Results
from benchmark.tables import markdown
from errors import InputError


@pytest.fixture
def results():
    def rounds(engine, batch, settings, *rates):
        return [Measurement(engine, "fp32", batch, settings, rate, 12, 0) for rate in rates]

    measurements = [
        *rounds(US, 1, "default", 500),
        *rounds(US, 200, "default", 1100, 1000, 900),
        *rounds("ncnn", 1, "steady", 400, 400, 400),
        *rounds("ncnn", 1, "lucky once", 100, 800, 100),
    ]
    jobs = [Job(US, "fp32", 10_000, seconds) for seconds in (11, 30, 10)]
    findings = Findings(measurements, jobs, failures=["openvino: crashed"])
    return Results("run_benchmark.py cpu", "Some CPU", 2, findings)


def test_results_survive_saving(tmp_path, results):
    results.save(tmp_path / "results.json")
    assert Results.load(tmp_path / "results.json") == results


@pytest.mark.parametrize("text", ["", "[]", '{"findings": {}}'])
def test_another_file_is_named(tmp_path, text):
    (tmp_path / "other.json").write_text(text)
    with pytest.raises(InputError, match=r"other\.json: not saved by"):
        Results.load(tmp_path / "other.json")


@pytest.mark.parametrize(
    "line",
    [
        "| fp32 | cnn_cifar | 1,000 | 20% | 1.00x | 200 | default |",
        "| fp32 | ncnn | 400 | 0% | 2.50x | 1 | steady |",
        "| fp32 | ncnn | 12.000 (2.500) |",
        "| fp32 | cnn_cifar | 10,000 | 11 |",
        "- Failed: openvino: crashed",
    ],
)
def test_tables_give_the_best_median_of_each_engine(results, line):
    assert line in markdown(results).splitlines()


def test_the_chart_labels_each_bar(tmp_path, results):
    save_chart([results], tmp_path / "chart.svg")
    texts = set(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())
    assert {"cnn_cifar fp32", "1,000", "ncnn fp32", "400"} <= texts
