"""A working request for each operation, on made-up data. Workers also run them to warm up."""

FLATS = {
    "rent": [620, 710, 905, 840, 1180, 560, 1020, 1340, 760, 980, 1105, 690],
    "area": [31, 38, 52, 55, 74, 33, 61, 88, 49, 58, 79, 44],
    "floor": [2, 5, 1, 3, 4, 0, 6, 2, 1, 3, 0, 4],
    "district": ["old", "old", "old", "new", "old", "new", "old", "old", "new", "old", "new", "new"],
}
SAMPLED_FIRMS = {
    "turnover": [410, 1290, 780, 2150, 560, 2900, 1010, 1720, 330, 2630, 880, 1460],
    "staff": [4, 12, 8, 20, 6, 15, 9, 18, 3, 25, 10, 13],
    "region": ["north"] * 4 + ["south"] * 4 + ["west"] * 4,
}
FIRM_TOTALS = {"region": ["north", "south", "west"], "firms": [40, 55, 35], "staff": [470, 640, 410]}

COLUMNS = {"data": FLATS}
OLS = {"data": FLATS, "formula": "rent ~ area + district"}
SELECT = {"data": FLATS, "formula": "rent ~ area * district + floor", "method": "exhaustive", "criterion": "bic"}
PREDICT = {**OLS, "new_data": [{"area": 45, "district": "old"}, {"area": 70, "district": "new"}]}
MANY = {"data": FLATS, "formula": "rent ~ area", "by": ["district"], "p_adjust": "holm"}
SMOOTH = {"data": FLATS, "formula": "rent ~ area", "at": [40, 60, 80]}
ROBUST_TOTAL = {
    "sample": SAMPLED_FIRMS,
    "population_totals": FIRM_TOTALS,
    "count": "firms",
    "formula": "turnover ~ 0 + staff",
    "variance": "staff",
    "domain": "region",
}
SURVEY_ESTIMATE = {
    "sample": SAMPLED_FIRMS | {"firms": [40] * 4 + [55] * 4 + [35] * 4},
    "variables": ["turnover", "staff"],
    "derived": ["turnover / staff"],
    "domains": ["region"],
    "strata": "region",
    "stratum_size": "firms",
}
FAY_HERRIOT = {
    "data": {
        "county": ["Ash", "Birch", "Cedar", "Elm", "Fir", "Larch", "Oak", "Pine"],
        "income": [31.2, 24.9, 38.4, 27.5, 44.0, 22.1, 35.3, None],
        "variance": [1.2, 4.8, 2.5, 0.9, 9.6, 3.1, 6.4, None],
        "tax": [5.6, 4.9, 6.1, 5.8, 7.2, 3.6, 7.0, 5.1],
    },
    "formula": "income ~ tax",
    "sampling_variance": "variance",
    "domain": "county",
}
GLM = {"data": SAMPLED_FIRMS, "formula": "staff ~ log(turnover)", "family": "poisson", "robust": True}
SIMULATE = {
    "population": SAMPLED_FIRMS,
    "formula": "turnover ~ 0 + staff",
    "variance": "staff",
    "sample_size": 6,
    "replicates": 20,
    "seed": 1,
}
SMALL_AREA = {
    "sample": SAMPLED_FIRMS,
    "population_totals": FIRM_TOTALS,
    "count": "firms",
    "formula": "turnover ~ staff",
    "domain": "region",
    "method": "chambers",
    "replicates": 50,
    "seed": 1,
}
