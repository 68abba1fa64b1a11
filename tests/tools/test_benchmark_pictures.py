import subprocess
import sys

import numpy as np
from PIL import Image

import benchmark_pictures


def test_a_folder_is_timed_and_checked_against_pillow(program, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (300, 401, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "noise.jpg")
    options = ["--program", program, "--folder", tmp_path, "--count", "3", "--rounds", "1"]
    command = [sys.executable, benchmark_pictures.__file__, *options, "--fits", "crop-bicubic"]
    table = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    name, *_, levels, _ = table.splitlines()[-1].strip("| ").split(" | ")
    assert name == "crop-bicubic"
    assert float(levels) <= 2
