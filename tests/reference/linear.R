# Records R's answers for the linear routes in linear.json. All data are generated here.
source("tests/reference/common.R")
set.seed(1)

draw <- function(n) {
  d <- data.frame(
    x = round(runif(n, 1, 9), 2), z = round(rnorm(n), 2), u = round(rnorm(n), 2),
    g = sample(rep_len(c("b", "a", "C"), n)), h = sample(rep_len(c("p", "q"), n)),
    k = sample(rep_len(c(10, 4, 6), n)), w = round(runif(n, 0.5, 3), 1)
  )
  d$y <- round(12 + d$x + 2 * d$z + 2 * (d$g == "b") + 0.6 * d$x * (d$h == "q") + rnorm(n), 2)
  d
}
plain <- draw(36)
gappy <- transform(draw(30), twice = 2 * x, w = replace(w, c(2, 11), 0))
gappy$y[4] <- gappy$x[7] <- gappy$g[9] <- gappy$w[13] <- gappy$u[20] <- NA
many <- transform(draw(104), m = sample(rep_len(sprintf("m%02d", 1:26), 104)))[c("y", "x", "h", "w", "m")]
# `proxy` enters first, and is of no use once a and b are in.
search <- transform(draw(50), a = round(rnorm(50), 2), b = round(rnorm(50), 2))
search <- transform(search, proxy = round(a + b + rnorm(50, sd = 0.5), 2), y = y + 4 * a + 4 * b, twice = 2 * x)
tables <- list(
  plain = plain, gappy = gappy, many = many, search = search, hollow = subset(plain, g != "b" | h != "q"),
  odd = setNames(plain[c("y", "x", "g")], c("y", "net sales", "g")),
  fresh = transform(draw(6), x = x + 2, z = replace(z, 3, NA), m = sprintf("m%02d", c(1, 26, 5, 5, 9, 2)))
)
tables$fresh$twice <- 2 * tables$fresh$x
for (name in names(tables)) add_table(name, tables[[name]])

C <- function(x, ref = NULL) if (is.null(ref)) factor(x) else relevel(factor(x), as.character(ref))
fit <- function(formula, table, weights = NULL) {
  data <- tables[[table]]
  do.call(lm, list(as.formula(formula), data, weights = if (!is.null(weights)) data[[weights]]))
}
record <- function(path, formula, table, weights, expected, ...) {
  request <- Filter(Negate(is.null), list(data = table, formula = formula, weights = weights, ...))
  add_case(paste(c(path, unlist(request)), collapse = " "), path, request, expected)
}

# Names and coefficients together pin down every column of the model matrix.
for (formula in c(
  "y ~ 1", "y ~ g", "y ~ 0 + g", "y ~ g + h - 1", "y ~ 0 + x + g", "y ~ g * h", "y ~ g:h", "y ~ 0 + g:h",
  "y ~ g + g:h", "y ~ h + g:h", "y ~ x:g", "y ~ x + x:g", "y ~ g + log(x):g", "y ~ 0 + x:g", "y ~ 0 + x + x:g",
  "y ~ 0 + g * x", "y ~ x:g + z:g", "y ~ x:z + x:g", "y ~ x:g + g:h", "y ~ x:g + x:h", "y ~ x * g * h",
  "y ~ x:g:h + g", "y ~ 0 + x:g + h", "y ~ g:x + z + x", "y ~ g/x", "y ~ g/h/x", "y ~ (g + h)/x", "y ~ h/(x + z)",
  "y ~ (x + z + g)^2", "y ~ (x + z + u + h)^3 - x:z:u", "y ~ (x + z):(g + u)", "y ~ (x + z) * (u + h)",
  "y ~ x * z - x", "y ~ x - x + z + x", "y ~ x + x:x", "y ~ -1 + x", "y ~ 0 + x + 1", "y ~ x - 0", "y ~ x - (z - 1)",
  "y ~ .", "y ~ . - g - w", "log(y) ~ . - k + x:z", "y ~ (. - g - k - w - u)^2", "y ~ poly(x, 3)",
  "y ~ poly(x, 2) * g", "y ~ 0 + poly(x, 2):poly(z, 2)", "y ~ poly(log(x), 2)", "y ~ x + offset(z)",
  "y ~ offset(2 * z) + g + offset(log(x))", "y ~ factor(k)", "y ~ C(k) * x", 'y ~ C(g, ref="b") * x',
  "y ~ C(k, ref=6)", 'y ~ 0 + C(g, ref="a")', "sqrt(y) ~ log1p(x) + log10(w) + exp(z) + abs(u)",
  "I(y/x) ~ I(x^2) + I(-z^2 + 2^-u) + I((x - z)/2 * u - 1) + I(w^z^2)"
)) {
  model <- fit(formula, "plain")
  columns <- coefficient_columns(model)[c("term", "estimate")]
  columns$term <- I(gsub("ref = ", "ref=", columns$term))
  record("/fit/ols", formula, "plain", NULL, list(coefficients = columns, summary = list(ss_error = deviance(model))))
}

ols <- function(formula, table, weights = NULL, level = 0.95) {
  model <- fit(formula, table, weights)
  s <- summary(model)
  f <- unname(s$fstatistic)
  bounds <- unname(confint(model, level = level))
  record("/fit/ols", formula, table, weights, level = level, list(
    coefficients = c(coefficient_columns(model), list(conf_low = I(bounds[, 1]), conf_high = I(bounds[, 2]))),
    summary = list(
      n_obs = nobs(model), n_dropped = length(model$na.action), rank = model$rank, df_model = f[2],
      df_residual = model$df.residual, sigma = s$sigma, r_squared = s$r.squared, adj_r_squared = s$adj.r.squared,
      f_statistic = f[1], f_p_value = pf(f[1], f[2], f[3], lower.tail = FALSE), ss_error = deviance(model),
      log_likelihood = c(logLik(model)), aic = AIC(model), bic = BIC(model)
    )
  ))
}
for (weights in list(NULL, "w")) {
  ols("y ~ x + z + g * h", "plain", weights)
  ols("y ~ 0 + x", "plain", weights, level = 0.8)
  ols("y ~ 0 + g + x", "plain", weights)
  ols("y ~ x + g", "gappy", weights)
  ols("y ~ x + twice + z", "gappy", weights, level = 0.99)
  ols("y ~ g * h + x", "hollow", weights)
}
ols("y ~ x + m", "many", "w")
ols("y ~ 0 + m + h", "many")
ols("y ~ m * x", "many")
ols("y ~ m:h + x", "many")
record("/fit/ols", "y ~ `net sales` * g", "odd", NULL, list(
  coefficients = list(estimate = unname(coef(fit("y ~ `net sales` * g", "odd"))))
))

# `summary.lm` of R 4.2 credits the offset to the regression. The F test is of the predictors alone, as in `anova`.
nested <- anova(fit("y ~ offset(z)", "plain", "w"), fit("y ~ x + offset(z)", "plain", "w"))
record("/fit/ols", "y ~ x + offset(z)", "plain", "w", list(summary = list(
  ss_total = nested$RSS[1], r_squared = 1 - nested$RSS[2] / nested$RSS[1], f_statistic = nested$F[2]
)))

diagnose <- function(formula, table, weights = NULL) {
  model <- fit(formula, table, weights)
  measures <- influence.measures(model)$infmat
  rows <- rownames(measures)
  deleted <- resid(model)[rows] / (1 - measures[, "hat"])
  record("/diagnostics", formula, table, weights, list(
    press = sum(rstandard(model, type = "predictive")^2),
    observations = lapply(FUN = unname, list(
      row = match(rows, rownames(tables[[table]])) - 1, fitted = fitted(model)[rows], residual = resid(model)[rows],
      deleted_residual = deleted, standardized_residual = rstandard(model), studentized_residual = rstudent(model),
      leverage = measures[, "hat"], cooks_distance = measures[, "cook.d"], dffits = measures[, "dffit"],
      covratio = measures[, "cov.r"], outlier = abs(rstudent(model)) > 2,
      high_leverage = measures[, "hat"] > 2 * model$rank / nobs(model), influential = measures[, "cook.d"] > 4 / nobs(model)
    ))
  ))
}
diagnose("y ~ x * g + offset(z)", "plain")
diagnose("y ~ 0 + x + z", "plain", "w")
diagnose("y ~ x + twice + g", "gappy", "w")
diagnose("y ~ x + m", "many", "w")

# R spells an interaction by the order of its variables in the current model, not in the candidates.
spelt_as_in <- function(model, terms) {
  key <- function(labels) vapply(strsplit(labels, ":"), function(parts) paste(sort(parts), collapse = ":"), "")
  labels(terms(model))[match(key(terms), key(labels(terms(model))))]
}
selection <- function(full, final, steps) list(
  selected = list(terms = I(intersect(labels(terms(full)), spelt_as_in(full, labels(terms(final)))))),
  summary = list(ss_error = deviance(final), aic = AIC(final)), steps = lapply(steps, I)
)

by_step <- function(formula, method, criterion, weights = NULL, start = NULL, keep = NULL) {
  full <- fit(formula, "search", weights)
  lower <- reformulate(c("1", keep), "y")
  first <- if (method == "backward" || identical(start, "full")) full else fit(lower, "search", weights)
  final <- step(
    first, list(lower = lower, upper = formula(full)), direction = if (method == "stepwise") "both" else method,
    k = if (criterion == "bic") log(nobs(full)) else 2, scale = if (criterion == "cp") sigma(full)^2 else 0, trace = 0
  )
  moves <- as.character(final$anova$Step[-1])
  # `step` leaves out a constant that AIC() and BIC() include.
  values <- final$anova[[6]]
  shift <- switch(criterion, aic = AIC(final), bic = BIC(final), cp = tail(values, 1)) - tail(values, 1)
  steps <- list(
    action = ifelse(startsWith(moves, "+"), "add", "remove"), term = spelt_as_in(full, substring(moves, 3)),
    criterion_value = values[-1] + shift
  )
  record("/select", formula, "search", weights, selection(full, final, steps),
    method = method, criterion = criterion, start = start, keep = if (!is.null(keep)) I(keep))
}

by_f_test <- function(formula, method, weights = NULL) {
  full <- fit(formula, "search", weights)
  model <- if (method == "backward") full else fit("y ~ 1", "search", weights)
  p_enter <- c(forward = 0.5, backward = 0, stepwise = 0.15)[[method]]
  p_remove <- c(forward = 1, backward = 0.1, stepwise = 0.15)[[method]]
  steps <- NULL
  repeat {
    out <- subset(drop1(model, test = "F"), `Pr(>F)` > p_remove)
    can_add <- length(add.scope(model, full)) > 0
    into <- if (can_add) subset(add1(model, formula(full), test = "F"), `Pr(>F)` < p_enter)
    move <- if (nrow(out)) out[which.max(out$`Pr(>F)`), ] else if (NROW(into)) into[which.min(into$`Pr(>F)`), ] else break
    model <- update(model, paste(". ~ .", if (nrow(out)) "-" else "+", rownames(move)))
    steps <- rbind(steps, data.frame(
      action = if (nrow(out)) "remove" else "add", term = spelt_as_in(full, rownames(move)),
      statistic = move$`F value`, p_value = move$`Pr(>F)`
    ))
  }
  record("/select", formula, "search", weights, selection(full, model, steps), method = method, criterion = "f_test")
}

additive <- "y ~ proxy + a + b + x + z + u + g + h + factor(k)"
crossed <- "y ~ proxy + a + b + (x + z + g + h)^2"
for (method in c("forward", "backward", "stepwise")) {
  for (criterion in c("aic", "bic", "cp")) {
    by_step(additive, method, criterion)
    by_step(crossed, method, criterion, "w")
  }
  by_f_test(additive, method, "w")
  by_f_test(crossed, method)
  by_step(additive, method, "aic", keep = c("u", "factor(k)"))
}
by_step(crossed, "stepwise", "aic", start = "full")
by_step("y ~ x + twice + a + b + u", "backward", "aic")

forecast <- function(formula, table, weights = NULL, level = 0.95) {
  model <- fit(formula, table, weights)
  new <- tables$fresh
  mean <- suppressWarnings(predict(model, new, interval = "confidence", level = level, se.fit = TRUE))
  one <- suppressWarnings(
    predict(model, new, interval = "prediction", level = level, weights = if (is.null(weights)) 1 else new$w)
  )
  record("/predict-interval", formula, table, weights, new_data = "fresh", level = level, list(
    predictions = lapply(FUN = unname, list(
      row = seq_len(nrow(new)) - 1, fitted = mean$fit[, 1], std_error = mean$se.fit, mean_low = mean$fit[, 2],
      mean_high = mean$fit[, 3], prediction_low = one[, 2], prediction_high = one[, 3]
    ))
  ))
}
forecast("y ~ x * g + z", "plain")
forecast("log(y) ~ poly(x, 3) + factor(k)", "plain", "w", level = 0.9)
forecast("y ~ 0 + x + offset(u)", "plain")
forecast("y ~ x + twice + g", "gappy", "w")
forecast("y ~ m * x", "many", "w")

write_reference("linear.json", digits = 12)
