"""Dates written as text, in any format of file. They become days since 1970, as R's `Date`."""

import re
from dataclasses import replace

import polars as pl

from steadfit.data.readers.cells import CELLS_EXAMINED, MISSING, describe_cells
from steadfit.data.readers.options import Reading
from steadfit.data.table import Numbers, Text

GAP = r"(?:[-/. ]|, )"
LIKE_A_CODE = r"[0-9]{2}\.[0-9]{2}\.[0-9]{2}"  # 01.11.10 is a day, and also a class of products
# Each shape of date, and its formats once every gap is a dash. Of two, the first has the day first.
FORMATS = {
    LIKE_A_CODE: ["%d-%m-%y", "%m-%d-%y"],
    r"[0-9]{1,2}[A-Za-z]{3}[0-9]{4}": ["%d%B%Y"],
    r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}": ["%Y-%m-%d"],
    r"[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4}": ["%d-%m-%Y", "%m-%d-%Y"],
    r"[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}": ["%d-%m-%y", "%m-%d-%y"],
    rf"[0-9]{{1,2}}{GAP}[A-Za-z]{{3,9}}{GAP}[0-9]{{4}}": ["%d-%B-%Y"],
    rf"[0-9]{{1,2}}{GAP}[A-Za-z]{{3,9}}{GAP}[0-9]{{2}}": ["%d-%B-%y"],
    rf"[A-Za-z]{{3,9}}{GAP}[0-9]{{1,2}}{GAP}[0-9]{{4}}": ["%B-%d-%Y"],
}
CLOCK = r"(?P<hours>[0-9]{1,4}):(?P<minutes>[0-5][0-9])(?::(?P<seconds>[0-5][0-9](?:\.[0-9]+)?))?(?: ?(?P<half>[AP]M))?"
ZONE = r" ?(?:Z|UTC|(?P<sign>[-+])(?P<zone_hours>[0-9]{2}):?(?P<zone_minutes>[0-9]{2})?)?"
WHOLE_DAYS = r"(?:-?[0-9]+ days?,? \+?)?"
ZONE_OF_DAY = r"Z|[-+][0-9]{2}:[0-9]{2}"  # only as XML writes it, since 2024-03-31-01 is a batch's code
MOMENT = rf"^(?:[A-Z][a-z]{{2,5}}(?:day)?, )?(?P<day>{'|'.join(FORMATS)})(?:[T :]{CLOCK}{ZONE}|{ZONE_OF_DAY})?$"
MOMENT_OR_CLOCK = re.compile(rf"{MOMENT}|^{WHOLE_DAYS}[0-9]{{1,4}}:[0-5][0-9]")
CLOCK_FAULT = (
    "holds times or durations, such as {}. Give a number of hours, or write C() around its name for a level each."
)


def with_dates(column: Text, reading: Reading) -> Numbers | Text:
    """The column as dates, if most of it is; with a fault if some cell is none, or the day's place is unclear."""
    if column.categorical or not any(map(MOMENT_OR_CLOCK.match, column.values.drop_nulls()[:CELLS_EXAMINED])):
        return column
    cells = column.values.set(column.values.is_in(MISSING), None)
    # Dates repeat, so each is parsed once.
    distinct = cells.drop_nulls().unique()
    at = cells.cast(pl.Enum(distinct)).to_physical()
    if 2 * distinct.str.contains(f"^{WHOLE_DAYS}{CLOCK}$").gather(at).sum() > cells.count():
        return replace(column, fault=CLOCK_FAULT.format(repr(cells.drop_nulls()[0][:20])))
    parts = distinct.str.extract_groups(MOMENT).struct.unnest()
    day_first, month_first = (_days(parts["day"], place).gather(at) for place in (0, -1))
    if reading.dates is not None:
        days = day_first if reading.dates == "day_first" else month_first
    else:
        days = max(day_first, month_first, key=pl.Series.count)
    if 2 * parts["day"].gather(at).count() <= cells.count() or not days.count():
        return column
    if reading.dates is None and distinct.str.contains(f"^{LIKE_A_CODE}$").all():
        complaint = f"which may be a date or a code. Give {reading.option('dates')}, or write C() around the name."
        fault = describe_cells(cells, cells.is_not_null(), complaint)
        return replace(column, fault=fault) if days.count() == cells.count() else column
    if days.count() < cells.count():
        remedy = f"Correct it, or if it marks a missing value, list it in {reading.option('missing')}."
        undated = days.is_null() & cells.is_not_null()
        return replace(column, fault=describe_cells(cells, undated, f"among dates. {remedy}"))
    if reading.dates is None and day_first.count() == month_first.count() and (day_first != month_first).any():
        complaint = f"where the day or the month may come first. Say which in {reading.option('dates')}."
        return replace(column, fault=describe_cells(cells, day_first != month_first, complaint))
    return Numbers((days + _seconds(parts).gather(at) / 86400).to_numpy(), date=True, written=cells)


def _days(written: pl.Series, place: int) -> pl.Series:
    """Days since 1970, by each shape's first or last format; null where that gives no date."""
    cell = pl.col(written.name)
    dashed = cell.str.replace_all(GAP, "-")
    readings = (
        pl.when(cell.str.contains(f"^{shape}$")).then(dashed.str.to_date(formats[place], strict=False))
        for shape, formats in FORMATS.items()
    )
    distinct = written.unique().to_frame().with_columns(days=pl.coalesce(readings).cast(pl.Int32))
    return written.replace_strict(distinct[written.name], distinct["days"], return_dtype=pl.Int32)


def _seconds(parts: pl.DataFrame) -> pl.Series:
    """Since the day's midnight, in UTC if a zone is given."""
    hours, minutes, seconds, zone_hours, zone_minutes = (
        pl.col(name).cast(pl.Float64).fill_null(0)
        for name in ("hours", "minutes", "seconds", "zone_hours", "zone_minutes")
    )
    hours = pl.when(pl.col("half").is_null()).then(hours).otherwise(hours % 12 + 12 * (pl.col("half") == "PM"))
    zone = (60 * zone_hours + zone_minutes) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    return parts.select(60 * (60 * hours + minutes - zone) + seconds).to_series()
