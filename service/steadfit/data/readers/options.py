"""How one table is to be read: the limits, and what its sender says in place of any guess."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from steadfit.errors import Refusal
from steadfit.limits import Limits

# The formats to which an option applies, if not to all.
FORMATS_OF = {
    "sheet": ("xlsx",),
    "header_row": ("CSV", "xlsx"),
    "last_row": ("CSV", "xlsx"),
    "encoding": ("CSV", "JSON text"),
    "separator": ("CSV",),
    "quotes": ("CSV",),
    "decimal": ("CSV", "xlsx"),
    "brackets": ("CSV", "xlsx"),
    "text": ("CSV", "xlsx"),
    "value_labels": ("SPSS", "Stata"),
}


@dataclass(frozen=True)
class Reading:
    """The options are those of the request's `read`, and None where it gives none."""

    field: str
    limits: Limits
    labels: Collection[str] = ()  # the columns that serve as labels, case folded
    sheet: str | None = None
    header_row: int | None = None
    last_row: int | None = None
    encoding: str | None = None
    separator: str | None = None
    quotes: Literal["doubled", "backslash", "none"] | None = None
    decimal: Literal[".", ","] | None = None
    brackets: Literal["negative", "flag"] | None = None
    dates: Literal["day_first", "month_first"] | None = None
    missing: Sequence[str] = ()
    text: Sequence[str] | None = None
    value_labels: bool | None = None

    @property
    def text_columns(self) -> set[str]:
        """The names in `text`, case folded."""
        return {name.casefold() for name in self.text or ()}

    def option(self, name: str) -> str:
        """An option as a message names it."""
        return f"`read.{self.field}.{name}`"

    def require_applicable(self, kind: str) -> None:
        """Refuse an option that a table of this format would ignore."""
        for name, kinds in FORMATS_OF.items():
            if getattr(self, name) is not None and kind not in kinds:
                raise Refusal("invalid_request", f"{self.option(name)} does not apply to {kind}. Remove it.")
