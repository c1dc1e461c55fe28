"""POST /survey-estimate"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from steadfit.analyses.result import Result
from steadfit.analyses.sampling import units
from steadfit.analyses.sampling.notices import design_notices, estimate_notices, treatment_notices
from steadfit.analyses.sampling.publication import CellEstimates, Measure, areas_table, figure_records
from steadfit.data.levels import Level
from steadfit.data.magnitude import SMALLEST
from steadfit.data.population.ids import unique_ids
from steadfit.data.sampling.design import DesignColumns, complete_columns, read_design, unit_classes
from steadfit.data.sampling.labels import Crossing, cross, names_in
from steadfit.data.sampling.targets import read_targets, require_met
from steadfit.data.sampling.variables import (
    Derived,
    categories_of,
    indicators,
    is_categorical,
    numeric_values,
    read_derived,
)
from steadfit.data.table import Table
from steadfit.errors import Refusal, quote, quote_some
from steadfit.limits import Limits
from steadfit.memory import return_free_memory
from steadfit.stats.arrays import Integers
from steadfit.stats.sampling import estimates
from steadfit.stats.sampling.calibration import Calibrated, calibrate
from steadfit.stats.sampling.design import Design
from steadfit.stats.sampling.estimates import Domains, Estimates, TreatedVariable, treated_values
from steadfit.stats.sampling.outliers import TreatedOutliers, treat_outliers
from steadfit.stats.sampling.variance import Weighting, layouts_of
from steadfit_schemas.survey_estimate import SurveyEstimateRequest, SurveyEstimateResponse, UsedThreshold

MAX_ESTIMATES = 1_000_000


@dataclass(frozen=True)
class Questions:
    """What is estimated in every domain."""

    table: Table
    variables: list[str]
    values: dict[str, TreatedVariable]  # of the numeric variables
    categories: dict[str, Crossing]  # of the others
    derived: dict[str, Derived]


def analyse(request: SurveyEstimateRequest, limits: Limits) -> Result[SurveyEstimateResponse, None]:
    """Weight the sample, treat each variable's outliers once, and estimate every table from those same values."""
    sample: Table = request.sample
    poisson = request.sampling == "poisson"
    named = DesignColumns(request.weights, request.strata, request.cluster, request.stratum_size, poisson)
    design, strata = read_design(sample, named)
    variables = {sample.require(name): name for name in request.variables}
    crossed = [[], *(names_in(text, sample) for text in dict.fromkeys(request.domains))]
    table = complete_columns(sample, [*variables.values(), *(name for names in crossed for name in names), request.id])
    if request.id is not None:
        unique_ids(table, request.id)
    weighting = Weighting(design, _calibration(request, design, limits))
    numeric = [name for name in variables.values() if not is_categorical(table, name)]
    treated, thresholds = _treat(request, weighting, numeric)
    values = {name: treated_values(numeric_values(table, name), each) for name, each in treated.items()}
    categories = {name: categories_of(table, name) for name in variables.values() if name not in values}
    derived = {text: read_derived(text, sample, variables) for text in request.derived}
    questions = Questions(table, list(variables.values()), values, categories, derived)
    figures: list[CellEstimates] = []
    crossings = [cross(table, names) for names in crossed]
    for crossing in crossings:
        n_earlier = sum(len(figure.counts) for figure in figures)
        figures += _figures(questions, weighting, crossing, request.level, n_earlier, limits)
    weights_file = units.weighted_units(table, request.id, weighting, treated) if request.units else None
    return_free_memory(design.weights.nbytes)
    order = {name: place for place, name in enumerate([*questions.variables, *derived])}
    response = SurveyEstimateResponse(
        warnings=[
            *design_notices(table, weighting, strata, [*crossings, *categories.values()]),
            *treatment_notices(values, weights_file),
            *estimate_notices(figures),
        ],
        df=design.df,
        estimates=[
            record for figure in sorted(figures, key=lambda f: order[f.variable]) for record in figure_records(figure)
        ],
        areas=areas_table([figure for figure in figures if figure.crossing is crossings[1]])
        if request.domains
        else None,
        influential=[
            record
            for name in treated
            for record in units.influential(table, request.id, name, weighting, treated[name])
        ],
        thresholds=thresholds,
        units=weights_file,
    )
    return Result(response, None)


def _calibration(request: SurveyEstimateRequest, design: Design, limits: Limits) -> Calibrated | None:
    if (asked := request.calibration) is None:
        return None
    targets, names = read_targets(request.sample, asked.totals, design.weights, limits)
    targets = replace(targets, raking=asked.method == "raking")
    if asked.bounds:
        targets = replace(targets, bounds=(asked.bounds[0], asked.bounds[1]))
    if asked.variance is not None:
        variance = numeric_values(table := complete_columns(request.sample, [asked.variance]), asked.variance)
        if (faulty := variance < SMALLEST).any():
            complaint = "is not positive, so `calibration.variance` cannot be proportional to it."
            table.refuse_rows(faulty, "invalid_variance", asked.variance, complaint)
        targets = replace(targets, variance=variance)
    require_met(calibration := calibrate(design.weights, targets), targets, names)
    return calibration


def _treat(
    request: SurveyEstimateRequest, weighting: Weighting, names: list[str]
) -> tuple[dict[str, TreatedOutliers], list[UsedThreshold]]:
    given = request.threshold
    if isinstance(given, float) and len(names) == 1:
        given = {names[0]: given}
    if given is not None and not (isinstance(given, dict) and given.keys() == set(names)):
        detail = f"`threshold` needs one for each numeric variable and no other: {quote_some(names) or 'none'}."
        raise Refusal("invalid_request", detail)
    classes: Sequence[Integers | slice] = [slice(None)]
    labels: list[str | None] = [None]
    if request.treat_by is not None:
        classes, crossing = unit_classes(request.sample, request.treat_by, weighting.design)
        labels = list(map(crossing.label, range(len(classes))))
    treated = {
        name: treat_outliers(weighting, numeric_values(request.sample, name), classes, given[name] if given else None)
        for name in names
    }
    return treated, [
        UsedThreshold(
            variable=name, level=label, threshold=threshold, n_treated=int(np.count_nonzero(each.cuts[members]))
        )
        for name, each in treated.items()
        for label, members, threshold in zip(labels, classes, each.thresholds, strict=True)
    ]


def _figures(
    questions: Questions, weighting: Weighting, crossing: Crossing, level: float, n_earlier: int, limits: Limits
) -> list[CellEstimates]:
    n_cells = len(crossing.cells)
    if weighting.calibration and n_cells * weighting.calibration.x.n_columns > limits.max_design_cells // 5:
        detail = f"The table {quote(':'.join(crossing.names))} has too many cells for so many calibration totals."
        raise Refusal("design_too_large", detail, 413)
    found: dict[tuple[str, Level | bool | None, Measure], list[Estimates]] = defaultdict(list)
    for layout in layouts_of(weighting, crossing.codes, n_cells):
        for key, block in _estimates(questions, estimates.domains_of(layout, level)):
            found[key].append(block)
            if n_earlier + len(found) * n_cells > MAX_ESTIMATES:
                detail = f"That makes over {MAX_ESTIMATES:,} estimates. Ask for fewer variables or tables at once."
                raise Refusal("reply_too_large", detail, 413)
    counts = np.bincount(crossing.codes)
    return [CellEstimates(*key, crossing, counts, estimates.joined(blocks)) for key, blocks in found.items()]


def _estimates(
    questions: Questions, domains: Domains
) -> Iterator[tuple[tuple[str, Level | bool | None, Measure], Estimates]]:
    rows, table = domains.layout.rows, questions.table
    for name in questions.variables:
        levels: Iterable[tuple[Level | bool | None, TreatedVariable]]
        if name in questions.values:
            levels = [(None, questions.values[name].take(rows))]
        else:
            levels = ((label, treated_values(ones)) for label, ones in indicators(questions.categories[name], rows))
        for label, y in levels:
            yield (name, label, "total"), estimates.total(domains, y)
            yield (name, label, "mean"), estimates.mean(domains, y)
    by_column = {table.require(name): y for name, y in questions.values.items()}
    for text, function in questions.derived.items():
        ys = [by_column.get(table.require(n)) or treated_values(numeric_values(table, n)) for n in function.names]
        yield (text, None, "derived"), estimates.derived(domains, [y.take(rows) for y in ys], function)
