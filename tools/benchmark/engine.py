"""What runs in the worker of one engine in one case. A contender is known by its index."""

from typing import Any

from benchmark import ours, table
from benchmark.case import Case
from benchmark.contender import Contender
from benchmark.results import Outcome, Series
from benchmark.worker import describe
from errors import InputError

contenders: list[Contender] = []


def prepare(engine: str, case: Case) -> Outcome:
    """All that is slow. It gives a series for each contender, with no times yet."""
    outcome = Outcome(case.label, case.precision, case.batch)
    workloads = [table.WORKLOADS[name] for name in case.workloads]
    if engine == table.US:
        sources = [each.ours for each in workloads]
    else:
        try:
            peer = table.load(f"peers.{engine}:")
        except ModuleNotFoundError as error:
            outcome.skipped.append(f"{engine}: {describe(error)}")
            return outcome
        if case.precision not in peer.PRECISIONS:
            outcome.skipped.append(f"{engine}: it has no {case.precision} on this machine")
            return outcome
        outcome.versions[engine] = peer.VERSION
        sources = [each.theirs for each in workloads if engine in each.peers]

    arguments = (case,) if engine == table.US else (case, engine)
    for name in dict.fromkeys(sources):
        try:
            for contender in table.load(name)(*arguments):
                if wanted := [each for each in contender.workloads if each in case.workloads]:
                    contenders.append(contender)
                    who = contender.engine or engine
                    outcome.series.append(Series(who, contender.settings, wanted, contender.images))
        except Exception as error:  # The other workloads, and the settings so far, still count.
            outcome.failures.append(f"{engine}: {describe(error)}")
    outcome.device = ", ".join(ours.device_names)
    return outcome


def check(index: int, precision: str) -> float:
    contender = contenders[index]
    error, allowed = contender.error(), contender.tolerance or table.TOLERANCES[precision]
    if not error <= allowed:
        raise InputError(f"its outputs are off by {error:.3g}, and {allowed} is allowed")
    return error


def take_turn(index: int, seconds: float) -> float:
    return 1e3 * contenders[index].time(seconds)


def remarks(index: int) -> dict[str, Any]:
    return contenders[index].remarks()
