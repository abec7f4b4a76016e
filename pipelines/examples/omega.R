# The general factor's share of the common variance, and omega hierarchical, from bifactor loadings.
loadings <- as.matrix(read.csv("loadings.csv", row.names = 1, check.names = FALSE))
uniqueness <- 1 - rowSums(loadings^2)
sum_score_variance <- sum(colSums(loadings)^2) + sum(uniqueness)
result <- data.frame(
  explained_common_variance = sum(loadings[, "G"]^2) / sum(loadings^2),
  omega_hierarchical = sum(loadings[, "G"])^2 / sum_score_variance
)
write.csv(result, "omega.csv", row.names = FALSE)
