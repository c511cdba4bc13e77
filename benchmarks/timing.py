"""What the benchmark scripts share: fair timing and Markdown tables."""

import gc
from collections.abc import Callable, Iterable, Mapping, Sequence
from time import perf_counter

SHORTEST_SAMPLE = 0.005  # Seconds. Quicker calls are timed in a loop that lasts this long.


def measure(
    contenders: Mapping[str, Callable[[], object]],
    repeats: int = 7,
    summary: Callable[[list[float]], float] = min,
) -> dict[str, float]:
    """Seconds per call of each contender, after warming it up.

    They take turns, so that a busy moment harms all alike. `summary` may be `statistics.median`.
    """
    calls = {name: _calls_per_sample(function) for name, function in contenders.items()}
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(repeats):
        for name, function in contenders.items():
            samples[name].append(_seconds_per_call(function, calls[name]))
    return {name: summary(seconds) for name, seconds in samples.items()}


def duration(seconds: float) -> str:
    """Three digits in the unit that suits them."""
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print each row as it comes, so `rows` may be a generator that measures."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def against_fastest_peer(seconds: Mapping[str, float], ours: str = "tracker") -> list[str]:
    """Four cells for a table: our time, the fastest peer, its time, and how many times faster we are."""
    peer = min((name for name in seconds if name != ours), key=seconds.__getitem__)
    return [duration(seconds[ours]), peer, duration(seconds[peer]), f"{seconds[peer] / seconds[ours]:.1f}x"]


def _calls_per_sample(function: Callable[[], object]) -> int:
    function()
    calls = 1
    while _seconds_per_call(function, calls) * calls < SHORTEST_SAMPLE:
        calls *= 4
    return calls


def _seconds_per_call(function: Callable[[], object], calls: int) -> float:
    gc.disable()
    try:
        start = perf_counter()
        for _ in range(calls):
            function()
        return (perf_counter() - start) / calls
    finally:
        gc.enable()
