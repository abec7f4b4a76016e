//! The `table` op.

use super::{column, pipeline};
use crate::support::assert_says;

#[test]
fn tables_stack_on_the_union_of_their_columns_and_summarise_by_group() {
    let project = pipeline(
        "[stage.stacked]\nop = 'table'\nfrom = { t = 't.csv', u = 'u.csv' }\n\
         [stage.summary]\nop = 'table'\nfrom = '@stacked'\nby = ['source']\ncolumns = ['y', 'ok']",
    );
    project.write("u.csv", "y,ok\n1,TRUE\n2,FALSE\n6,TRUE\n,TRUE\n");
    project.run(&["p.toml"]);
    assert!(
        project
            .read("results/p/stacked/table.csv")
            .starts_with("source,x,y,ok,unavailable\nt,1,10,,\n")
    );
    let summary = |name| column(&project, "results/p/summary/table.csv", name);
    assert_eq!(summary("count"), ["2", "4"]);
    assert_eq!(summary("y_mean"), ["15", "3"]);
    assert_eq!(summary("ok_mean"), ["", "0.75"]);
    assert!((summary("y_sd")[1].parse::<f64>().unwrap() - 7_f64.sqrt()).abs() < 1e-12);
}

#[test]
fn a_column_that_no_table_has_is_named() {
    let project = pipeline("[stage.s]\nop = 'table'\nfrom = 't.csv'\nby = ['z']");
    assert_says(&project.run_to(1, &["p.toml"]), &["no column `z`", "x, y"]);
}

#[test]
fn tables_as_r_writes_them_lose_nothing() {
    let project = pipeline(
        "stage.rows = { op = 'table', from = 't.csv' }\nstage.mean = { op = 'table', from = 't.csv', by = [], columns = ['est'] }",
    );
    for saved in [
        "\"\",\"est\"\n\"icpt\",1.5\n\"slope\",NA\n\"x2\",2.5\n",
        "\"\";\"est\"\n\"icpt\";1,5\n\"slope\";NA\n\"x2\";2,5\n",
        "\"est\"\t\"se\"\n\"icpt\"\t1.5\t1\n\"slope\"\tNaN\t1\n\"x2\"\t2.5\t1\n",
    ] {
        project.write("t.csv", saved);
        project.run(&["p.toml"]);
        assert_eq!(
            column(&project, "results/p/rows/table.csv", "row"),
            ["icpt", "slope", "x2"]
        );
        assert_eq!(
            column(&project, "results/p/mean/table.csv", "est_mean"),
            ["2"]
        );
    }
    project.write("t.csv", "est\na; b\nc; d\n");
    assert_says(&project.run_to(1, &["p.toml"]), &["`est` holds text"]);
    assert_eq!(
        column(&project, "results/p/rows/table.csv", "est"),
        ["a; b", "c; d"]
    );
    project.write("t.csv", "est,est\n1,2\n");
    assert_says(
        &project.run_to(1, &["p.toml"]),
        &["two columns are named `est`"],
    );
}

#[test]
fn a_summary_can_be_summarised() {
    let project = pipeline(
        "stage.inner = { op = 'table', from = 't.csv', by = ['x'] }\nstage.outer = { op = 'table', from = '@inner', by = [] }",
    );
    project.run(&["p.toml"]);
    let outer = &project.rows("results/p/outer/table.csv")[0];
    assert_eq!(
        [
            &outer["count"],
            &outer["unavailable_count"],
            &outer["y_mean_mean"]
        ],
        ["2", "0", "15"]
    );
}
