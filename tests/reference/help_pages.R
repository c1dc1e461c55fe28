# The models that R's help pages for lm, glm, predict.glm and step fit, with R's answers. The data are published:
# plant weights and a trial's counts (Dobson 1990), clotting times (McCullagh and Nelder 1989), budworms (Collett 1991),
# anorexia (Hand et al. 1993), and Swiss fertility in 1888 (Mosteller and Tukey 1977). Each is taken from R itself.
source("tests/reference/common.R")
tight <- glm.control(epsilon = 1e-14, maxit = 200)
shown <- function(topic) {
  made <- new.env()
  pdf(NULL)
  capture.output(suppressWarnings(example(topic, package = "stats", character.only = TRUE, local = made, run.donttest = TRUE, echo = FALSE)))
  made
}
as_text <- function(frame) as.data.frame(lapply(frame, function(v) if (is.factor(v)) as.character(v) else v))
fit_case <- function(table, formula, family, ..., expected = function(fit) list()) {
  chosen <- get(if (family == "gamma") "Gamma" else family)
  fit <- eval(bquote(glm(.(as.formula(formula)), .(chosen), .(tables[[table]]), control = tight)))
  add_case(paste(table, formula), "/fit/glm", list(data = table, formula = formula, family = family, link = fit$family$link, ...), c(
    list(coefficients = coefficient_columns(fit), summary = list(deviance = deviance(fit), aic = AIC(fit))), expected(fit)
  ))
  fit
}

tables <- c(
  with(shown("lm"), list(plants = data.frame(weight, group))),
  with(shown("glm"), list(trial = data.frame(counts, outcome, treatment), clotting = clotting, anorexia = MASS::anorexia)),
  with(shown("predict.glm"), list(budworms = data.frame(ldose, numdead, sex))),
  list(doses = data.frame(ldose = seq(0, 5, 0.5), sex = "M"), swiss = swiss)
)
tables <- Map(add_table, names(tables), lapply(tables, as_text))

for (formula in c("weight ~ group", "weight ~ group - 1")) {
  fit <- lm(formula, tables$plants)
  add_case(formula, "/fit/ols", list(data = "plants", formula = formula, anova_type = 1), list(
    coefficients = coefficient_columns(fit), anova = list(sum_sq = anova(fit)[["Sum Sq"]], p_value = anova(fit)[["Pr(>F)"]])
  ))
}
fit_case("trial", "counts ~ outcome + treatment", "poisson", anova_type = 1, expected = function(fit) list(
  anova = list(sum_sq = c(anova(fit)$Deviance[-1], deviance(fit)))
))
fit_case("anorexia", "Postwt ~ Prewt + Treat + offset(Prewt)", "gaussian")
for (lot in c("lot1", "lot2")) fit_case("clotting", paste(lot, "~ log(u)"), "gamma")

formula <- "cbind(numdead, 20 - numdead) ~ sex * ldose"
predicted <- predict(fit_case("budworms", formula, "binomial"), tables$doses, type = "response", se.fit = TRUE)
add_case("doses", "/predict-interval", list(data = "budworms", new_data = "doses", formula = formula, family = "binomial"), list(
  predictions = list(fitted = predicted$fit, std_error = predicted$se.fit)
))

for (start in list(list("swiss", "Fertility ~ .", "gaussian"), list("trial", "counts ~ outcome + treatment", "poisson"))) {
  chosen <- step(eval(bquote(glm(.(as.formula(start[[2]])), .(start[[3]]), .(tables[[start[[1]]]])))), trace = 0)
  request <- list(data = start[[1]], formula = start[[2]], family = start[[3]], start = "full")
  add_case(paste("step", start[[1]]), "/select", request, list(
    selected = list(terms = I(labels(terms(chosen)))), steps = list(criterion_value = I(chosen$anova$AIC[-1]))
  ))
}

write_reference("help_pages.json")
