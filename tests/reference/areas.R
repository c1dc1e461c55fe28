# Answers for /small-area: fits from lme4, and the predictors of docs/methods.md written with dense matrices.
source("tests/reference/common.R")
set.seed(5)

D <- 14
sizes <- c(0, 1, 2, sample(3:12, D - 3, TRUE))
left <- c(sample(8:20, D - 1, TRUE), 0)
draw <- function(counts) data.frame(
  area = rep(sprintf("a%02d", 1:D), counts), x = round(rlnorm(sum(counts), 1, 0.5), 2),
  g = sample(c("p", "q"), sum(counts), TRUE)
)
s <- draw(sizes)
r <- add_table("rest", draw(left))
u <- setNames(rnorm(D), sprintf("a%02d", 1:D))
s$y <- round(20 + 5 * s$x + 2 * u[s$area] + rnorm(nrow(s), sd = 2), 2)
s$y[c(9, 40)] <- s$y[c(9, 40)] + c(25, 40)
s$y[s$area == "a08"] <- s$y[s$area == "a08"] + 25
s$flag <- rbinom(nrow(s), 1, plogis(-1 + 0.3 * s$x + 1.5 * u[s$area]))
s$events <- rpois(nrow(s), s$x * exp(0.6 * u[s$area]))
s <- add_table("sample", s[sample(nrow(s)), ])

indicators <- function(d) outer(d$area, names(u), "==") * 1
Z <- indicators(s)
Zr <- indicators(r)
psi <- function(t, c) pmax(-c, pmin(c, t))
record <- function(formula, options, expected) add_case(
  paste(c(formula, unlist(options)), collapse = " "), "/small-area",
  c(list(sample = "sample", nonsampled = "rest", formula = formula, domain = "area", mse = "none"), options), expected
)
totals <- function(values) lapply(values, function(value) list(total = list(estimate = value)))
effects_of <- function(fit) replace(0 * u, rownames(lme4::ranef(fit)$area), lme4::ranef(fit)$area[, 1])
components <- function(fit) as.data.frame(lme4::VarCorr(fit))$vcov
fixed <- function(fit) list(estimate = unname(lme4::fixef(fit)), std_error = sqrt(diag(as.matrix(vcov(fit)))))

X <- model.matrix(~ x + g, s)
Xr <- crossprod(Zr, model.matrix(~ x + g, r))
observed <- drop(crossprod(Z, s$y))
predicted <- function(b, effects) unname(drop(observed + Xr %*% b + left * effects))
tight <- lme4::lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-12))
for (estimation in c("ml", "reml")) {
  fit <- lme4::lmer(y ~ x + g + (1 | area), s, REML = estimation == "reml", control = tight)
  eblup <- predicted(lme4::fixef(fit), effects_of(fit))
  record("y ~ x + g", list(method = "eblup", estimation = estimation), list(
    variance_components = list(area = components(fit)[1], unit = components(fit)[2]),
    coefficients = fixed(fit), domains = totals(eblup)
  ))
}

# Sinha and Rao's estimating equations, by plain iteration.
K <- integrate(function(t) psi(t, 1.345)^2 * dnorm(t), -Inf, Inf, rel.tol = 1e-12)$value
b <- lme4::fixef(fit)
v <- components(fit)
parts <- list(tcrossprod(Z), diag(nrow(s)))
for (i in 1:600) {
  P <- solve(v[1] * parts[[1]] + v[2] * parts[[2]])
  clipped <- function() psi(drop(s$y - X %*% b), 1.345 * sqrt(sum(v)))
  b <- b + drop(solve(t(X) %*% P %*% X, t(X) %*% P %*% clipped()))
  z <- drop(P %*% clipped())
  M <- outer(1:2, 1:2, Vectorize(function(j, k) sum(diag(P %*% parts[[j]] %*% P %*% parts[[k]]))))
  v <- solve(K * M, c(sum(crossprod(Z, z)^2), sum(z^2)))
}
raw <- drop(s$y - X %*% b)
robust_u <- vapply(1:D, function(d) uniroot(function(t) {
  sum(psi((raw[Z[, d] == 1] - t) / sqrt(v[2]), 1.345)) / sqrt(v[2]) - psi(t / sqrt(v[1]), 1.345) / sqrt(v[1])
}, c(-99, 99), tol = 1e-13)$root, 0)
e <- raw - drop(Z %*% robust_u)
reblup <- predicted(b, robust_u)
record("y ~ x + g", list(method = "reblup"), list(
  variance_components = list(area = v[1], unit = v[2]), coefficients = list(estimate = unname(b)), domains = totals(reblup)
))
record("y ~ x + g", list(method = "reblup_bc"), list(domains = totals(reblup + vapply(1:D, function(d) {
  own <- e[Z[, d] == 1]
  scale <- if (length(own) < 3) sqrt(v[2]) else median(abs(own)) / 0.6745
  if (length(own)) left[d] * mean(psi(own, 3 * scale)) else 0
}, 0))))

# Henderson's equations give the weights of each area's predictor.
weights <- function(variances, area_variance, gradient) {
  C <- cbind(X, Z)
  solved <- gradient %*% solve(crossprod(C, variances * C) + diag(c(0 * X[1, ], rep(1 / area_variance, D))))
  list(A = solved %*% t(C), W = -solved[, -seq_len(ncol(X))] / area_variance)
}
w <- weights(1, components(fit)[1] / components(fit)[2], cbind(Xr, diag(left)))
stopifnot(all.equal(eblup, unname(drop(reblup + w$A %*% e + w$W %*% robust_u))))
record("y ~ x + g", list(method = "chambers"), list(domains = totals(reblup + vapply(1:D, function(d) {
  if (!sizes[d]) return(0)
  sum(psi(w$A[d, ] * e, 3 * median(1 + w$A[d, Z[, d] == 1]) * sqrt(v[2]))) +
    sum(psi(w$W[d, ] * robust_u, 3 * abs(w$W[d, d]) * sqrt(v[1])))
}, 0))))
minmax <- function(plain, B) lapply(1:D, function(d) list(
  total = list(estimate = plain[d] - mean(range(B[d, ]))), eblup = list(estimate = plain[d]),
  conditional_bias = c(list(min = min(B[d, ]), max = max(B[d, ])), if (left[d]) list(
    min_unit = list(row = unname(which.min(B[d, ])) - 1), max_unit = list(row = unname(which.max(B[d, ])) - 1)
  ))
))
B <- sweep(w$A, 2, e, "*") + sweep(w$W, 2, robust_u, "*") %*% t(Z)
record("y ~ x + g", list(method = "minmax"), list(domains = minmax(eblup, B)))

# A unit variance in proportion to x.
weighted <- lme4::lmer(y ~ x + g + (1 | area), s, weights = 1 / x, control = tight)
record("y ~ x + g", list(method = "eblup", variance = "x"), list(
  variance_components = list(area = components(weighted)[1], unit = components(weighted)[2]),
  coefficients = fixed(weighted), domains = totals(predicted(lme4::fixef(weighted), effects_of(weighted)))
))

tight <- lme4::glmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-10), tolPwrss = 1e-14)
for (family in c("binomial", "poisson")) {
  formula <- if (family == "binomial") "flag ~ x + g" else "events ~ x + g + offset(log(x))"
  fit <- lme4::glmer(as.formula(paste(formula, "+ (1 | area)")), s, family, control = tight)
  Xu <- model.matrix(~ x + g, r)
  f <- family(fit)
  y <- lme4::getME(fit, "y")
  eta <- predict(fit, re.form = NA)
  eta_r <- drop(Xu %*% lme4::fixef(fit)) + if (family == "poisson") log(r$x) else 0
  # Each unsampled unit's mean and slope, averaged over a fine grid of its area's effect.
  grid <- seq(-9, 9, 0.02) * sqrt(components(fit)[1])
  likelihood <- sapply(grid, function(u) crossprod(Z, f$dev.resids(y, f$linkinv(eta + u), 1)))
  posterior <- sweep(exp(-likelihood / 2), 2, dnorm(grid, sd = sqrt(components(fit)[1])), "*")
  over_effect <- function(g) rowSums(Zr %*% (posterior / rowSums(posterior)) * g(outer(eta_r, grid, "+")))
  mu <- over_effect(f$linkinv)
  w <- weights(f$variance(fitted(fit)), components(fit)[1], crossprod(Zr, over_effect(f$mu.eta) * cbind(Xu, Zr)))
  record(formula, list(family = family), list(
    variance_components = list(area = components(fit)[1]), coefficients = list(estimate = unname(lme4::fixef(fit))),
    domains = minmax(drop(crossprod(Z, y) + crossprod(Zr, mu)), sweep(w$A, 2, y - fitted(fit), "*"))
  ))
}

write_reference("areas.json", digits = 10)
