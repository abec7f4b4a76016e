\name{run}
\alias{run}
\title{Run a Pipeline}
\description{Computes what the cache lacks of a pipeline, and returns its results.}
\usage{run(pipeline, set = NULL, only = NULL, ..., quiet = knitting())}
\arguments{
  \item{pipeline}{The pipeline's TOML file.}
  \item{set}{A named list of vars and parameters to change for this run, as in \code{list(vocab.min_df = 5)}.
    A vector of one is a single value; write \code{list(3)} for a list of one.}
  \item{only}{The stages wanted. By default, all.}
  \item{...}{Other flags of \command{itemflow run}, as for \code{\link{command}}: \code{open = TRUE}, \code{jobs = 2}.}
  \item{quiet}{Whether to hide the progress. By default it is hidden only in a knitted document.}
}
\value{
  Results, as from \code{\link{read_results}}.

  A failure is an error of class \code{itemflow_error}, with itemflow's own message. If some tasks failed, its
  element \code{results} has those that did not.
}
\examples{
\dontrun{
results <- run(init("demo"))
result_table(results, "model_comparison")
}
}
