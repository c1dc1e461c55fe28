"""What a plot is made of, free of any plotting library. A mark with a `name` enters the legend."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from numpy.typing import ArrayLike

Tone = Literal["main", "accent", "muted"]


@dataclass(frozen=True)
class _Series:
    x: ArrayLike
    y: ArrayLike
    name: str = ""
    tone: Tone = "main"


class Points(_Series):
    """A dot at each pair."""


@dataclass(frozen=True)
class Labels:
    """Text beside points. Where two would overlap, the earlier one stays."""

    x: ArrayLike
    y: ArrayLike
    texts: Sequence[str]


class Line(_Series):
    """A solid curve through the pairs."""


@dataclass(frozen=True)
class Guide(_Series):
    """A dashed curve to compare with. It does not widen the plot."""

    tone: Tone = "muted"


@dataclass(frozen=True)
class Rule:
    """A dashed line across the plot, where `axis` has the value `at`."""

    axis: Literal["x", "y"]
    at: float
    name: str = ""
    tone: Tone = "muted"


@dataclass(frozen=True)
class Band:
    """A shaded region between two curves."""

    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    name: str = ""
    strong: bool = True


@dataclass(frozen=True)
class Spans:
    """Intervals that run along `axis`, each at a position on the other."""

    axis: Literal["x", "y"]
    at: ArrayLike
    low: ArrayLike
    high: ArrayLike
    name: str = ""
    tone: Tone = "main"
    strong: bool = False


Mark = Points | Labels | Line | Guide | Rule | Band | Spans
