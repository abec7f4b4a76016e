# Times one call of vbpm or psych for race.rs. Prints its CPU seconds, and a number by which to compare its result.
# Arguments: the job, a CSV file with a column of labels first, and then the job's own.
arguments <- commandArgs(trailingOnly = TRUE)
read_matrix <- function(path) as.matrix(read.csv(path, check.names = FALSE)[, -1, drop = FALSE])
data <- read_matrix(arguments[2])
options(mc.cores = 1)
set.seed(1)

# Each job is first run briefly, since loading and compiling a package's code is no part of it.
job <- switch(arguments[1],
  factor = {
    design <- read_matrix(arguments[3])
    function(brief) vbpm::vbfa(data, design, max_it = if (brief) 1 else 10000, tolVal = 1e-4)$iter
  },
  pseudo_factor = function(brief) {
    vectors <- if (brief) data[1:20, ] else data
    fit <- psych::fa(cov2cor(tcrossprod(vectors)), if (brief) 2 else as.integer(arguments[3]))
    sum(fit$loadings^2)
  },
  parallel_analysis = function(brief) {
    ratings <- if (brief) data[, 1:10] else data
    capture.output(found <- psych::fa.parallel(ratings, n.iter = if (brief) 2 else as.integer(arguments[3]), plot = FALSE))
    found$nfact
  }
)
invisible(suppressWarnings(job(TRUE)))
time <- system.time(result <- job(FALSE))
cat(time[["user.self"]] + time[["sys.self"]], format(result, digits = 12), "\n")
