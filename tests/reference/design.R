# Answers for /survey-estimate and /fay-herriot, from the packages survey and sae.
source("tests/reference/common.R")
suppressPackageStartupMessages({
  library(survey)
  library(sae)
})
set.seed(15)

n <- 180
d <- data.frame(h = rep(c("a", "b", "c", "whole"), c(70, 60, 42, 8)), x = round(rgamma(n, 2, 0.1) + 1))
d <- within(d, {
  size <- c(a = 2100, b = 600, c = 90, whole = 8)[h]
  psu <- ave(x, h, FUN = function(v) seq_along(v) %% 7) # the same labels in every stratum
  psus <- c(a = 200, b = 60, c = 15, whole = 7)[h]
  w <- round(size / ave(x, h, FUN = length) * ifelse(h == "whole", 1, runif(n, 0.7, 1.4)), 2)
  region <- sample(c("east", "north", "west"), n, TRUE)
  kind <- sample(c("shop", "works"), n, TRUE)
  y <- round(x * rlnorm(n, 2, 0.6), 1)
  last <- round(y * rlnorm(n, 0, 0.1), 1)
  flag <- sample(c("no", "yes"), n, TRUE, c(0.7, 0.3))
})
add_table("d", d)

designs <- list(
  weights = list(svydesign(~1, weights = ~w, data = d), list(weights = "w")),
  strata = list(svydesign(~1, strata = ~h, fpc = ~size, data = d), list(strata = "h", stratum_size = "size")),
  unequal = list(
    svydesign(~1, strata = ~h, fpc = ~size, weights = ~w, data = d), list(strata = "h", stratum_size = "size", weights = "w")
  ),
  clusters = list(
    svydesign(~psu, strata = ~h, fpc = ~psus, weights = ~w, data = d, nest = TRUE),
    list(strata = "h", cluster = "psu", stratum_size = "psus", weights = "w")
  )
)
regions <- list(east = 900, north = 1000, west = 900)
margins <- c(2800, 1000, 900, 1350, 60000)
totals <- list(region = regions, kind = list(shop = 1450, works = 1350), x = 60000)
by_region <- list(east = 19000, north = 21000, west = 20000)
calibrations <- list(
  none = list(identity, NULL),
  linear = list(function(s) calibrate(s, ~ region + kind + x, margins), list(totals = totals)),
  ratio = list(function(s) calibrate(s, ~ x - 1, 60000, variance = 1), list(totals = list(x = 60000), variance = "x")),
  separate = list(
    function(s) calibrate(s, ~ x:region, c(2800, unlist(by_region, use.names = FALSE))),
    list(totals = list("1" = 2800, "x:region" = by_region))
  ),
  raking = list(
    function(s) calibrate(s, ~ region + kind + x, margins, calfun = "raking", epsilon = 1e-13),
    list(totals = totals, method = "raking")
  ),
  bounded = list(
    function(s) calibrate(s, ~ region + kind + x, margins, bounds = c(0.5, 1.6), epsilon = 1e-13, maxit = 500),
    list(totals = totals, bounds = c(0.5, 1.6))
  )
)

# In the order of the reply: by variable, then table, then measure, then domain.
figures <- function(design) {
  cells <- lapply(c("east", "north", "west"), function(r) lapply(c("shop", "works"), function(k) {
    subset(design, region == r & kind == k)
  }))
  tables <- list(list(design), unlist(cells, recursive = FALSE))
  over <- function(...) unlist(lapply(tables, function(table) lapply(list(...), function(f) lapply(table, function(s) {
    found <- f(s)
    c(coef(found), SE(found))
  }))))
  of <- function(formula) over(function(s) svytotal(formula, s), function(s) svymean(formula, s))
  levels <- unlist(lapply(tables, function(table) lapply(1:2, function(at) lapply(list(svytotal, svymean), function(f) {
    lapply(table, function(s) cbind(coef(found <- f(~ factor(flag, c("no", "yes")), s)), SE(found))[at, ])
  }))))
  contrast <- function(code) over(function(s) svycontrast(svytotal(~ y + last, s), code))
  matrix(c(of(~y), of(~last), levels, contrast(quote(y / last)), contrast(quote(y - last))), 2)
}
for (name in names(designs)) for (kind in names(calibrations)) {
  design <- suppressWarnings(calibrations[[kind]][[1]](designs[[name]][[1]]))
  request <- c(designs[[name]][[2]], list(
    sample = "d", variables = c("y", "last", "flag"), derived = c("y / last", "y - last"), domains = I("region:kind")
  ))
  request$calibration <- calibrations[[kind]][[2]]
  found <- figures(design)
  add_case(paste(name, kind), "/survey-estimate", request, list(
    df = degf(design), units = list(weight = unname(weights(design))),
    estimates = list(plain = list(estimate = found[1, ], std_error = found[2, ]))
  ))
}

design <- designs$unequal[[1]]
effects <- function(f) unname(deff(svyby(~y, ~region, design, f, deff = TRUE)))
overall <- c(deff(svytotal(~y, design, deff = TRUE)), deff(svymean(~y, design, deff = TRUE)))
add_case(
  "design effects", "/survey-estimate", c(designs$unequal[[2]], list(sample = "d", variables = I("y"), domains = I("region"))),
  list(estimates = list(design_effect = unname(c(overall, effects(svytotal), effects(svymean)))))
)
design <- svydesign(~1, probs = 1 / d$w, pps = poisson_sampling(1 / d$w), data = d)
add_case("poisson", "/survey-estimate", list(sample = "d", variables = I("y"), weights = "w", sampling = "poisson"), list(
  estimates = list(plain = list(std_error = c(SE(svytotal(~y, design)), SE(svymean(~y, design)))))
))

areas <- data.frame(x = round(rnorm(30), 2), g = rep(c("p", "q", "r"), 10), v = round(rgamma(30, 2, 2), 3))
areas <- add_table("areas", within(areas, {
  y <- round(10 + 2 * x + rnorm(30) + rnorm(30, sd = sqrt(v)), 2)
  even <- round(10 + 2 * x + rnorm(30, sd = sqrt(v + 0.3)), 2)
}))
for (estimation in c("reml", "ml")) for (formula in c("y ~ x + g", "even ~ x")) {
  found <- mseFH(as.formula(formula), v, toupper(estimation), MAXITER = 1000, PRECISION = 1e-13, data = areas)
  request <- list(data = "areas", formula = formula, sampling_variance = "v", estimation = estimation)
  add_case(paste(estimation, formula), "/fay-herriot", request, list(
    variance_components = list(area = found$est$fit$refvar),
    coefficients = list(estimate = found$est$fit$estcoef$beta),
    domains = list(eblup = list(estimate = c(found$est$eblup), std_error = sqrt(found$mse)))
  ))
}

write_reference("design.json", digits = 10)
