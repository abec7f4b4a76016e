# Times one vbpm fit for benches/factor.rs, and prints its CPU seconds, its iterations and vbpm's version.
# Arguments: scores.csv, design.csv, the structure, and the spike path's variances.
arguments <- commandArgs(trailingOnly = TRUE)
read_matrix <- function(path) as.matrix(read.csv(path, check.names = FALSE)[, -1, drop = FALSE])
scores <- read_matrix(arguments[1])
design <- read_matrix(arguments[2])
fit_model <- function(max_it) {
  vbpm::vbfa(scores, design, orthogonal = arguments[3] != "oblique", bifactor = arguments[3] == "bifactor",
             v0 = as.numeric(arguments[-(1:3)]), max_it = max_it, tolVal = 1e-4)
}
# Loading and compiling the package's code is not part of a fit.
invisible(suppressWarnings(fit_model(2)))
time <- system.time(fit <- fit_model(10000))
cat(time[["user.self"]] + time[["sys.self"]], fit$iter, format(packageVersion("vbpm")), "\n")
