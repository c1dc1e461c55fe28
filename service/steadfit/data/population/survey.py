"""A sample and its frame, turned into the arrays that the estimators of totals take."""

import numpy as np

from steadfit.data.design import factor_codes
from steadfit.data.levels import cluster_codes
from steadfit.data.population.sample import Sample
from steadfit.data.population.unsampled import Unsampled, blocks_of
from steadfit.stats.least_squares import QR
from steadfit.stats.survey.estimate import support_of
from steadfit.stats.survey.survey import Survey


def survey_of(sample: Sample, unsampled: Unsampled, qr: QR) -> Survey:
    """The arrays that totals are estimated from. `qr` is that of the sample's fit, which says what it can predict."""
    domains, responses, cluster = unsampled.domains, sample.response.values, sample.roles.cluster
    if cluster in [factor.column for factor in sample.coding.factors]:
        cluster = None  # each has its own effect, and every unsampled unit belongs to one that was sampled
    return Survey(
        model=sample.model,
        strata=unsampled.strata[sample.modelled],
        domains=domains.sample[sample.modelled],
        clusters=None if cluster is None else cluster_codes(sample.table.where(sample.modelled), cluster),
        observed=np.bincount(domains.sample, responses, len(domains.levels)).astype(np.float64),
        support=support_of(responses),
        unsampled=unsampled.by_stratum(),
        blocks=lambda: blocks_of(sample, qr, unsampled.parts),
        totals_only=unsampled.parts[0].table.field == "population_totals",
        holds_domains=len(domains.levels) == 1 or _holds_domains(sample, unsampled),
    )


def _holds_domains(sample: Sample, unsampled: Unsampled) -> bool:
    """Whether each level of some factor lies in one domain, and every domain with unsampled units was sampled."""
    domains, n_domains = unsampled.domains.sample[sample.modelled], len(unsampled.domains.levels)
    table = sample.table.where(sample.modelled)
    for factor in sample.coding.factors:
        codes = factor_codes(sample.coding, factor, table)
        domain_of = np.zeros(int(codes.max()) + 1, domains.dtype)
        domain_of[codes] = domains
        if (domain_of[codes] == domains).all():
            others = sum(np.bincount(part.domains, part.counts, n_domains) for part in unsampled.parts)
            return not np.any((others > 0) & (np.bincount(domains, minlength=n_domains) == 0))
    return False
