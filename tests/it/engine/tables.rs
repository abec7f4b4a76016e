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
