"""The HTML reports, opened in Chromium."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from box_sets import save_reader, save_set

playwright = pytest.importorskip("playwright.sync_api")

BUILD = Path(os.environ.get("CNN_CIFAR_BUILD_DIR", Path(__file__).parents[2] / "build"))
PROGRAM = BUILD / "cnn_cifar"
CHROMIUM = shutil.which("chromium")
MARKUP = '<img src=x onerror="alert(1)"> &amp; ' + "long" * 20

pytestmark = pytest.mark.skipif(
    not (CHROMIUM and PROGRAM.exists()), reason="needs chromium and the built program"
)


@pytest.fixture(params=[1280, 375], ids=["desktop", "phone"])
def page(request: pytest.FixtureRequest) -> Iterator[Any]:
    """Also checks that the page needed no other file and fits the window's width."""
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": request.param, "height": 800})
        requests: list[str] = []
        page.on("request", lambda sent: requests.append(sent.url))
        yield page
        assert requests == [page.url]
        assert page.evaluate("document.documentElement.scrollWidth") <= request.param


def test_a_run_shows_its_mistakes_and_names_stay_text(
    page: Any, colour_files: tuple[Path, Path], tmp_path: Path
) -> None:
    (tmp_path / "names.txt").write_text(f"{MARKUP}\ngreen\nblue\n")
    pictures = {"green/right": (0, 255, 0), "green/<b>'\"": (255, 0, 0), "blue/dim": (0, 40, 0)}
    for name, colour in pictures.items():
        path = tmp_path / "set" / f"{name}.ppm"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"P6 1 1 255\n" + bytes(colour))
    weights, description = colour_files
    command = [PROGRAM, "--weights", weights, "--model", description, "--classes", "names.txt"]
    command += ["--images", "set", "--batch", "16", "--report", "report.html"]
    subprocess.run(command, cwd=tmp_path, check=True)

    page.goto((tmp_path / "report.html").as_uri())
    assert "0.3333 (1 of 3)" in page.inner_text("body")
    assert page.locator(".matrix td").all_inner_texts() == list("000110010")
    assert page.locator("figcaption > *").all_inner_texts() == [
        *(f"{MARKUP} 96.4%", "labelled green", "green/<b>'\".ppm"),
        *("green 48.3%", "labelled blue", "blue/dim.ppm"),
    ]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [32, 32]
    assert page.locator(".chart i").count() >= 2
    assert page.locator(".roofline circle").count() >= 1
    assert "colours.bin" in page.inner_text("body")


def test_a_detection_shows_its_curves_and_its_misses(page: Any, tmp_path: Path) -> None:
    names = [MARKUP, "bee", "cat", "dog"]
    labels, model = save_set(tmp_path, 0, 20, names), save_reader(tmp_path / "reader.onnx", names)
    command = [PROGRAM, "detect", "--model", model, "--images", "pictures", "--labels", labels]
    subprocess.run([*command, "--report", "report.html"], cwd=tmp_path, check=True)

    page.goto((tmp_path / "report.html").as_uri())
    titles = page.locator(".plots b").all_inner_texts()
    assert [title.partition(": AP")[0] for title in titles[1:]] == names[:3]
    assert page.locator("polyline").count() == 2 * len(titles)
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [128] * 12
    counts = [line.split() for line in page.locator("img + figcaption span").all_inner_texts()]
    mistakes = [int(words[0]) + int(words[2]) for words in counts]
    assert mistakes == sorted(mistakes, reverse=True)


def test_a_comparison_draws_bars_to_scale(page: Any, tmp_path: Path) -> None:
    common = {"precision": "fp32", "batch": 8, "latency_ms": 1}
    speeds = {MARKUP: 250, "other": 1000}
    results = [common | {"device": name, "images_per_second": speeds[name]} for name in speeds]
    (tmp_path / "lab.json").write_text(json.dumps({"results": results}))
    subprocess.run([PROGRAM, "compare", "lab.json", "--report", "a.html"], cwd=tmp_path, check=True)

    page.goto((tmp_path / "a.html").as_uri())
    chart = page.locator(".chart").first
    assert chart.locator("span").first.inner_text() == f"lab: {MARKUP}, fp32, batch 8"
    slow, fast = (bar.bounding_box()["width"] for bar in chart.locator("i").all())
    assert fast > 50
    assert slow == pytest.approx(fast / 4, abs=1)
