"""Numbers and callers' text, as a reader should see them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import TypeGuard

MISSING = "NA"
ELSEWHERE = "Excel, CSV, Parquet and JSON formats have them all"
DIGITS = 4
MOST_DECIMALS = 7
# A float's digits run out here, and writing it in full would invent the rest.
LARGEST_IN_FULL = 1e18
SMALLEST_P = 2e-16
QUOTED_OR_CODE = re.compile(r"(?<!\w)'.*?'(?!\w)|`([^`]+)`")


def is_known(value: float | None) -> TypeGuard[float]:
    """Whether JSON would show a number, and not null."""
    return value is not None and math.isfinite(value)


def number(value: float | None) -> str:
    """One number, to a few significant digits."""
    return aligned([value])[0]


def aligned(values: Iterable[float | None], extra_decimals: int = 3, digits: int = DIGITS) -> list[str]:
    """Format numbers with the same decimals: the largest one's, and up to `extra_decimals` more for the smallest."""
    values = list(values)
    needs = decimals_for(values, digits) or [0]
    decimals = min(max(needs), min(needs) + extra_decimals, MOST_DECIMALS)
    # A value that is small beside the rest keeps its digits, unless only a few were asked for.
    floor = 10.0 ** (1 - decimals) if extra_decimals or min(needs) > MOST_DECIMALS else 0
    return [fixed(value, decimals, floor) for value in values]


def decimals_for(values: Iterable[float | None], digits: int) -> list[int]:
    """The decimals that show so many digits of each value, zeros and nulls apart."""
    return [max(digits - 1 - math.floor(math.log10(abs(value))), 0) for value in values if is_known(value) and value]


def fixed(value: float | None, decimals: int, floor: float = 0) -> str:
    """Format a number with so many decimals, or in short if its size is below `floor` or enormous."""
    if not is_known(value):
        return MISSING
    if 0 < abs(value) < floor or abs(value) >= LARGEST_IN_FULL:
        return f"{value:.3g}"
    return f"{value:z,.{decimals}f}"


def plain(value: float, digits: int) -> str:
    """Format a number with no trailing zeros. Thousands are marked from 10,000 on, so that a year reads as one."""
    if not is_known(value):
        return MISSING
    if 10**digits <= abs(value) < LARGEST_IN_FULL:
        return f"{value:,.0f}"
    return f"{value:z{',' if abs(value) >= 10_000 else ''}.{digits}g}"


def p_value(value: float | None) -> str:
    """A p-value, or a bound if it is tiny."""
    if not is_known(value):
        return MISSING
    if value < SMALLEST_P:
        return f"<{SMALLEST_P:g}"
    return f"{value:.1e}" if value < 1e-4 else f"{value:.4f}"


def stars(value: float | None) -> str:
    """R's significance code."""
    thresholds = {"***": 0.001, "**": 0.01, "*": 0.05, ".": 0.1}
    return next((mark for mark, threshold in thresholds.items() if is_known(value) and value < threshold), "")


def percent(fraction: float | None) -> str:
    """A fraction, as a percentage to one decimal."""
    return fixed(100 * fraction, 1, floor=0.05) + "%" if is_known(fraction) else MISSING


def level_of(level: float) -> str:
    """A confidence level, such as 95%."""
    return f"{100 * level:.10g}%"


def prose(text: str) -> list[tuple[str, bool]]:
    """A message's parts, each with whether it is `code`. Backticks within a caller's quoted text stay as they are."""
    parts, start = [], 0
    for match in (match for match in QUOTED_OR_CODE.finditer(text) if match[1]):
        parts += [(text[start : match.start()], False), (match[1], True)]
        start = match.end()
    return [*parts, (text[start:], False)]


def words(code: str) -> str:
    """A name such as `negative_binomial`, as a sentence would have it."""
    return code.replace("_", " ")


def text_width(text: str) -> int:
    """The width of text in a terminal's cells, where an ideograph takes two and an accent none."""
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text if not unicodedata.combining(char))


def shorten(text: object, most: int) -> str:
    """The middle goes, as long names tend to differ at their ends."""
    whole = str(text)
    return whole if len(whole) <= most else f"{whole[: most // 2]}…{whole[1 - most // 2 :]}"
