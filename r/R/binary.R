# Finds or installs the itemflow program.

binary <- function() {
  chosen <- Sys.getenv("ITEMFLOW_BINARY")
  if (nzchar(chosen)) return(path.expand(chosen))
  if (file.exists(installed_binary())) return(installed_binary())
  found <- unname(Sys.which("itemflow"))
  if (!nzchar(found)) {
    fail("the itemflow program was not found; give its wheel or archive to itemflow::install_binary(), or set ITEMFLOW_BINARY to its path")
  }
  found
}

install_binary <- function(from) {
  work <- tempfile()
  dir.create(work)
  on.exit(unlink(work, recursive = TRUE))
  archive <- path.expand(from)
  if (startsWith(from, "https://")) {
    archive <- file.path(work, "download.zip")
    utils::download.file(from, archive, mode = "wb")
  }
  if (!file.exists(archive)) fail(paste("there is no file", from))
  target <- installed_binary()
  members <- tryCatch(utils::unzip(archive, list = TRUE)$Name, error = function(error) character())
  member <- members[basename(members) == basename(target) & !endsWith(members, "/")]
  if (length(member) != 1) fail(paste(from, "is not itemflow's wheel or zip archive for this system"))
  program <- utils::unzip(archive, member, junkpaths = TRUE, exdir = work)
  dir.create(dirname(target), recursive = TRUE, showWarnings = FALSE)

  # Tried beside its place first, so that one for another system does not replace one that works.
  trial <- file.path(dirname(target), paste0("new-", basename(target)))
  on.exit(unlink(trial), add = TRUE)
  file.copy(program, trial, overwrite = TRUE)
  Sys.chmod(trial, "755")
  version <- tryCatch(processx::run(trial, "--version")$stdout, error = function(error) {
    fail(paste("the program in", from, "does not run on this system"))
  })
  if (!file.rename(trial, target)) fail(paste("cannot replace", target, "while it is running"))
  message("Installed ", trimws(version), " as ", target)
  invisible(target)
}

installed_binary <- function() {
  file.path(tools::R_user_dir("itemflow"), if (.Platform$OS.type == "windows") "itemflow.exe" else "itemflow")
}
