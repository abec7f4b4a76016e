# Prints this R's version, its own files, its start-up files and its libraries.
local({
  say <- function(kind, values) {
    writeLines(paste("\nitemflow", kind, values, sep = "\t"))
  }
  set_or <- function(variable, default) {
    value <- Sys.getenv(variable)
    path.expand(if (nzchar(value)) value else default)
  }
  etc <- function(file) file.path(R.home("etc"), file)
  say("version", R.version.string)
  say("file", file.path(R.home(), c("bin/exec/R", "lib/libR.so")))
  say("file", c(extSoftVersion()["BLAS"], La_library(), etc("Renviron")))
  say("file", set_or("R_ENVIRON", etc("Renviron.site")))
  say("file", set_or("R_ENVIRON_USER", "~/.Renviron"))
  say("profile", set_or("R_PROFILE", etc("Rprofile.site")))
  say("profile", set_or("R_PROFILE_USER", "~/.Rprofile"))
  say("library", .libPaths())
})
