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
  e <- fit$y - fitted(fit)
  h <- hatvalues(fit)
  mu_r <- f$linkinv(eta_r)
  if (family != "binomial" && "g" %in% all.vars(as.formula(formula))) {
    phi <- (tapply(e^2 / v, s$g, sum) / tapply(1 - h, s$g, sum))[as.character(r$g)]
  }
  noise <- sum(phi * f$variance(mu_r) * scale_r)
  margin <- function(squares, h, bias = 0) {
    qt(0.975, min(max(6, sum(squares)^2 / sum(squares^2)), sum(1 - h))) * sqrt(sum(squares) + noise + bias^2)
  }
  squares <- bias^2 / (1 - h)
  # The rest of the interval follows docs/methods.md; R has no function for it. First, the second model.
  curve <- function(eta) {
    away <- eta - weighted.mean(predict(fit), slope^2 / v)
    if (link == "identity") eta * log(abs(eta) / mean(abs(predict(fit)))) else if (is.null(fit$offset)) away^2 else away
  }
  X2 <- cbind(X, curve(predict(fit)))
  second <- lm(e / slope ~ 0 + X2, weights = slope^2 / v)
  t2 <- colSums(f$mu.eta(eta_r) * cbind(Xr, curve(eta_r)))
  a2 <- drop(t2 %*% solve(crossprod(X2, slope^2 / v * X2), t(X2))) * slope / v
  h2 <- hatvalues(second)
  curved <- blup + sum(t2 * coef(second)) + c(-1, 1) * margin((a2 * slope * resid(second))^2 / (1 - h2), h2)
  far <- sort(mu_r[mu_r > max(fitted(fit)) & family != "binomial"])
  misfit <- sum(abs(e)) / sum(abs(fit$y))
  growth <- weighted.mean(abs(e) / sqrt(v), abs(fitted(fit))) / mean(abs(e) / sqrt(v))
  share <- if (link == "identity") approx(c(0.9, 1.3), c(0.1, 1), growth, rule = 2)$y else 1
  W <- 1.5^2 * misfit^2 / (misfit + 0.03) * share * sum(rev(cumsum(rev(far)))^2 * diff(log(c(max(fitted(fit)), far))))
  interval <- function(total, kept = NULL) {
    ends <- total + c(-1, 1) * sqrt(margin(squares, h, total - blup)^2 + qnorm(0.975)^2 * W * c(0.25, 1))
    error <- if (!is.null(kept)) sqrt(sum(kept * squares) + noise + (total - blup)^2)
    c(list(estimate = total, conf_low = min(ends, curved), conf_high = max(ends, curved)), std_error = error, cv = error / total)
  }
  request <- c(
    list(sample = "sample", nonsampled = "rest", formula = formula, family = family, link = link), variance = variance
  )
  add <- function(method, total, options = NULL, more = NULL, kept = NULL) add_case(
    paste(method, family, link, formula), "/robust-total", c(request, method = method, options),
    c(list(blup = interval(blup, 1), total = interval(total, kept)), more)
  )
  add("minmax", blup - mean(range(bias)), more = list(units = list(weight = 1 + a, conditional_bias = bias)))
  cut <- signif(max(abs(bias)) / 3, 2)
  add("huber", blup + sum(pmax(-cut, pmin(cut, bias)) - bias), list(threshold = cut), kept = pmin(1, cut / abs(bias)))
  if (family == "gaussian" && link == "identity") {
    m <- rlm(formula, scale_s)
    left <- fit$y - drop(X %*% coef(m))
    bound <- 3 * m$s * sqrt(scale_s)
    add("chambers", sum(fit$y) + sum(Xr %*% coef(m)) + sum(a * pmax(-bound, pmin(bound, left))))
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

# A cluster sample under the mean model. With equal clusters, the part of the variance that comes from the fit is
# that of R's survey package.
k <- nrow(s) %/% 4 * 4
clustered <- add_table("clustered", data.frame(y = s$amount[1:k] + 40 * (1:k %% (k / 4) %% 3), school = 1:k %% (k / 4)))
add_table("many", data.frame(units = 1e12))
design <- survey::svydesign(~school, weights = rep(1e12 / k, k), data = clustered)
add_case(
  "clusters", "/robust-total",
  list(sample = "clustered", nonsampled = "many", count = "units", formula = "y ~ 1", cluster = "school"),
  list(blup = list(std_error = c(survey::SE(survey::svytotal(~y, design)))))
)

write_reference("glm.json", digits = 15)
