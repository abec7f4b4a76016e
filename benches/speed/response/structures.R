# Times one peer for structures.rs, in a folder that holds the case, and prints its CPU seconds and its log-likelihood.
# Arguments: the work, and its package.
work <- commandArgs(trailingOnly = TRUE)[1]
suppressMessages(library(commandArgs(trailingOnly = TRUE)[2], character.only = TRUE))
q <- read.csv("q.csv", row.names = 1)
answers <- read.csv("responses.csv")[rownames(q)]
cdm <- function(...) GDINA::GDINA(answers, q, verbose = 0, ...)
correlated <- function() mirt::mirt.model(as.matrix(q), COV = diag(ncol(q)) == 0)

time <- system.time(fit <- switch(work,
  LLM = , RRUM = cdm(model = work),
  select = cdm(model = GDINA::modelcomp(cdm())$selected.model$models),
  chain = cdm(att.str = list(c(3, 2), c(2, 1))),
  correlated = mirt::mirt(answers, correlated(), verbose = FALSE),
  bifactor = mirt::bfactor(answers, max.col(q[-1]), verbose = FALSE)))
cat(time[["user.self"]] + time[["sys.self"]], sprintf("%.6f", logLik(fit)), "\n")
