# Answers for /fit/glm and /robust-total, from glm, robustbase::glmrob, MASS::rlm, and the formulas of
# docs/methods.md written with dense matrices.
source("tests/reference/common.R")
set.seed(20)
tight <- glm.control(epsilon = 1e-15, maxit = 500)
# glm stops on the deviance, which is flat at its minimum; restarting it polishes the coefficients.
polished <- function(formula, family, data, weights = NULL) {
  arguments <- list(as.formula(formula), family, data, weights = weights, control = tight)
  # Under these links, glm's own first step can leave the possible means.
  start <- if (family$link %in% c("identity", "inverse")) 0.02 * (seq_len(ncol(model.matrix(arguments[[1]], data))) == 1)
  for (i in 1:40) {
    fit <- suppressWarnings(do.call(glm, c(arguments, list(start = start))))
    start <- coef(fit)
  }
  fit
}
family_of <- function(name, link) get(if (name == "gamma") "Gamma" else name)(link = make.link(link))

N <- 240
units <- data.frame(
  id = sprintf("u%03d", 1:N), x = round(rgamma(N, 3, 0.5) + 1, 2), z = round(rnorm(N), 2),
  g = sample(c("a", "b", "c"), N, TRUE), w = round(runif(N, 0.5, 3), 1), trials = sample(3:12, N, TRUE)
)
units <- within(units, {
  amount <- round(rgamma(N, 6, 6 / (10 + 4 * x + 3 * (g == "b"))), 2)
  events <- rpois(N, w * exp(0.8 + 0.1 * x))
  flag <- rbinom(N, 1, plogis(-1.2 + 0.15 * x + 0.7 * z))
  share <- rbinom(N, trials, plogis(-0.5 + 0.6 * z)) / trials
})
units$amount[c(7, 30)] <- units$amount[c(7, 30)] * c(4, 3)
units$events[11] <- 45
s <- add_table("sample", units[1:70, ])
r <- add_table("rest", units[-(1:70), c("id", "x", "z", "g", "w")])

likelihood_case <- function(formula, family, link, weights = NULL) {
  fit <- polished(formula, family_of(family, link), s, if (!is.null(weights)) s[[weights]])
  request <- c(list(data = "sample", formula = formula, family = family, link = link), weights = weights)
  add_case(paste(c("glm", family, link, formula, weights), collapse = " "), "/fit/glm", request, list(
    coefficients = coefficient_columns(fit),
    summary = list(
      deviance = deviance(fit), null_deviance = fit$null.deviance, dispersion = summary(fit)$dispersion,
      aic = AIC(fit), df_residual = df.residual(fit), converged = TRUE
    )
  ))
}
for (link in c("identity", "log", "inverse", "sqrt")) {
  likelihood_case("amount ~ x + g", "gaussian", link, "w")
  likelihood_case("amount ~ x + g", "gamma", link)
}
likelihood_case("amount ~ log(x) * g", "gamma", "log", "w")
for (link in c("log", "identity", "sqrt")) likelihood_case("events ~ x + w", "poisson", link)
likelihood_case("events ~ x + offset(log(w))", "poisson", "log")
likelihood_case("events ~ 0 + x + z + offset(log(w))", "poisson", "log", "trials")
for (link in c("logit", "probit", "cloglog")) {
  likelihood_case("flag ~ x + z + g", "binomial", link)
  likelihood_case("share ~ z", "binomial", link, "trials")
}

glmrob <- function(formula, family, c = 1.345) robustbase::glmrob(
  as.formula(formula), family, s, control = robustbase::glmrobMqle.control(acc = 1e-13, maxit = 2000, tcc = c)
)
rlm <- function(formula, variance = rep(1, nrow(s))) do.call(
  MASS::rlm, list(as.formula(formula), s, weights = 1 / variance, acc = 1e-14, maxit = 2000)
)
robust_case <- function(fit, formula, family, link, ...) add_case(
  paste("robust", family, link, formula, ...), "/fit/glm",
  list(data = "sample", formula = formula, family = family, link = link, robust = TRUE, ...),
  list(coefficients = list(estimate = coef(fit), std_error = sqrt(diag(vcov(fit)))))
)
robust_case(glmrob("events ~ x + g", poisson()), "events ~ x + g", "poisson", "log")
robust_case(glmrob("events ~ x + w", poisson("sqrt"), 2), "events ~ x + w", "poisson", "sqrt", c = 2)
robust_case(glmrob("flag ~ x + z", binomial()), "flag ~ x + z", "binomial", "logit")
robust_case(glmrob("flag ~ x + z", binomial("probit")), "flag ~ x + z", "binomial", "probit")
robust_case(
  glmrob("cbind(round(share * trials), round((1 - share) * trials)) ~ z", binomial()),
  "share ~ z", "binomial", "logit", weights = "trials"
)
add_case(
  "robust gaussian", "/fit/glm", list(data = "sample", formula = "amount ~ x + g", robust = TRUE),
  list(coefficients = list(estimate = coef(rlm("amount ~ x + g"))))
)

total_case <- function(formula, family, link, variance = NULL) {
  f <- family_of(family, link)
  scale_s <- if (is.null(variance)) rep(1, nrow(s)) else s[[variance]]
  scale_r <- if (is.null(variance)) rep(1, nrow(r)) else r[[variance]]
  fit <- polished(formula, f, s, 1 / scale_s)
  X <- model.matrix(fit)
  Xr <- model.matrix(delete.response(terms(fit)), r)
  eta_r <- predict(fit, r)
  slope <- f$mu.eta(predict(fit))
  v <- f$variance(fitted(fit)) * scale_s
  a <- drop(colSums(f$mu.eta(eta_r) * Xr) %*% solve(crossprod(X, slope^2 / v * X), t(X))) * slope / v
  bias <- a * (fit$y - fitted(fit))
  blup <- sum(fit$y) + sum(f$linkinv(eta_r))
  phi <- if (family == "binomial") 1 else sum(residuals(fit, "pearson")^2) / df.residual(fit)
  squares <- (bias / (1 - hatvalues(fit)))^2
  V <- sum(squares) + phi * sum(f$variance(f$linkinv(eta_r)) * scale_r)
  t <- qt(0.975, max(2, min(sum(squares)^2 / sum(squares^2), df.residual(fit))))
  interval <- function(total) {
    error <- sqrt(V + (total - blup)^2)
    list(estimate = total, std_error = error, cv = error / total, conf_high = total + t * error)
  }
  request <- c(
    list(sample = "sample", nonsampled = "rest", formula = formula, family = family, link = link), variance = variance
  )
  add <- function(method, total, options = NULL, more = NULL) add_case(
    paste(method, family, link, formula), "/robust-total", c(request, method = method, options),
    c(list(blup = interval(blup), total = interval(total)), more)
  )
  add("minmax", blup - mean(range(bias)), more = list(units = list(weight = 1 + a, conditional_bias = bias)))
  cut <- signif(max(abs(bias)) / 3, 2)
  add("huber", blup + sum(pmax(-cut, pmin(cut, bias)) - bias), list(threshold = cut))
  if (family == "gaussian" && link == "identity") {
    m <- rlm(formula, scale_s)
    e <- fit$y - drop(X %*% coef(m))
    bound <- 3 * m$s * sqrt(scale_s)
    add("chambers", sum(fit$y) + sum(Xr %*% coef(m)) + sum(a * pmax(-bound, pmin(bound, e))))
    add("cantoni", sum(fit$y) + sum(Xr %*% coef(m)))
  } else if (family %in% c("poisson", "binomial") && is.null(fit$offset)) {
    add("cantoni", sum(fit$y) + sum(f$linkinv(Xr %*% coef(glmrob(formula, f)))))
  }
}
total_case("amount ~ 0 + x:g", "gaussian", "identity", "x")
total_case("amount ~ x + z + g", "gaussian", "identity")
total_case("amount ~ log(x)", "gaussian", "log", "x")
total_case("amount ~ log(x) + g", "gamma", "log")
total_case("events ~ x + g", "poisson", "log")
total_case("events ~ x + offset(log(w))", "poisson", "log")
total_case("flag ~ x + z", "binomial", "logit")
total_case("flag ~ x + z", "binomial", "cloglog")

write_reference("glm.json", digits = 15)
