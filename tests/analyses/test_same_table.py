"""The same table gives the same reply, whatever its format and whatever roles its columns have."""

from datetime import date, timedelta

import numpy as np
import orjson
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

from steadfit.operations import OPERATIONS
from steadfit_schemas.base import Role
from tests.files import FORMATS, reply, upload, written
from tests.support import call, column, warning_codes

SAMPLE, WHOLE = "sample", "whole"  # which table a field gets
# Each numeric label is a predictor too, which its role must not turn into a factor.
WEIGHTED = {"data": WHOLE, "weights": "w"}
SURVEY = {"sample": SAMPLE, "population": WHOLE, "formula": "y ~ x + site", "id": "key", "domain": "site"}
STUDY = {"population": WHOLE, "formula": "y ~ x + site", "variance": "x", "replicates": 5, "seed": 1}
CLUSTERED = {"covariance": "cluster", "cluster": "site"}
DESIGN = {"sample": WHOLE, "variables": ["y", "site", "zone"], "weights": "many", "id": "key"}
REQUESTS = [
    ("/columns", {"data": WHOLE}),
    ("/fit/ols", WEIGHTED | {"formula": "gappy ~ x + site + zone + day"} | CLUSTERED),
    ("/fit/ols", WEIGHTED | {"formula": "y ~ C(day) + zone", "compare": "zone"}),
    ("/fit/glm", WEIGHTED | {"formula": "n ~ x + zone", "family": "poisson"} | CLUSTERED),
    ("/fit/many", WEIGHTED | {"formula": "~ x + site", "responses": ["y", "gappy"], "by": ["zone"]} | CLUSTERED),
    ("/fit/many", WEIGHTED | {"formula": "y ~ x", "by": ["day", "sure"]}),
    ("/diagnostics", WEIGHTED | {"formula": "gappy ~ x + day"}),
    ("/select", WEIGHTED | {"formula": "y ~ ."}),
    ("/smooth", WEIGHTED | {"formula": "y ~ x"}),
    ("/predict-interval", WEIGHTED | {"new_data": SAMPLE, "formula": "y ~ x + day + zone"}),
    ("/predict-interval", WEIGHTED | {"new_data": SAMPLE, "formula": "n ~ site", "id": "day"} | CLUSTERED),
    ("/survey-estimate", DESIGN | {"strata": "zone", "cluster": "site", "treat_by": "zone", "domains": ["day:site"]}),
    (
        "/fay-herriot",
        {"data": SAMPLE, "predictors": WHOLE, "formula": "y ~ site", "domain": "key"} | {"sampling_variance": "x"},
    ),
    ("/robust-total", SURVEY | {"variance": "x", "take_all": "sure"}),
    ("/robust-total", SURVEY | {"domain": "day", "cluster": "site"}),
    ("/robust-total", {"sample": SAMPLE, "population": WHOLE, "formula": "y ~ zone", "count": "many"}),
    ("/small-area", SURVEY | {"variance": "x", "take_all": "sure", "replicates": 20, "seed": 1}),
    ("/simulate", STUDY | {"strata": "site", "sample_size": dict.fromkeys("123456", 4)}),
]


def random_table(seed, n=120):
    chance = np.random.default_rng(seed)
    x, site = chance.uniform(1, 9, n).round(2), np.resize(np.arange(1, 7), n)
    y = (20 + 2 * x + site + chance.normal(size=n)).round(2)
    return pl.DataFrame({
        "key": 100 + chance.permutation(n),
        "y": y,
        "gappy": [None if chance.random() < 0.1 else round(chance.uniform(1, 90), 2) for _ in range(n)],
        "x": x,
        "n": chance.poisson(x),
        "w": chance.integers(1, 4, n),
        "many": chance.integers(2, 9, n),
        "site": site,
        "zone": chance.choice(["Île", 'a "b", c', "Süd; Ost"], n),
        "day": [date(2024, 1, 30) + timedelta(days=int(days)) for days in np.resize([0, 1, 2, 9, 40], n)],
        "sure": (np.arange(n) < 2).astype(int),
    })  # fmt: skip


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("seed", range(2))
def test_every_format_gives_the_reply_of_json(seed, kind):
    whole = random_table(seed)
    tables = {WHOLE: whole, SAMPLE: whole.head(48)}
    as_json = {name: table.to_dict(as_series=False) for name, table in tables.items()}
    as_files = {name: FORMATS[kind](table) for name, table in tables.items()}

    def holding(fields, tables):
        return {name: tables.get(value, value) if isinstance(value, str) else value for name, value in fields.items()}

    for path, fields in REQUESTS:
        uploaded = reply(upload(path, **holding(fields, as_files)))
        assert {k: v for k, v in uploaded.items() if "sheet" not in k} == call(path, **holding(fields, as_json)), path


def test_those_requests_cover_every_route_and_role():
    for operation in OPERATIONS.values():
        used = {name for path, fields in REQUESTS if path == operation.path for name in fields}
        roles = {name for role in Role for name in operation.request.role_fields(role)}
        assert used
        assert roles - {"count"} <= used, operation.path


Y = [1.0, 2.5, 4.0, 2.0, 3.0, 5.5]


def as_parquet(table):
    return written(lambda file: pq.write_table(table, file))


def terms(data, formula):
    return column(reply(upload("/fit/ols", data=data, formula=formula))["coefficients"], "term")


@pytest.mark.parametrize(
    "write", [as_parquet, lambda table: written(lambda file: pa.feather.write_feather(table, file))]
)
def test_categories_are_a_factor_in_their_stored_order(write):
    def categories(levels, ordered):
        return pa.DictionaryArray.from_arrays([0, 1, 2, 0, 1, 2], levels, ordered=ordered)

    data = write(
        pa.table({"y": Y, "size": categories(["low", "mid", "high"], True), "cyl": categories([8, 4, 6], False)})
    )
    assert terms(data, "y ~ size") == ["Intercept", "size[T.mid]", "size[T.high]"]
    assert terms(data, "y ~ cyl") == ["Intercept", "cyl[T.6]", "cyl[T.8]"]


def test_row_names_are_no_predictors():
    columns = {"y": Y, "x": [1, 2, 4, 3, 5, 9], "firm": list("abcdef"), "__index_level_1__": [1, 2, 3, 4, 5, 7]}
    about = {"pandas": orjson.dumps({"index_columns": ["firm", "__index_level_1__"]})}
    assert terms(as_parquet(pa.table(columns, metadata=about)), "y ~ .") == ["Intercept", "x"]
    records = pl.DataFrame({"y": Y, "x": columns["x"], "_row": list("abcdef")}).to_dicts()
    assert terms(orjson.dumps(records), "y ~ .") == ["Intercept", "x"]


def test_a_date_is_a_slope_unless_a_factor_is_asked_for():
    data = {"y": [1, 3, 7, 1, 3, 7], "day": ["1970-01-01", "1970-01-02", "1970-01-04"] * 2}
    assert column(call("/fit/ols", data=data, formula="y ~ day")["coefficients"], "estimate") == pytest.approx([1, 2])
    by_day = column(call("/fit/ols", data=data, formula="y ~ C(day)")["coefficients"], "term")
    assert by_day == ["Intercept", "C(day)[T.1970-01-02]", "C(day)[T.1970-01-04]"]


@pytest.mark.parametrize(
    ("levels", "code"),
    [(["SUBURB", "suburb", "town"], "similar_levels"), (["NA", "EU", "AS"], "missing_mark_as_label")],
)
def test_doubtful_levels_are_kept_and_reported(levels, code):
    fit = reply(upload("/fit/ols", data=FORMATS["csv"](pl.DataFrame({"y": Y, "g": levels * 2})), formula="y ~ g"))
    assert (len(fit["coefficients"]), warning_codes(fit)) == (3, {code})


def test_skipped_rows_are_a_warning_of_the_reply():
    fit = reply(upload("/fit/ols", data=b"g,y\na,1\nb,2\nc,4\nTotal,7\n", formula="y ~ 1"))
    assert "rows_skipped" in warning_codes(fit)


@pytest.mark.parametrize(("read", "words"), [({"dat": {}}, "must be a table"), ({"data": {"shet": "a"}}, "shet")])
def test_a_slip_in_read_is_named(read, words):
    assert words in upload("/columns", data=b"x\n1\n", read=read).refusal.detail


def test_a_code_that_lost_its_zero_is_not_taken_for_another():
    fields = {"data": b"y,g\n1,01.10\n10,10.1\n50,10.10\n52,10.10\n", "new_data": b"g\n10.10\n", "formula": "y ~ g"}
    assert "`read.new_data.text`" in upload("/predict-interval", **fields).refusal.detail
    as_text = reply(upload("/predict-interval", **fields, read={"new_data": {"text": ["g"]}}))
    assert as_text["predictions"]["fitted"] == pytest.approx([51])


def test_a_plain_number_does_not_stand_for_a_date():
    fields = {"data": b"y,d\n1,2020-01-01\n2,2020-01-02\n4,2020-01-03\n", "new_data": b"d\n1577923200000\n"}
    assert "fitted to dates" in upload("/predict-interval", **fields, formula="y ~ d").refusal.detail
