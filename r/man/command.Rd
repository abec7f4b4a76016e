\name{command}
\alias{command}
\title{Run Any of itemflow's Commands}
\description{Runs a command such as \command{plan}, \command{why} or \command{diff}, and shows what it prints.}
\usage{command(..., quiet = knitting())}
\arguments{
  \item{...}{The command and its arguments, then its flags by name, with \code{_} for \code{-}. \code{TRUE} gives the
    bare flag, and a vector repeats it.}
  \item{quiet}{Whether to hide the progress. By default it is hidden only in a knitted document.}
}
\value{What the command printed, invisibly. A failure is an error of class \code{itemflow_error}.}
\examples{
\dontrun{
command("plan", "demo/study.toml", set = list(vocab.min_df = 5))
}
}
