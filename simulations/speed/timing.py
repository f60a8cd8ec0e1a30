"""Timing, in milliseconds."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")

SETTLE = 5
"""Seconds for work in the background to end."""

Figures = dict[str, float]
"""Measures by name. One that did not finish in time is infinite."""


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def percentile(share: float, work: Callable[[T], object], inputs: Iterable[T], pause: float = 0) -> float:
    times = []
    for item in inputs:
        time.sleep(pause)
        start = time.perf_counter()
        work(item)
        times.append((time.perf_counter() - start) * 1000)
    return sorted(times)[int(share * (len(times) - 1))]
