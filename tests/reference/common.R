# Helpers for the scripts that record R's answers. Run a script from the repository's root:
#   Rscript tests/reference/linear.R

# Steadfit sorts levels by code point.
invisible(Sys.setlocale("LC_COLLATE", "C"))

recorded <- new.env()
recorded$tables <- list()
recorded$cases <- list()

# Stores a data frame once. A request refers to it by giving `name` as the value of a table field.
add_table <- function(name, frame) {
  recorded$tables[[name]] <- lapply(frame, I)
  invisible(frame)
}

# `expected` is any part of the reply. Wrap a vector in I() if it may have a single element.
add_case <- function(name, path, request, expected) {
  stopifnot(is.null(recorded$cases[[name]]))
  recorded$cases[[name]] <- list(path = path, request = request, expected = expected)
}

# One table or case to a line, so that a diff shows which changed. NA, NaN and Inf become null.
# Round generated data to a few decimals, so that R and the tests read the same numbers.
write_reference <- function(file, digits = 13) {
  lines <- function(items) {
    json <- vapply(items, jsonlite::toJSON, "", auto_unbox = TRUE, digits = I(digits), na = "null", null = "null")
    paste0('"', gsub('"', '\\\\"', names(items)), '": ', json, collapse = ",\n")
  }
  writeLines(c(
    sprintf('{"written_by": "%s",', R.version.string),
    '"tables": {', lines(recorded$tables), "},",
    '"cases": {', lines(recorded$cases), "}}"
  ), file.path("tests", "reference", file))
}

# Steadfit's names for the columns of a model: `gb` is `g[T.b]`, or `g[b]` where g is coded in full.
column_names <- function(model) {
  frame <- model.frame(model)
  coding <- attr(terms(model), "factors")
  labels <- attr(terms(model), "term.labels")
  widths <- tabulate(attr(model.matrix(model), "assign"), length(labels))
  is_factor <- function(variable) is.character(frame[[variable]]) || is.factor(frame[[variable]])
  intercept <- attr(terms(model), "intercept") == 1
  if (!intercept && length(labels)) {
    # model.matrix codes the first factor in full here, and `terms` does not show it.
    first <- which(coding > 0 & vapply(rownames(coding), is_factor, TRUE))[1]
    if (!is.na(first)) coding[first] <- 2
  }
  parts <- function(variable, term) {
    values <- frame[[variable]]
    if (is.matrix(values)) return(sprintf("%s[%d]", variable, seq_len(ncol(values))))
    if (!is_factor(variable)) return(variable)
    levels <- levels(factor(values))
    if (coding[variable, term] == 2) sprintf("%s[%s]", variable, levels) else sprintf("%s[T.%s]", variable, levels[-1])
  }
  by_term <- lapply(labels, function(term) {
    grid <- expand.grid(lapply(rownames(coding)[coding[, term] > 0], parts, term), stringsAsFactors = FALSE)
    do.call(paste, c(grid, sep = ":"))
  })
  stopifnot(lengths(by_term) == widths)
  c(if (intercept) "Intercept", unlist(by_term))
}

# The `coefficients` of an lm or a glm, by column, with NA in the rows of aliased columns.
coefficient_columns <- function(model) {
  table <- matrix(NA_real_, length(coef(model)), 4)
  table[!is.na(coef(model)), ] <- coef(summary(model))
  list(
    term = I(column_names(model)), estimate = I(table[, 1]), std_error = I(table[, 2]),
    statistic = I(table[, 3]), p_value = I(table[, 4])
  )
}
