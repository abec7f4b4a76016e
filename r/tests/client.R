# The installed package, with the real program. ITEMFLOW_REPOSITORY names the checkout, which has the data.
library(itemflow)
repository <- Sys.getenv("ITEMFLOW_REPOSITORY")
if (!nzchar(repository)) {
  message("Skipped: set ITEMFLOW_REPOSITORY, and install the itemflow program.")
  quit()
}
Sys.unsetenv("ITEMFLOW_CACHE")
folder <- file.path(tempfile(), "Zo\u00eb's 50% study")
dir.create(folder, recursive = TRUE)
stopifnot(file.copy(list.files(file.path(repository, "tests/fixtures/clients"), full.names = TRUE), folder))
setwd(folder)

failure <- function(code) tryCatch(code, itemflow_error = identity)
says <- function(condition, pattern) inherits(condition, "condition") && grepl(pattern, conditionMessage(condition))

# A run shows progress, and returns findings and the report.
progress <- capture.output(results <- run("study.toml"), type = "message")
stopifnot(
  any(grepl("fit: ran 2 tasks", progress)), file.exists(results$report), "loadings" %in% results$tables$fit,
  nrow(results$findings) > 0, results$findings$kind %in% c("problem", "result", "caution"),
  any(grepl(results$findings$sentence[1], capture.output(results), fixed = TRUE)),
  identical(read_results("results/study"), results),
  length(capture.output(again <- run("study.toml", quiet = TRUE), type = "message")) == 0
)

# Tables have their types, and psych takes the loadings.
fits <- result_table(results, "fit")
map <- result_loadings(results, "fit", list(k = 2))
efa <- result_loadings(results, "efa")
stopifnot(
  identical(fits$k, c(2, 10)), is.logical(fits$converged),
  identical(sort(result_table(results, "cdm", "classes")$class), c("00", "01", "10", "11")),
  identical(result_table(results, "cdm", "items", list(origin = "\u00e9, 50%"))$item, c("1", "2", "3", "4")),
  grepl("attribute", subset(result_table(results, "cdm"), origin == "none")$unavailable),
  c("=1+1", "007", "NA", "Zo\u00eb <b>", "1.10", "1.1") %in% rownames(map),
  identical(as.vector(t(map)), read.csv("results/study/fit/k=2/loadings.csv")$loading),
  apply(abs(psych::factor.congruence(map, efa[rownames(map), ])), 1, max) > 0.9,
  setequal(rownames(psych::fa.sort(map)), rownames(map)),
  says(failure(result_loadings(results, "fit")), "2 tasks to choose from")
)

# `set` takes R's values.
changed <- run("study.toml", set = list(fit.each.k = 2:3, fit.max_iterations = 5, fit.rank = TRUE, fit.tolerance = 1e-7), only = "fit", jobs = 1)
fits <- result_table(changed, "fit")
stopifnot(identical(fits$k, c(2, 3)), fits$iterations == 20, !is.na(fits$bic_rank), is.null(changed$report))

# It works in a knitted document, which shows results and no progress.
page <- knitr::knit(text = c("```{r}", "knitted <- itemflow::run('study.toml', set = c(efa.k = 3))", "knitted",
                             "knitr::kable(itemflow::result_table(knitted, 'fit')[c('k', 'converged')])", "```"), quiet = TRUE)
stopifnot(grepl("## Report: ", page), grepl("| 10|", page, fixed = TRUE), !grepl("ran 1 task|Error|Warning", page))

# Warnings show even when quiet, and a failure has itemflow's message.
writeLines("mine", "results/study/efa/loadings.csv")
stopifnot(says(tryCatch(run("study.toml", quiet = TRUE), itemflow_warning = identity), "loadings.kept-1.csv"))
writeLines(c("item,A,B", "1,x,0"), "q.csv")
failed <- failure(run("study.toml"))
stopifnot(
  says(failed, "q.csv: line 2"), identical(result_loadings(failed$results, "efa"), efa),
  says(failure(run("study.toml", set = list(fit.tolerence = 0.1))), "`tolerence`.*`tolerance`"),
  says(failure(run("study.toml", set = list(fit.tolerance = NA))), "missing value"),
  says(failure(run("study.toml", job = 2)), "unexpected argument '--job'"),
  grepl("2 cached", command("plan", "study.toml", only = c("fit", "efa")))
)

# Data frames give what their files give.
data <- file.path(repository, "pipelines/demo/data", c("rating-items.csv", "ratings.csv"))
bank <- read.csv(data[1], stringsAsFactors = TRUE)
names(bank)[2] <- "Stem"
answers <- read.csv(data[2])
stopifnot(says(failure(init("frames", items = bank[-2], responses = answers)), "text"))
for (knitting in 1:2) frames <- init("frames", items = bank, responses = answers, scale = c(1, 5), column = c(text = "Stem"))
scores <- function(pipeline) result_table(run(pipeline, only = "responses"), "responses", "scores")
named <- `rownames<-`(as.matrix(answers[-1]), paste0("p", answers$person))
stopifnot(
  identical(scores(frames), scores(init("files", items = data[1], responses = data[2]))),
  setequal(scores(init("matrix", items = data[1], responses = named))$person, rownames(named)),
  identical(scores(init("some", items = data[1], responses = answers[101:400, -1]))$person, as.character(101:400)),
  says(failure(init("frames", items = bank[-1, ])), "already exists with other data")
)

# The program is this package's, and a missing one is explained.
stopifnot(identical(trimws(processx::run(binary(), "--version")$stdout), paste("itemflow", packageVersion("itemflow"))))
path <- Sys.getenv("PATH")
Sys.setenv(R_USER_DATA_DIR = tempfile(), ITEMFLOW_BINARY = "", PATH = "")
stopifnot(says(failure(install_binary("q.csv")), "not itemflow's wheel"), says(failure(run("study.toml")), "install_binary"))
Sys.setenv(PATH = path)
