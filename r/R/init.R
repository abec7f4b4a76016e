# Starts a study, from files or data frames.

init <- function(folder, items = NULL, corpus = NULL, responses = NULL, scale = NULL, ..., quiet = FALSE) {
  data <- list(items = items, corpus = corpus, responses = responses)
  written <- character()
  # After a refusal they would be in the way of the next try, with mended data.
  on.exit(unlink(written, expand = FALSE))
  for (name in names(Filter(function(it) is.data.frame(it) || is.matrix(it), data))) {
    file <- path.expand(file.path(folder, "data", paste0(name, ".csv")))
    content <- csv_bytes(as.data.frame(data[[name]]))
    if (!file.exists(file)) {
      dir.create(dirname(file), recursive = TRUE, showWarnings = FALSE)
      writeBin(content, file)
      written <- c(written, file)
    } else if (!identical(readBin(file, "raw", file.size(file)), content)) {
      fail(paste(file, "already exists with other data, so nothing was written; name a new folder"))
    }
    data[[name]] <- file
  }
  options <- c(lapply(data, unname), list(scale = if (!is.null(scale)) paste(scale, collapse = ","), ...))
  said <- checked(call_program("init", folder, options, quiet))
  written <- character()
  if (!quiet) message(said, appendLF = FALSE)
  invisible(file.path(folder, "study.toml"))
}

# In UTF-8 whatever the locale, which write.csv() cannot promise. Row names other than 1, 2, 3, ... are kept, so that results can be joined back.
csv_bytes <- function(frame) {
  field <- function(cells) {
    # Labelled columns, as haven reads them, are numbers underneath.
    if (inherits(cells, "haven_labelled")) cells <- replace(as.vector(unclass(cells)), is.na(cells), NA)
    text <- if (is.numeric(cells)) sprintf("%.15g", cells) else paste0('"', gsub('"', '""', enc2utf8(as.character(cells)), fixed = TRUE), '"')
    replace(text, is.na(cells), "")
  }
  columns <- as.list(frame)
  if (!identical(attr(frame, "row.names"), seq_len(nrow(frame)))) columns <- c(structure(list(rownames(frame)), names = ""), columns)
  lines <- c(paste(field(names(columns)), collapse = ","), do.call(paste, c(unname(lapply(columns, field)), sep = ",")))
  charToRaw(paste0(lines, "\n", collapse = ""))
}
