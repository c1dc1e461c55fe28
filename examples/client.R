# Fits models to a data frame. Needs httr and jsonlite: Rscript examples/client.R [URL]
url <- c(commandArgs(TRUE), "http://localhost:8000")[1]

steadfit <- function(path, ...) {
  # By default jsonlite rounds to four decimals, and writes NA as text.
  body <- jsonlite::toJSON(list(...), auto_unbox = TRUE, digits = I(17), na = "null", dataframe = "columns")
  reply <- httr::POST(paste0(url, path), body = body, httr::content_type_json())
  result <- jsonlite::fromJSON(httr::content(reply, "text", encoding = "UTF-8"))
  if (httr::http_error(reply)) stop(result$detail)
  result
}

fit <- steadfit("/fit/ols", data = airquality, formula = "Ozone ~ Wind + Temp", covariance = "HC3")
print(fit$coefficients)

# I() keeps a list of one item a list.
by_month <- steadfit("/fit/many", data = airquality, formula = "Ozone ~ Wind", by = I("Month"))
print(as.data.frame(by_month$fits))
