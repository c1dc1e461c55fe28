# A fit for each group and response, from lm, glm and p.adjust.
source("tests/reference/common.R")

many_case <- function(name, table, terms, responses, by, family = "gaussian", method = "BH") {
  data <- as.data.frame(lapply(recorded$tables[[table]], unclass))
  fits <- unlist(lapply(split(data, data[[by]]), function(part) lapply(responses, function(response) {
    glm(reformulate(terms, response), family, part, control = list(epsilon = 1e-14))
  })), recursive = FALSE)
  rows <- do.call(rbind, lapply(fits, function(fit) coef(summary(fit))))
  add_case(name, "/fit/many",
    list(data = table, formula = paste("~", terms), responses = I(responses), by = I(by), family = family,
         p_adjust = tolower(method)),
    list(
      coefficients = list(
        estimate = unname(rows[, 1]), std_error = unname(rows[, 2]), p_value = unname(rows[, 4]),
        adjusted_p_value = unname(ave(rows[, 4], rownames(rows), FUN = function(p) p.adjust(p, method)))
      ),
      fits = list(n_obs = unname(sapply(fits, nobs)), deviance = unname(sapply(fits, deviance)))
    )
  )
}

set.seed(4)
n <- 240
x <- round(rnorm(n), 2)
add_table("stores", data.frame(
  store = sample(6, n, TRUE, 3:8), x, z = round(runif(n), 2), a = replace(round(0.3 * x + rnorm(n), 2), 1:20, NA),
  b = round(rnorm(n), 2), visits = rpois(n, exp(1 + 0.2 * x)), sold = rbinom(n, 1, plogis(0.5 * x))
))
many_case("linear", "stores", "x + z", c("a", "b", "visits"), "store")
many_case("holm", "stores", "x * z", c("a", "b"), "store", method = "holm")
many_case("polynomial", "stores", "poly(x, 2) + scale(z)", "b", "store")
many_case("poisson", "stores", "x + offset(z)", c("visits", "sold"), "store", "poisson")
many_case("quasipoisson", "stores", "x", "visits", "store", "quasipoisson")
many_case("logistic", "stores", "x + z", "sold", "store", "binomial", "holm")
write_reference("many.json")
