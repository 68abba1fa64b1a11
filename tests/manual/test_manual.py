"""The manual's commands and Python run as they are written, and its links lead somewhere."""

import importlib.util
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NOT_HERE = {
    "hf:": "it downloads a model",
    "verify --all": "it takes minutes",
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def lines(page):
    return [line for block in blocks(page, "sh") for line in block.splitlines()]


def commands(page):
    return [line for line in lines(page) if re.match("(build/)?cnn_cifar ", line)]


def obstacle(command):
    return next((cause for words, cause in NOT_HERE.items() if words in command), None)


def pages_with(content):
    return pytest.mark.parametrize("page", [*filter(content, PAGES)], ids=lambda page: page.name)


def run(command):
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


@pages_with(commands)
@pytest.mark.usefixtures("readers_folder")
def test_a_pages_commands_run_in_their_order(page):
    for command in commands(page):
        if obstacle(command):
            known = run(f"{command.split(' --')[0]} --help")
            assert all(option in known for option in re.findall(r"--[a-z-]+", command)), command
        else:
            run(command)
    if left_out := [f"{each}: {obstacle(each)}" for each in commands(page) if obstacle(each)]:
        pytest.skip(f"only the options were checked of {'; '.join(left_out)}")


@pages_with(lambda page: blocks(page, "python"))
@pytest.mark.usefixtures("readers_folder")
def test_a_pages_python_runs_in_its_order(page):
    names = {"cnn_cifar": pytest.importorskip("cnn_cifar"), "frames": np.load("frames.npy")}
    absent = [name for name in ("rapidocr", "deface") if not importlib.util.find_spec(name)]
    left_out = set()
    for block in blocks(page, "python"):
        needs = {name for name in absent if name in block}
        left_out |= needs
        if not needs:
            exec(block, names)
    if left_out:
        pytest.skip(f"the recipes for {sorted(left_out)} need those packages")


@pages_with(lines)
def test_the_tools_that_a_page_runs_are_there(page):
    for path in re.findall(r"(?:tools|\.ci)/[\w./-]+", "\n".join(lines(page))):
        assert (ROOT / path).exists(), path


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for link in re.findall(r'(?:\]\(|src=")(?!http)([^)"]+)', page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], link
