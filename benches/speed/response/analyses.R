# Times one peer for analyses.rs, in a folder that holds ratings.csv, and prints its CPU seconds and the number that is compared.
# Arguments: the work, and its package.
work <- commandArgs(trailingOnly = TRUE)[1]
invisible(loadNamespace(commandArgs(trailingOnly = TRUE)[2]))
persons <- read.csv("ratings.csv")
ratings <- persons[grep("^I", names(persons))]
binary <- 1 * (ratings >= 2)
fit <- function(data, model, ...) mirt::mirt(data, 1, model, verbose = FALSE, ...)
likelihood <- function(fit) mirt::extract.mirt(fit, "logLik")

# The function to time.
call <- switch(work,
  graded = , gpcm = function() likelihood(fit(ratings, work)),
  TAM = function() -TAM::tam.mml.2pl(ratings, irtmodel = "GPCM", verbose = FALSE)$deviance / 2,
  three_pl = function() {
    priors <- sprintf("F = 1-%1$d\nPRIOR = (1-%1$d, a1, norm, 1.5, 1.5), (1-%1$d, g, norm, -1.4, 0.5)", ncol(binary))
    likelihood(mirt::mirt(binary, mirt::mirt.model(priors), "3PL", verbose = FALSE))
  },
  m2 = {
    two_pl <- fit(binary, "2PL")
    function() mirt::M2(two_pl)$M2
  },
  dif = function() {
    shared <- c("free_means", "free_var", colnames(binary))
    alike <- mirt::multipleGroup(binary, 1, persons$group, invariance = shared, verbose = FALSE)
    mirt::DIF(alike, c("a1", "d"), scheme = "drop", verbose = FALSE)
    likelihood(alike)
  })
time <- system.time(number <- call())
cat(time[["user.self"]] + time[["sys.self"]], sprintf("%.6f", number), "\n")
