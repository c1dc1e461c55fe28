# Answers for GLMs on every route, and for the functions of formulas.
source("tests/reference/common.R")
suppressPackageStartupMessages({
  library(MASS)
  library(splines)
  library(sandwich)
  library(emmeans)
})
set.seed(14)
tight <- glm.control(epsilon = 1e-14, maxit = 200)

n <- 150
d <- data.frame(
  x = round(rgamma(n, 4, 1), 2), z = round(rnorm(n), 2), u = round(rnorm(n), 2), t = round(runif(n, 0.5, 3), 1),
  g = sample(c("a", "b", "c"), n, TRUE), h = sample(c("p", "q"), n, TRUE), site = sample(25, n, TRUE),
  trials = sample(4:15, n, TRUE), day = as.character(as.Date("2022-11-20") + sample(500, n))
)
d <- within(d, {
  count <- rnegbin(n, t * exp(0.5 + 0.2 * x + 0.5 * (g == "b")), 3)
  amount <- round(rgamma(n, 5, 5 / exp(2 + 0.15 * x + 0.3 * (h == "q"))), 2)
  flag <- rbinom(n, 1, plogis(-1.5 + 0.3 * x + 0.8 * z))
  events <- rbinom(n, trials, plogis(-0.5 + 0.6 * z + 0.4 * (g == "c") + rnorm(n, sd = 0.5)))
  town <- paste0(g, ifelse(g == "a", site %% 2, site %% 3))
})
d$gappy <- replace(d$z, 1:9, NA)
add_table("d", d)
new <- add_table("new", transform(d[10:15, ], x = c(0.2, 3, 5, 8, 2, 16)))

fit_of <- function(formula, family, link = NULL) {
  formula <- as.formula(formula)
  if (family == "negative_binomial") return(eval(bquote(glm.nb(.(formula), d, control = tight))))
  named <- get(if (family == "gamma") "Gamma" else family)
  link <- if (is.null(link) && family == "gamma") "log" else link
  chosen <- if (is.null(link)) named() else named(link = make.link(link))
  fit <- eval(bquote(glm(.(formula), .(chosen), d, control = tight)))
  eval(bquote(glm(.(formula), .(chosen), d, control = tight, etastart = .(fit$linear.predictors)))) # settles its weights
}
anova_columns <- function(table) {
  table <- table[!rownames(table) %in% c("(Intercept)", "NULL", "Residuals"), ]
  list(p_value = c(table[[ncol(table)]], NA))
}

models <- list(
  list("flag", "", "binomial"), list("flag", "", "binomial", "probit"),
  list("cbind(events, trials - events)", "", "binomial"), list("cbind(events, trials - events)", "", "quasibinomial"),
  list("count", "+ offset(log(t))", "poisson"), list("count", "+ offset(log(t))", "quasipoisson"),
  list("count", "+ offset(log(t))", "negative_binomial"), list("amount", "", "gamma"),
  list("amount", "", "gaussian", "log")
)
for (model in models) {
  family <- model[[3]]
  link <- if (length(model) > 3) model[[4]]
  formula <- paste(model[[1]], "~ x + z + g * h", model[[2]])
  fit <- fit_of(formula, family, link)
  known <- family %in% c("binomial", "poisson", "negative_binomial")
  df <- if (known) Inf else df.residual(fit)
  case <- function(name, path, request, expected) add_case(
    paste(c(name, model[[1]], family, link), collapse = " "), path,
    modifyList(c(list(data = "d", formula = formula, family = family), link = link), request), expected
  )
  reduced <- fit_of(paste(model[[1]], "~ x + g", model[[2]]), family, link)
  versus <- suppressWarnings(anova(reduced, fit, test = if (known) "Chisq" else "F"))
  joint <- car::linearHypothesis(fit, c("x = 0.1", "z = 0"), test = if (known) "Chisq" else "F")
  means <- suppressMessages(emmeans(fit, "g", offset = 0, df = df))
  mapped <- confint(means, type = "response")
  pairs <- as.data.frame(pairs(means, reverse = TRUE))
  case(
    "tests", "/fit/glm",
    list(anova_type = 2, reduced_formula = ". ~ . - z - h - g:h", hypotheses = I("x = 0.1, z = 0"), compare = "g"),
    list(
      coefficients = coefficient_columns(fit),
      summary = c(list(aic = AIC(fit), bic = BIC(fit), deviance = deviance(fit)), theta = fit$theta),
      anova = anova_columns(car::Anova(fit, test.statistic = if (known) "LR" else "F")),
      reduced_test = list(p_value = versus[2, ncol(versus)]),
      hypotheses = list(statistic = I(joint[2, 3]), p_value = I(joint[2, 4])),
      means = list(estimate = mapped[[2]], std_error = mapped[[3]], conf_low = mapped[[5]], conf_high = mapped[[6]]),
      comparisons = list(estimate = pairs$estimate, std_error = pairs$SE)
    )
  )
  case("type 1", "/fit/glm", list(anova_type = 1), list(
    anova = anova_columns(suppressWarnings(anova(fit, test = if (known) "Chisq" else "F")))
  ))
  summed <- update(fit, contrasts = list(g = "contr.sum", h = "contr.sum"))
  case("type 3", "/fit/glm", list(anova_type = 3), list(
    anova = anova_columns(car::Anova(summed, type = 3, test.statistic = if (known) "LR" else "F"))
  ))
  wald <- car::Anova(fit, vcov. = vcovHC(fit, "HC3"), test.statistic = "Wald")
  case("HC3", "/fit/glm", list(covariance = "HC3", anova_type = 2), list(
    coefficients = list(std_error = sqrt(diag(vcovHC(fit, "HC3")))),
    anova = list(statistic = c(wald$Chisq / if (known) 1 else wald$Df, NA))
  ))
  case("cluster", "/fit/glm", list(covariance = "cluster", cluster = "site"), list(
    coefficients = list(std_error = sqrt(diag(vcovCL(fit, cluster = d$site))))
  ))
  predicted <- predict(fit, new, type = "response", se.fit = TRUE)
  case("predict", "/predict-interval", list(new_data = "new"), list(
    predictions = list(fitted = predicted$fit, std_error = predicted$se.fit)
  ))
  measures <- list(
    leverage = hatvalues(fit), standardized_residual = rstandard(fit), cooks_distance = cooks.distance(fit),
    dffits = dffits(fit), covratio = covratio(fit)
  )
  # R scales a negative binomial's studentized residuals by a dispersion that its other measures take as 1.
  if (family != "negative_binomial") measures$studentized_residual <- rstudent(fit)
  case("influence", "/diagnostics", list(include = I("dfbetas")), list(
    observations = measures, dfbetas = list(x = dfbetas(fit)[, "x"])
  ))
  if (startsWith(family, "quasi")) next
  candidates <- paste(model[[1]], "~ (x + z + u + g + h)^2", model[[2]])
  for (method in c("backward", "forward", "stepwise")) {
    start <- fit_of(if (method == "backward") candidates else paste(model[[1]], "~ 1", model[[2]]), family, link)
    if (family != "negative_binomial") start$call$etastart <- NULL
    k <- if (method == "forward") log(n) else 2
    direction <- if (method == "stepwise") "both" else method
    scope <- list(upper = as.formula(candidates), lower = as.formula(paste("~ 1", model[[2]])))
    chosen <- suppressWarnings(step(start, scope, direction = direction, k = k, trace = 0))
    request <- list(formula = candidates, method = method, criterion = if (k == 2) "aic" else "bic")
    case(method, "/select", request, list(summary = list(deviance = deviance(chosen), rank = chosen$rank)))
  }
}

huber <- rlm(amount ~ x + g, d, acc = 1e-14, maxit = 2000)
add_case("huber errors", "/fit/glm", list(data = "d", formula = "amount ~ x + g", robust = TRUE), list(
  coefficients = list(std_error = coef(summary(huber))[, 2])
))

for (compared in c("g", "town")) {
  means <- as.data.frame(suppressMessages(emmeans(lm(amount ~ g + town + h + x, d), compared)))
  request <- list(data = "d", formula = "amount ~ g + town + h + x", compare = compared)
  add_case(paste("nested", compared), "/fit/ols", request, list(means = list(estimate = means$emmean, std_error = means$SE)))
}

back <- list(
  "log(amount)" = exp, "sqrt(amount)" = function(v) v^2, "log10(amount + 1)" = function(v) 10^v - 1,
  "I(amount^0.3)" = function(v) v^(1 / 0.3), "log(amount/t)" = exp,
  "scale(amount)" = function(v) v * sd(d$amount) + mean(d$amount)
)
for (left in names(back)) {
  fit <- lm(paste(left, "~ x + h"), d)
  bounds <- predict(fit, new, interval = "prediction")
  request <- list(data = "d", new_data = "new", formula = paste(left, "~ x + h"), scale = "original")
  add_case(paste("original", left), "/predict-interval", request, list(predictions = list(
    fitted = sapply(bounds[, 1], function(v) mean(back[[left]](v + resid(fit)))), median = back[[left]](bounds[, 1]),
    prediction_low = back[[left]](bounds[, 2]), prediction_high = back[[left]](bounds[, 3])
  )))
}

d$day <- as.Date(d$day)
new$day <- as.Date(new$day)
year <- function(day) as.numeric(format(day, "%Y"))
month <- function(day) as.numeric(format(day, "%m"))
weekday <- function(day) as.numeric(format(day, "%u"))
for (right in c(
  "ns(x, 4) + gappy", "ns(log(x), df = 3):h", "ns(x, knots = c(3, 6), Boundary.knots = c(1, 9))", "ns(x, 1)",
  "0 + ns(x, 4, intercept = TRUE)", "bs(x, df = 6)", "bs(x, knots = 4, degree = 1)", "bs(x)", "ns(day, 3)",
  "scale(x) * scale(z, scale = FALSE) + gappy", "poly(x, 3, raw = TRUE)", "poly(scale(x), 2)",
  "cut(x, c(0, 3, 5, Inf))", "cut(z, 3)", 'cut(x, c(0, 4, 20), labels = c("low", "high"), right = FALSE)',
  "I(x > 3 & !(z >= 0) | u < -1)", '(x <= 4) + I(g != "a")', 'I(g %in% c("a", "c")) + I(site %in% c(1, 2, 3))',
  'I(day >= "2023-06-01")', "year(day) + factor(month(day)) + weekday(day)", "sin(2 * pi * x / 7) + cos(x)",
  'relevel(factor(g), ref = "b") + as.factor(h)', 'factor(g, levels = c("c", "a", "b"))', "g + h %in% g",
  "pmax(x - 4, 0) + ifelse(z > 0, z, 0)"
)) {
  fit <- lm(paste("amount ~", right), d)
  request <- list(data = "d", formula = paste("amount ~", right))
  add_case(paste("coefficients", right), "/fit/ols", request, list(coefficients = list(estimate = I(coef(fit)))))
  if (right == "poly(scale(x), 2)") next # R would scale the new rows afresh
  predicted <- suppressWarnings(predict(fit, if (right == "cut(z, 3)") d else new, se.fit = TRUE))
  rows <- if (right == "cut(z, 3)") 10:15 else 1:6 # and cut them afresh
  add_case(paste("predict", right), "/predict-interval", c(request, new_data = "new"), list(
    predictions = list(fitted = predicted$fit[rows], std_error = predicted$se.fit[rows])
  ))
}

write_reference("models.json", digits = 11)
