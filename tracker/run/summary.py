"""What a run did."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Summary:
    """`counts[line, class, direction]` is a number of crossings. As text, this is the command's report."""

    frames: int = 0
    lost_frames: int = 0
    tracks: int = 0
    seconds: float = 0.0
    stopped_early: bool = False
    counts: Counter[tuple[str, str | int, str]] = field(default_factory=Counter)
    region_totals: list[str] = field(default_factory=list)
    written: list[Path] = field(default_factory=list)

    def __str__(self) -> str:
        lost = f" ({self.lost_frames:,} more were lost to damage)" if self.lost_frames else ""
        lines = [
            f"{'Stopped early. ' * self.stopped_early}Tracked {_count(self.tracks, 'object')} in "
            f"{_count(self.frames, 'frame')}{lost}, in {self.seconds:.1f} s "
            f"({self.frames / max(self.seconds, 1e-9):,.0f} frames a second).",
            *self.region_totals,
            f"Wrote {', '.join(map(str, self.written))}."
            if self.written
            else "Nothing was written; add -o OUT.mp4 or --tracks OUT.csv.",
        ]
        return "\n".join(lines)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run. Its outputs are whole, up to where `summary` says."""

    def __init__(self, summary: Summary) -> None:
        super().__init__()
        self.summary = summary


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
