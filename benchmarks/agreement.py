"""A ratio of times means something only if both sides gave the same answer."""

import math

RELATIVE_TOLERANCE = 1e-6
UNDERFLOW = 1e-300  # libraries differ on where a tail area becomes zero


def require_same(ours: object, theirs: object, where: str = "reply", tolerance: float = RELATIVE_TOLERANCE) -> None:
    """Raises unless two decoded JSON values match, floats to within rounding."""
    if isinstance(ours, dict) and isinstance(theirs, dict) and ours.keys() == theirs.keys():
        for key in ours:
            require_same(ours[key], theirs[key], f"{where}.{key}", tolerance)
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for index, (our_item, their_item) in enumerate(zip(ours, theirs, strict=True)):
            require_same(our_item, their_item, f"{where}[{index}]", tolerance)
    elif not _same_value(ours, theirs, tolerance):
        raise AssertionError(f"{where}: Steadfit gave {ours!r}, the peer {theirs!r}")


def _same_value(ours: object, theirs: object, tolerance: float) -> bool:
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=tolerance, abs_tol=UNDERFLOW)
    return ours == theirs
