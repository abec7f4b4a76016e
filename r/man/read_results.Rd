\name{read_results}
\alias{read_results}
\alias{result_table}
\alias{result_loadings}
\alias{print.itemflow_results}
\title{A Run's Findings, Tables and Loadings}
\description{
  \code{read_results} finds an earlier run, and computes nothing. Its tables are read from the cache, so a later run
  does not change them.

  \code{result_table} gives one table of all a stage's tasks, with their axes as the first columns. A task with no
  result is one row, with its reason in the column \code{unavailable}. Ids and class patterns stay text.

  \code{result_loadings} gives one fit's loadings, with a row per item and a column per factor.
}
\usage{
read_results(run, cache = NULL)
result_table(results, stage, table = NULL, where = list())
result_loadings(results, stage, where = list())
\method{print}{itemflow_results}(x, ...)
}
\arguments{
  \item{run}{A pipeline file, a results folder or a run's id.}
  \item{cache}{The cache's folder, if it is not the one near the pipeline.}
  \item{results, x}{What \code{\link{run}} or \code{read_results} returned.}
  \item{stage}{A stage's name.}
  \item{table}{One of the names in \code{results$tables[[stage]]}. By default, the stage's main table.}
  \item{where}{Keeps the tasks with these labels, as in \code{list(k = 4)}.}
  \item{...}{Not used.}
}
\value{
  \code{read_results} returns a list of class \code{itemflow_results}, with
  \item{findings}{a data frame of what was found: \code{stage}, \code{kind} (problem, result or caution),
    \code{sentence}, and \code{evidence}, the stage's file that shows it;}
  \item{tables}{the names of each stage's tables;}
  \item{report}{the report's path, or \code{NULL};}
  \item{folder}{where the tables were published as CSV files;}
  \item{run, pipeline, cache}{the run's id, the pipeline's name and the cache's folder.}

  \code{result_table} returns a data frame, and \code{result_loadings} a matrix of class \code{loadings}.
}
\examples{
\dontrun{
results <- read_results("demo/study.toml")
result_table(results, "irt", "items")
psych::fa.sort(result_loadings(results, "adopted"))
}
}
