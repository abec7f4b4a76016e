# A run's findings and tables.

read_results <- function(run, cache = NULL) {
  found <- jsonlite::parse_json(checked(call_program("results", run, list(cache = cache, json = TRUE))))
  field <- function(name) texts(lapply(found$findings, `[[`, name))
  found$findings <- data.frame(stage = field("stage"), kind = field("kind"), sentence = field("sentence"), evidence = field("evidence"))
  found$tables <- lapply(found$tables, texts)
  structure(found, class = "itemflow_results")
}

print.itemflow_results <- function(x, ...) {
  writeLines(x$text)
  invisible(x)
}

result_table <- function(results, stage, table = NULL, where = list()) {
  read_table(results, c(stage, table), where, wide = FALSE)
}

result_loadings <- function(results, stage, where = list()) {
  table <- read_table(results, c(stage, "loadings"), where, wide = TRUE)
  loadings <- matrix(as.numeric(unlist(table[-1])), nrow(table), dimnames = list(table[[1]], names(table)[-1]))
  structure(loadings, class = "loadings")
}

read_table <- function(results, names, where, wide) {
  if (!inherits(results, "itemflow_results")) fail("`results` must be what run() or read_results() returned")
  options <- list(pipeline = results$pipeline, cache = results$cache, where = where, wide = wide, json = TRUE)
  columns <- jsonlite::parse_json(checked(call_program("table", c(results$run, names), options)))
  typed <- function(column) switch(column$type, text = identity, flag = as.logical, as.numeric)(texts(column$cells))
  list2DF(structure(lapply(columns, typed), names = texts(lapply(columns, `[[`, "name"))))
}

# JSON's strings and nulls, as a vector.
texts <- function(cells) {
  cells[lengths(cells) == 0] <- NA_character_
  as.character(unlist(cells))
}
