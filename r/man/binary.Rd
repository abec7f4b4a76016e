\name{binary}
\alias{binary}
\alias{install_binary}
\title{Find or Install the itemflow Program}
\description{
  \code{binary} gives the program that this package calls: the one that the environment variable
  \env{ITEMFLOW_BINARY} names, else the one that \code{install_binary} installed, else \command{itemflow} on the path.

  \code{install_binary} copies the program into \code{tools::R_user_dir("itemflow")}. It needs neither Python nor Rust.
}
\usage{
binary()
install_binary(from)
}
\arguments{
  \item{from}{itemflow's wheel or zip archive for this system: a file, or an \code{https} address.}
}
\value{The program's path.}
\examples{
\dontrun{
install_binary("itemflow-windows-x86_64.zip")
}
}
