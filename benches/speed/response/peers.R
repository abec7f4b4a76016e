# Times one peer for peers.rs, in a folder that holds q.csv, responses.csv and weighted.csv, and prints
# its CPU seconds and its log-likelihood. Only the call is timed, with no standard errors and no files.
# Arguments: the work, and its package.
work <- commandArgs(trailingOnly = TRUE)[1]
q <- as.matrix(read.csv("q.csv", row.names = 1))
answers <- as.matrix(read.csv("responses.csv"))[, rownames(q)]
weights <- read.csv("weighted.csv")$weight

cdm <- function(data = answers, ...) GDINA::GDINA(data, q, verbose = 0, ...)
of_cdm <- function(...) GDINA::extract(cdm(...), "logLik")
two_pl <- function(...) mirt::mirt(answers, 1, "2PL", verbose = FALSE, ...)
hull <- function(data) {
  # Its closing fit statistics are no part of the search, and cannot handle booklets.
  assignInNamespace("modelfit", function(...) list(), "GDINA")
  assignInNamespace("itemfit", function(...) list(), "GDINA")
  cdmTools::valQ(cdm(data), verbose = FALSE)$sugQ.fit[["logLik"]]
}
repeated <- answers[rep(seq_along(weights), weights), ]

# The function to time.
call <- switch(work,
  saturated = function() of_cdm(),
  higher_order = function() of_cdm(att.dist = "higher.order", higher.order = list(model = "2PL")),
  DINA = , DINO = , ACDM = function() of_cdm(model = work),
  monotone = function() of_cdm(mono.constraint = TRUE),
  weighted = function() of_cdm(repeated) / mean(weights),
  hull = function() hull(answers),
  weighted_hull = function() hull(repeated) / mean(weights),
  mirt = function() mirt::extract.mirt(two_pl(), "logLik"),
  weighted_mirt = function() mirt::extract.mirt(two_pl(survey.weights = weights / mean(weights)), "logLik"),
  TAM = function() -TAM::tam.mml.2pl(answers, verbose = FALSE)$deviance / 2,
  mastery = {
    fit <- cdm()
    function() {
      held <- cdm(catprob.parm = GDINA::extract(fit, "catprob.parm"), att.prior = c(GDINA::extract(fit, "att.prior")),
                  att.dist = "fixed", control = list(maxitr = 0))
      GDINA::personparm(held, "mp")
      GDINA::extract(held, "logLik")
    }
  },
  theta = {
    fit <- two_pl()
    function() {
      mirt::fscores(fit, response.pattern = answers)
      mirt::extract.mirt(fit, "logLik")
    }
  })
invisible(loadNamespace(commandArgs(trailingOnly = TRUE)[2]))
set.seed(1)
time <- system.time(log_likelihood <- call())
cat(time[["user.self"]] + time[["sys.self"]], sprintf("%.6f", log_likelihood), "\n")
