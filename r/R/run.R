# Runs a pipeline.

run <- function(pipeline, set = NULL, only = NULL, ..., quiet = knitting()) {
  if (length(pipeline) != 1) fail("run() takes one pipeline file")
  ended <- call_program("run", pipeline, list(set = set, only = only, ..., json = TRUE), quiet)
  counts <- jsonlite::parse_json(if (nzchar(ended$output)) ended$output else checked(ended))
  results <- read_results(counts$run, cache = counts$cache)
  if (!is.null(ended$error)) fail(ended$error, results = results)
  # The progress has ended with what printing would show.
  if (quiet) results else invisible(results)
}
