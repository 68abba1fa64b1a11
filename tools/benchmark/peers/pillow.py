"""Pillow, which `workloads.pictures` runs."""

import PIL

from benchmark import table

VERSION = PIL.__version__
PRECISIONS = tuple(table.TOLERANCES)
