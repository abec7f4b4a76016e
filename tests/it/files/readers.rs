//! The scripts that `init` ships to load results into R and Python.

use super::run;
use crate::support::{Ended, Project, repository};
use std::fs;
use std::process::Command;

/// Results whose ids, labels and class patterns all look like something else.
fn results() -> Project {
    let project = Project::new();
    project.says(&["init"]);
    let read = |file: &str| fs::read_to_string(repository("tests/fixtures").join(file)).unwrap();
    let rename = |text: String| {
        let renamed = [
            ("i01", "'=1+1"),
            ("i02", "007"),
            ("i03", "NA"),
            ("i04", "Zoë <b>"),
        ];
        renamed
            .iter()
            .fold(text, |text, (old, new)| text.replace(old, new))
    };
    project.write("y.csv", rename(read("factor-simulated/scores.csv")));
    project.write(
        "d.csv",
        rename(read("factor-simulated/anchor-zero-k4/design.csv")),
    );
    project.write(
        "r.csv",
        format!("1,2,3,4\n{}", "1,0,1,0\n0,0,1,1\n1,1,0,1\n".repeat(5)),
    );
    project.write("q.csv", "item,A,B\n1,1,0\n2,0,1\n3,1,1\n4,0,1\n");
    project.write("empty.csv", "item,A,B\n1,1,0\n2,1,0\n3,1,0\n4,1,0\n");
    run(
        &project,
        "[stage]\n\
         fit = { op = 'factor', scores = 'y.csv', design = 'd.csv', max_iterations = 20, each.k = [10, 4] }\n\
         efa = { op = 'efa', scores = 'y.csv', k = 2 }\n\
         cdm = { op = 'gdina', responses = 'r.csv', starts = 1, max_iterations = 2, \
                 each.origin = { 'é, 50%' = { q = 'q.csv' }, none = { q = 'empty.csv' } } }",
    );
    project
}

#[track_caller]
fn check(program: &str, flag: &str, script: &str) {
    let project = results();
    let rows = project.rows("out/fit/k=4/loadings.csv");
    let cell = rows.iter().rfind(|row| row["item"] == "=1+1").unwrap();
    let script = script
        .replace("FACTOR", &cell["factor"])
        .replace("LOADING", &cell["loading"]);
    project.write("check", script);
    let mut command = Command::new(program);
    Ended::of(
        command
            .args([flag, "check"])
            .current_dir(project.path(""))
            .env("LC_ALL", "C.UTF-8"),
    )
    .expect(0);
}

#[test]
#[ignore = "needs R with psych"]
fn r_loads_tables_and_loadings_that_psych_takes() {
    check(
        "Rscript",
        "--vanilla",
        r#"
source("read_results.R")
all <- read_results("out")
stopifnot(
  identical(all$fit$summary$k, c(4, 10)), is.logical(all$fit$summary$converged),
  identical(all$fit$loadings$item[!duplicated(all$fit$loadings$item)][1:4], c("=1+1", "007", "NA", "Zoë <b>")),
  identical(sort(all$cdm$classes$class), c("00", "01", "10", "11")),
  identical(sort(all$cdm$items$item), c("1", "2", "3", "4")), is.character(all$cdm$probabilities$group),
  setequal(all$cdm$summary$origin, c("é, 50%", "none")),
  grepl("attribute", all$cdm$summary$unavailable[all$cdm$summary$origin == "none"]),
  inherits(try(read_loadings("out", "fit"), silent = TRUE), "try-error")
)
map <- read_loadings("out", "fit", list(k = 4))
efa <- read_loadings("out", "efa")
stopifnot(
  ncol(map) == 4, abs(map["=1+1", "FACTOR"] - (LOADING)) < 1e-14, setequal(rownames(efa), rownames(map)),
  all(diag(psych::factor.congruence(map, map)) == 1),
  identical(dim(psych::factor.congruence(map, efa)), c(4L, 2L)),
  setequal(rownames(psych::fa.sort(map)), rownames(map)),
  identical(dim(psych::factor2cluster(map, cut = 0)), dim(map))
)
"#,
    );
}

#[test]
#[ignore = "needs Debian's python3-pandas"]
fn python_loads_tables_and_loadings() {
    check(
        "/usr/bin/python3",
        "-B",
        r#"
from read_results import read_results, read_loadings
all = read_results("out")
assert list(all["fit"]["summary"].k) == [4, 10] and all["fit"]["summary"].converged.dtype == "boolean"
assert list(all["fit"]["loadings"]["item"].unique()[:4]) == ["=1+1", "007", "NA", "Zoë <b>"]
assert sorted(all["cdm"]["classes"]["class"].dropna()) == ["00", "01", "10", "11"]
assert sorted(all["cdm"]["items"]["item"].dropna()) == ["1", "2", "3", "4"]
summary = all["cdm"]["summary"].set_index("origin")
assert "attribute" in summary.unavailable["none"] and summary.persons["é, 50%"] == 3
map, efa = read_loadings("out", "fit", {"k": 4}), read_loadings("out", "efa")
assert map.shape[1] == 4 and map.loc["=1+1", "FACTOR"] == LOADING
assert efa.shape == (len(map), 2) and set(efa.index) == set(map.index)
"#,
    );
}
