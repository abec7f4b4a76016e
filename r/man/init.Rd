\name{init}
\alias{init}
\title{Start a Study}
\description{Writes a pipeline for your data, or with none the demo study. Overwrites nothing.}
\usage{
init(folder, items = NULL, corpus = NULL, responses = NULL, scale = NULL, ...,
     quiet = FALSE)
}
\arguments{
  \item{folder}{The folder to write to.}
  \item{items}{The item bank, with the columns \code{id} and \code{text}: a file or a data frame.}
  \item{corpus}{Text from the items' field: files, folders, or a data frame with a row per document.}
  \item{responses}{People's answers, with a row per person: a file, a data frame or a matrix.}
  \item{scale}{The lowest and the highest rating, as in \code{c(0, 4)}. By default, as found in the responses.}
  \item{...}{Other flags of \command{itemflow init}, as for \code{\link{command}}: \code{missing = c(-9, 99)},
    \code{column = c(text = "Stem")}.}
  \item{quiet}{Whether to hide what itemflow says that it chose.}
}
\details{
  A data frame is saved in the folder's \file{data}, with its row names unless they only count the rows.
  The same call can be made again, as when a document is knitted twice.
}
\value{The pipeline file's path, invisibly.}
\examples{
\dontrun{
results <- run(init("mine", items = bank, responses = answers, scale = c(1, 6)))
}
}
