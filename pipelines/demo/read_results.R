# Loads itemflow's results into R. It needs no package.
#
#   source("read_results.R")
#   results <- read_results("results/study")             # results$sweep$summary, results$irt$items, ...
#   fits <- read_table("results/study", "sweep", "summary")
#   map <- read_loadings("results/study", "adopted")     # for psych::fa.sort, factor.congruence, ...
#   one <- read_loadings("results/study", "step2", list(depth = 4, rule = "overlap", structure = "oblique"))

# Every table of every stage, or of those named, as results$STAGE$TABLE.
read_results <- function(folder, stages = list.dirs(folder, full.names = FALSE, recursive = FALSE)) {
  if (!dir.exists(folder)) stop("there is no folder ", folder)
  results <- lapply(stats::setNames(nm = stages), function(stage) {
    files <- list.files(.task_folders(folder, stage), "\\.csv$")
    tables <- unique(sub("\\.csv$", "", files[!grepl("\\.kept-[0-9]+\\.csv$", files)]))
    lapply(stats::setNames(nm = tables), function(table) read_table(folder, stage, table))
  })
  Filter(length, results)
}

# One table of all a stage's tasks, with their axes as the first columns.
# An unavailable task is one row, with its reason in the column `unavailable`.
read_table <- function(folder, stage, table = "summary") {
  tasks <- .task_folders(folder, stage)
  files <- file.path(tasks, paste0(table, ".csv"))
  if (!any(file.exists(files))) stop("the stage ", stage, " has no table ", table, .reason(tasks))
  parts <- Map(function(task, file) {
    if (file.exists(file)) return(.read_text(file))
    if (nzchar(.reason(task))) data.frame(unavailable = .reason(task, ""))
  }, tasks, files)
  labels <- lapply(tasks, .labels)[lengths(parts) > 0]
  parts <- unname(parts[lengths(parts) > 0])
  # A column that is named like an axis and differs from it is kept as NAME_value.
  differs <- function(part, axes) Filter(function(axis) !all(part[[axis]] %in% axes[[axis]]), names(axes))
  clashes <- unique(unlist(Map(differs, parts, labels)))
  parts <- Map(function(part, axes) {
    names(part) <- ifelse(names(part) %in% clashes, paste0(names(part), "_value"), names(part))
    for (axis in names(axes)) part[[axis]] <- rep(axes[[axis]], nrow(part))
    part
  }, parts, labels)
  axes <- sort(unique(unlist(lapply(labels, names))))
  columns <- lapply(stats::setNames(nm = unique(c(axes, unlist(lapply(parts, names))))), function(name) {
    cells <- lapply(parts, function(part) if (name %in% names(part)) part[[name]] else rep(NA_character_, nrow(part)))
    .typed(unlist(cells), name)
  })
  stacked <- list2DF(columns)
  if (length(axes) > 0) stacked <- stacked[do.call(order, unname(columns[axes])), , drop = FALSE]
  rownames(stacked) <- NULL
  stacked
}

# One fit's loadings, items by factors, of class "loadings". `where` picks the task by its labels.
read_loadings <- function(folder, stage, where = list()) {
  is_wanted <- function(task) identical(unname(.labels(task)[names(where)]), unname(lapply(where, as.character)))
  tasks <- Filter(is_wanted, .task_folders(folder, stage))
  if (length(tasks) != 1) stop(length(tasks), " tasks of ", stage, " match; give a label for each axis in `where`")
  file <- file.path(tasks, "loadings.csv")
  if (!file.exists(file)) stop("the stage ", stage, " has no loadings", .reason(tasks))
  table <- .read_text(file)
  items <- unique(table$item)
  if (identical(names(table)[2:3], c("factor", "loading"))) {
    loadings <- matrix(NA_real_, length(items), length(unique(table$factor)), dimnames = list(items, unique(table$factor)))
    loadings[cbind(table$item, table$factor)] <- as.numeric(table$loading)
  } else {
    loadings <- matrix(as.numeric(unlist(table[-1])), length(items), dimnames = list(items, names(table)[-1]))
  }
  structure(loadings, class = "loadings")
}

.task_folders <- function(folder, stage) {
  root <- file.path(folder, stage)
  if (!dir.exists(root)) stop("there is no folder ", root)
  tasks <- grep("=", list.dirs(root, full.names = FALSE, recursive = FALSE), value = TRUE)
  own <- setdiff(list.files(root), tasks)
  c(if (length(own) > 0) root, file.path(root, tasks))
}

.labels <- function(task) {
  pairs <- strsplit(grep("=", strsplit(basename(task), ",")[[1]], value = TRUE), "=")
  labels <- lapply(pairs, function(pair) `Encoding<-`(utils::URLdecode(c(pair, "")[2]), "UTF-8"))
  stats::setNames(labels, vapply(pairs, `[`, "", 1))
}

.reason <- function(tasks, lead = "; it is unavailable: ") {
  files <- Filter(file.exists, file.path(tasks, "unavailable.txt"))
  if (length(files) == 0) return("")
  paste0(lead, trimws(paste(readLines(files[1], encoding = "UTF-8", warn = FALSE), collapse = " ")))
}

.read_text <- function(file) {
  table <- utils::read.csv(file, colClasses = "character", na.strings = "", check.names = FALSE, encoding = "UTF-8")
  stats::setNames(list2DF(lapply(table, .unguarded)), .unguarded(names(table)))
}

# itemflow puts an apostrophe before text that a spreadsheet would run as a formula.
.unguarded <- function(text) {
  guarded <- which(startsWith(text, "'"))
  guarded <- guarded[grepl("^'+[-=+@\t\r]", text[guarded]) & !.is_number(sub("^'+", "", text[guarded]))]
  replace(text, guarded, substring(text[guarded], 2))
}

.is_number <- function(text) grepl("^[-+]?(([0-9]+\\.?[0-9]*|\\.[0-9]+)([eE][-+]?[0-9]+)?|Inf)$", text)

# Ids, words and patterns such as 0110 stay text, even if they look like numbers.
.typed <- function(cells, name) {
  given <- unique(cells[!is.na(cells)])
  labels <- "^(id|item|item_[0-9]+|other|nearest|person|word|text|key|code|class|map_class|group|factor|attribute|category|trait|stem|leading_stem)$"
  if (grepl(labels, name) || any(grepl("^0[0-9]", given))) return(cells)
  if (all(.is_number(given))) return(as.numeric(cells))
  if (all(given %in% c("TRUE", "FALSE"))) as.logical(cells) else cells
}
