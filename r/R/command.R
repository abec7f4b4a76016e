# Calls the program, and passes on what it says.

command <- function(..., quiet = knitting()) {
  given <- list(...)
  is_option <- nzchar(if (is.null(names(given))) character(length(given)) else names(given))
  words <- unlist(given[!is_option])
  printed <- checked(call_program(words[1], words[-1], given[is_option], quiet))
  cat(printed)
  invisible(printed)
}

# What the program printed as `output`, and its message as `error` if it failed.
call_program <- function(name, arguments, options, quiet = TRUE) {
  program <- binary()
  if (!file.exists(program)) fail(paste0("cannot start ", program, ": there is no such file"))
  if (length(options) > 0 && !all(nzchar(names(options)))) fail("each option needs its name, as in jobs = 2")
  line <- c(name, "--json-messages", unlist(Map(flags, names(options), options), use.names = FALSE), "--", path.expand(as.character(arguments)))
  output <- tempfile()
  on.exit(unlink(output))
  said <- new.env()
  hear <- function(line, process) {
    # A line that is not JSON is about a wrong flag, or from the system.
    heard <- if (startsWith(line, "{") && jsonlite::validate(line)) jsonlite::parse_json(line) else list(kind = "error", text = line)
    if (heard$kind != "progress") {
      said[[heard$kind]] <- c(said[[heard$kind]], heard$text)
    } else if (!quiet) {
      message(heard$text)
    }
  }
  status <- processx::run(program, line, error_on_status = FALSE, stdout = output, stderr_line_callback = hear, encoding = "UTF-8")$status
  for (text in said$warning) warning(warningCondition(text, class = "itemflow_warning"))
  printed <- rawToChar(readBin(output, "raw", file.size(output)))
  Encoding(printed) <- "UTF-8"
  reasons <- c(trimws(paste(said$error, collapse = "\n")), printed, paste("itemflow ended with status", status))
  list(output = printed, error = if (!identical(status, 0L)) reasons[nzchar(reasons)][1])
}

checked <- function(ended) {
  if (!is.null(ended$error)) fail(ended$error)
  ended$output
}

fail <- function(text, ...) stop(errorCondition(text, ..., class = "itemflow_error"))

knitting <- function() isTRUE(getOption("knitr.in.progress"))

flags <- function(option, value) {
  flag <- paste0("--", chartr("_", "-", option))
  if (length(value) == 0 || identical(value, FALSE)) return(NULL)
  if (identical(value, TRUE)) return(flag)
  if (option == "set" && !is.null(names(value))) {
    return(paste0("--set-json=", jsonlite::toJSON(as.list(value), auto_unbox = TRUE, digits = NA, null = "null", na = "null")))
  }
  texts <- vapply(value, format, "", scientific = FALSE, digits = 15, decimal.mark = ".")
  paste0(flag, "=", if (is.null(names(value))) path.expand(texts) else paste0(names(value), "=", texts))
}
