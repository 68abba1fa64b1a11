"""One module for each engine that we compare with.

Each has `VERSION`, the `PRECISIONS` that this machine allows, and `runners(network, precision,
batch)`, which does all slow preparation and yields a runner for each setting that is worth trying.
"""
