# Best subsets, from leaps::regsubsets.
source("tests/reference/common.R")
set.seed(11)

n <- 60
shared <- rnorm(n)
x <- round(sapply(1:14, function(j) shared * (j %% 3) + rnorm(n)), 3)
colnames(x) <- paste0("x", 1:14)
y <- round(drop(2 + x %*% (rnorm(14) * 0.75^(1:14))) + rnorm(n), 3)
data <- add_table("correlated", data.frame(y, x, w = round(runif(n, 0.2, 3), 2)))

subsets_case <- function(name, options = list(), intercept = TRUE, ...) {
  best <- summary(leaps::regsubsets(x, y, intercept = intercept, ...))
  terms <- lapply(seq_along(best$rss), function(k) I(intersect(colnames(x), names(which(best$which[k, ])))))
  formula <- paste("y ~", as.integer(intercept), "+", paste(colnames(x), collapse = " + "))
  add_case(
    name, "/select",
    c(list(data = "correlated", formula = formula, method = "exhaustive", criterion = "cp"), options),
    list(
      proven_optimal = TRUE,
      selected = list(terms = terms[[which.min(best$cp)]]),
      best_by_size = list(
        size = lengths(terms), terms = terms, ss_error = best$rss,
        r_squared = best$rsq, adj_r_squared = best$adjr2, cp = best$cp
      )
    )
  )
}

subsets_case("every size", nvmax = 14)
subsets_case("three of each size", list(n_best = 3, max_terms = 6), nbest = 3, nvmax = 6)
subsets_case("weighted", list(weights = "w"), weights = data$w, nvmax = 14)
subsets_case("no intercept", intercept = FALSE, nvmax = 14)

write_reference("subsets.json")
