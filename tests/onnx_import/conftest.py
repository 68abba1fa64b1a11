from pathlib import Path

import pytest

from engines import Engines


@pytest.fixture
def engines(tmp_path: Path) -> Engines:
    return Engines(tmp_path)
