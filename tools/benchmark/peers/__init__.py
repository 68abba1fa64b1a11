"""One module for each engine that we compare with; `benchmark.runner` says what they hold."""
