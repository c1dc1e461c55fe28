"""Totals, notes and titles: no row is skipped in silence."""

import random
import re

import pytest

from tests.files import read, table_of, workbook

ROWS = [["region", "x"], ["a", 1.0], ["b", 2.5], ["c", 4.0]]
NOTES = ["Source: the census", "* provisional", "(1) Excludes farms", "Note:"]


def as_csv(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows).encode()


both_kinds = pytest.mark.parametrize("write", [as_csv, workbook])


def skipped_lines(table):
    message = dict(table.source.notices).get("rows_skipped", "")
    return [int(line) for line in re.findall(r"\d+", message)]


@both_kinds
@pytest.mark.parametrize("label", ["Total", "TOTAL:", "Grand Total", "Sum", "All", "Total¹", "Insgesamt"])
def test_a_total_is_skipped_and_reported(write, label):
    table = table_of(write([*ROWS, [label, 7.5]]))
    assert table.numbers("x").tolist() == [1, 2.5, 4]
    assert skipped_lines(table) == [5]


@both_kinds
@pytest.mark.parametrize("label", ["Sumatra", "Total SA", "Summers", "d"])
def test_a_row_is_a_total_only_if_its_whole_label_says_so(write, label):
    table = table_of(write([*ROWS, [label, 7.5]]))
    assert (table.n_rows, list(dict(table.source.notices))) == (4, ["possible_totals"])
    assert table_of(write([*ROWS, [label, 9]])).source.notices == ()


@both_kinds
def test_a_total_that_sums_nothing_is_kept_and_reported(write):
    table = table_of(write([*ROWS, ["Total", 99]]))
    assert (table.n_rows, list(dict(table.source.notices))) == (4, ["possible_totals"])


def test_commas_in_a_title_and_a_note_do_not_choose_the_separator():
    text = "Preise, 2024;;\nLand;y;x\nA;1,5;1\nB;2,5;2\nC;3,7;4\n\nQuelle: Amt, 2024\n"
    assert read(text)["y"] == [1.5, 2.5, 3.7]


@both_kinds
def test_last_row_makes_every_row_data(write):
    assert read(write([*ROWS, ["Total", 7.5], ["Source: us"]]), last_row=5)["x"] == [1, 2.5, 4, 7.5]


@both_kinds
@pytest.mark.parametrize("seed", range(60))
def test_rows_read_and_rows_reported_are_the_rows_written(write, seed):
    chance = random.Random(seed)
    labels = ["north", "Sumatra", "Total SA", "Source", "notes", "NA", "sum of parts", "24"]
    body = [
        [chance.choice(labels), chance.choice([round(chance.uniform(1, 99), 1)] * 5 + [""]), chance.randrange(1, 50)]
        for _ in range(chance.randrange(3, 70))
    ]
    below = [["Total", "", sum(row[2] for row in body)]] * chance.randrange(2)
    notes = [[note] for note in chance.sample(NOTES, chance.randrange(3))]
    above = [["Survey of farms"], []] * chance.randrange(2)
    table = table_of(write([*above, ["g", "x", "n"], *body, *below, *[[]] * chance.randrange(2), *notes]))
    assert table.numbers("n").tolist() == [row[2] for row in body]
    assert len(skipped_lines(table)) == len(below) + len(notes)
