# Answers for the tests of /fit/ols and /diagnostics, from car, sandwich, lmtest and emmeans.
source("tests/reference/common.R")
set.seed(4)

draw <- function(n) {
  d <- data.frame(
    x = round(runif(n, 1, 9), 2), z = round(rnorm(n), 2), on = rbinom(n, 1, 0.3), w = round(runif(n, 0.5, 3), 1),
    g = sample(c("a", "b", "c"), n, TRUE, 1:3), h = sample(c("p", "q"), n, TRUE), site = sample(rep_len(1:26, n))
  )
  transform(d, y = round(3 + x + z + on + (g == "b") * (1 + x / 3) + rnorm(n, sd = 0.4 + x / 4), 2))
}
tables <- list(small = draw(70), large = draw(130))
tables$hollow <- subset(tables$small, g != "b" | h != "q")
for (name in names(tables)) add_table(name, tables[[name]])

fit <- function(formula, table, weights = NULL) {
  data <- tables[[table]]
  do.call(lm, list(as.formula(formula), data, weights = if (!is.null(weights)) data[[weights]]))
}
record <- function(path, formula, table, expected, ...) {
  request <- Filter(Negate(is.null), list(data = table, formula = formula, ...))
  add_case(paste(c(path, unlist(request)), collapse = " "), path, request, expected)
}
covariance_of <- function(model, kind, table) switch(kind,
  classical = vcov(model),
  cluster = sandwich::vcovCL(model, tables[[table]]$site, type = "HC1"),
  sandwich::vcovHC(model, kind)
)

anova_case <- function(formula, table, type, weights = NULL, covariance = NULL) {
  old <- options(contrasts = c(if (type == 3) "contr.sum" else "contr.treatment", "contr.poly"))
  on.exit(options(old))
  model <- fit(formula, table, weights)
  rows <- suppressMessages(
    if (type == 1) anova(model)
    else if (is.null(covariance)) car::Anova(model, type = type)
    else car::Anova(model, type = type, vcov. = sandwich::vcovHC(model, covariance))
  )
  rows <- rows[rownames(rows) != "(Intercept)", ]
  expected <- list(term = rownames(rows), df = rows$Df, statistic = rows$F, p_value = rows[["Pr(>F)"]])
  expected$sum_sq <- rows[["Sum Sq"]]
  record("/fit/ols", formula, table, list(anova = expected), anova_type = type, weights = weights, covariance = covariance)
}
for (type in 1:3) {
  anova_case("y ~ g * h", "small", type)
  anova_case("y ~ x * g * h + poly(z, 2)", "large", type, "w")
  anova_case("y ~ 0 + g + x * h", "small", type)
  anova_case("y ~ g + g:x + factor(site)", "large", type)
  if (type < 3) anova_case("y ~ g * h + x", "hollow", type)
  if (type > 1) anova_case("y ~ x * g + h", "large", type, "w", "HC3")
}

for (kind in c("classical", "HC0", "HC1", "HC2", "HC3", "cluster")) for (weights in list(NULL, "w")) {
  model <- fit("y ~ x + z + g", "large", weights)
  V <- covariance_of(model, kind, "large")
  df <- if (kind == "cluster") 25 else df.residual(model)
  wald <- function(equations) {
    statistic <- car::linearHypothesis(model, equations, vcov. = V)$F[2]
    count <- length(equations)
    list(statistic = statistic, df1 = count, df2 = df, p_value = pf(statistic, count, df, lower.tail = FALSE))
  }
  pairs <- summary(pairs(emmeans::emmeans(model, "g", vcov. = V, data = tables$large), reverse = TRUE))
  record("/fit/ols", "y ~ x + z + g", "large", list(
    coefficients = list(std_error = sqrt(diag(V)), p_value = lmtest::coeftest(model, V, df)[, 4]),
    summary = list(f_statistic = wald(c("x", "z", "gb", "gc"))$statistic),
    covariance_matrix = list(values = unname(V)),
    hypotheses = list(wald(c("x - 2 * z = 1", "gb = gc")), wald("(Intercept) + 5 * x = 8")),
    reduced_test = wald(c("x - z = 1", "gb", "gc")),
    comparisons = list(contrast = as.character(pairs$contrast), estimate = pairs$estimate, std_error = pairs$SE),
    confidence_region = list(semi_axes = sqrt(2 * qf(0.95, 2, df) * eigen(V[1:2, 1:2])$values))
  ),
  weights = weights, covariance = kind, cluster = if (kind == "cluster") "site", include = I("covariance_matrix"),
  hypotheses = c("x - 2*z = 1, g[T.b] = g[T.c]", "(Intercept) + x * 10 / 2 = 8"), compare = "g",
  reduced_formula = "y ~ I(x + z) + offset(x)", confidence_region = c("Intercept", "x"))
}
wide <- fit("y ~ x + factor(site)", "large")
record("/fit/ols", "y ~ x + factor(site)", "large",
  list(coefficients = list(std_error = sqrt(diag(sandwich::vcovHC(wide, "HC3"))))), covariance = "HC3")

for (formula in c("y ~ g * h + g * log(x)", "y ~ 0 + g:on + g + poly(x, 2):g")) {
  pairs <- suppressMessages(summary(pairs(emmeans::emmeans(fit(formula, "large", "w"), "g", data = tables$large), reverse = TRUE)))
  record("/fit/ols", formula, "large", list(comparisons = list(estimate = pairs$estimate, std_error = pairs$SE)),
    compare = "g", weights = "w")
}

diagnostics_case <- function(formula, table, white = NULL) {
  model <- fit(formula, table)
  test <- function(name, result) list(name = name, statistic = unname(result$statistic), p_value = result$p.value)
  outlier <- car::outlierTest(model, cutoff = Inf, n.max = 1)
  record("/diagnostics", formula, table, list(
    condition_number = kappa(model, exact = TRUE),
    collinearity = list(gvif = unname(as.matrix(suppressMessages(car::vif(model)))[, 1])),
    tests = list(
      test("shapiro_wilk", shapiro.test(residuals(model))),
      list(name = "jarque_bera"),
      test("breusch_pagan", lmtest::bptest(model)),
      if (is.null(white)) list(name = "white") else test("white", lmtest::bptest(model, white, data = tables[[table]])),
      test("durbin_watson", lmtest::dwtest(model, iterations = 100)),
      test("breusch_godfrey", lmtest::bgtest(model)),
      test("reset", lmtest::resettest(model)),
      list(statistic = unname(outlier$rstudent), p_value = min(1, outlier$bonf.p))
    )
  ))
}
diagnostics_case("y ~ x + z + h", "small", ~ (x + z + h)^2 + I(x^2) + I(z^2))
diagnostics_case("y ~ x * g + z", "large")
diagnostics_case("y ~ x + factor(site)", "large")
record("/diagnostics", "y ~ x + g", "small", weights = "w", include = I("dfbetas"), list(
  dfbetas = setNames(as.list(as.data.frame(dfbetas(fit("y ~ x + g", "small", "w")))), c("Intercept", "x", "g[T.b]", "g[T.c]"))
))

write_reference("inference.json")
