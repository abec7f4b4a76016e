//! Axes, references, vars and files.

use super::{ITEMS, column, pipeline, ran, tasks};
use crate::support::{Project, assert_says};
use std::io::{BufRead, BufReader, Write};

/// Six tasks on the axes `a` and `b`, less one, that downstream stages select from.
const GRID: &str = r#"
[stage.grid]
op = "table"
from = "t.csv"
description = "${a} ${b}"
each.a = "9:11"
each.b = ["u", "v"]
exclude = [{ a = "11:12", b = "v" }]
"#;

fn tasks_reading(reference: &str) -> Vec<String> {
    let project = pipeline(&format!(
        "{GRID}[stage.s]\nop = 'table'\nfrom = '{reference}'"
    ));
    project.run(&["p.toml"]);
    tasks(&project, "results/p/s")
}

#[test]
fn a_reference_brings_its_axes_and_its_exclusions() {
    assert_eq!(
        tasks_reading("@grid"),
        ["a=10,b=u", "a=10,b=v", "a=11,b=u", "a=9,b=u", "a=9,b=v"]
    );
}

#[test]
fn selectors_pick_narrow_and_gather() {
    assert_eq!(tasks_reading("@grid[b=v]"), ["a=10", "a=9"]);
    assert_eq!(tasks_reading("@grid[a=9|11, b=u]"), ["a=11", "a=9"]);
    assert_eq!(tasks_reading("@grid[a=*]"), ["b=u", "b=v"]);
    assert_eq!(tasks_reading("@grid[*]/table.csv"), [""]);
    assert_eq!(tasks_reading("@grid[a=9|10, *]"), [""]);
}

#[test]
fn gathered_members_come_in_the_order_of_their_values() {
    let project = pipeline(&format!(
        "{GRID}[stage.s]\nop = 'table'\nfrom = '@grid[b=u, *]'"
    ));
    project.run(&["p.toml"]);
    assert_eq!(
        column(&project, "results/p/s/table.csv", "a"),
        ["9", "9", "10", "10", "11", "11"]
    );
}

#[test]
fn references_join_by_label() {
    let more = r#"
        [stage.other]
        op = "table"
        from = "t.csv"
        description = "${c}"
        each.b = ["v", "w"]
        each.c = [1, 2]
        [stage.s]
        op = "table"
        from = { one = "@grid[a=9]", two = "@other", three = "t.csv" }
    "#;
    let project = pipeline(&format!("{GRID}{more}"));
    project.run(&["p.toml"]);
    assert_eq!(tasks(&project, "results/p/s"), ["b=v,c=1", "b=v,c=2"]);
    assert_eq!(
        column(&project, "results/p/s/b=v,c=1/table.csv", "source"),
        ["one", "one", "three", "three", "two", "two"]
    );
}

#[test]
fn one_axis_stacks_alternatives_of_different_shapes() {
    let project = pipeline(
        r#"
        [stage.s]
        op = "table"
        from = "t.csv"
        each.variant.plain = { columns = ["x"] }
        each.variant.seeded = { each.seed = "1:2", columns = ["y"] }
        description = "${seed}"
        [stage.all]
        op = "table"
        from = "@s[*]"
        by = ["variant", "seed"]
        "#,
    );
    project.run(&["p.toml"]);
    assert_eq!(
        tasks(&project, "results/p/s"),
        [
            "seed=1,variant=seeded",
            "seed=2,variant=seeded",
            "variant=plain"
        ]
    );
    assert_eq!(
        column(&project, "results/p/all/table.csv", "y_mean"),
        ["15", "15", ""]
    );
}

#[test]
fn an_axis_of_the_vars_reaches_the_stages_that_use_it_and_flows_down() {
    let project = pipeline(
        r#"
        [vars]
        each.gone = ["a", "b"]
        list = ["${gone}"]
        [stage.bank]
        op = "items"
        file = "items.csv"
        drop = "${list}"
        [stage.apart]
        op = "table"
        from = "t.csv"
        [stage.below]
        op = "table"
        from = "@bank"
        "#,
    );
    project.run(&["p.toml"]);
    assert_eq!(tasks(&project, "results/p/apart"), [""]);
    assert_eq!(
        column(&project, "results/p/below/gone=a/table.csv", "id"),
        ["b", "c"]
    );
    assert_eq!(
        column(&project, "results/p/below/gone=b/table.csv", "id"),
        ["a", "c"]
    );
}

#[test]
fn inherited_labels_can_be_used_but_set_nothing() {
    let project = pipeline(
        r#"
        [stage.first]
        op = "table"
        from = "t.csv"
        each.name = ["x", "y"]
        each.by = { flat = {} , grouped = { by = [] } }
        [stage.second]
        op = "table"
        from = { own = "${name}.csv", above = "@first[by=flat]" }
        columns = ["${name}"]
        "#,
    );
    project.write("x.csv", "x\n7\n");
    project.write("y.csv", "y\n8\n");
    project.run(&["p.toml"]);
    assert_eq!(
        column(&project, "results/p/second/name=y/table.csv", "y"),
        ["10", "20", "8"]
    );
}

#[test]
fn escapes_give_the_text_itself() {
    let project = pipeline("[stage.s]\nop = 'table'\nfrom = '@@t.csv'\ncolumns = ['$${x}']");
    project.write("@t.csv", "${x},z\n1,2\n");
    project.run(&["p.toml"]);
    assert_eq!(column(&project, "results/p/s/table.csv", "${x}"), ["1"]);
}

#[test]
fn labels_stay_inside_their_folder() {
    let project = pipeline(
        "[stage.s]\nop = 'table'\nfrom = 't.csv'\ndescription = '${l}'\neach.l = ['../x', 'a b,c=d', 'é.']",
    );
    project.run(&["p.toml"]);
    assert_eq!(
        tasks(&project, "results/p/s"),
        ["l=%C3%A9%2E", "l=..%2Fx", "l=a%20b%2Cc%3Dd"]
    );
}

#[test]
fn a_path_starts_where_it_or_its_var_was_written() {
    let project = Project::with(&[
        (
            "base/study.toml",
            "vars.data = 'here'\n[stage.s]\nop = 'table'\nfrom = '${data}/t.csv'",
        ),
        (
            "other/moved.toml",
            "extends = '../base/study.toml'\nvars.data = 'here'",
        ),
        ("other/same.toml", "extends = '../base/study.toml'"),
        ("base/here/t.csv", "x\nbase\n"),
        ("other/here/t.csv", "x\nother\n"),
        ("here/t.csv", "x\nshell\n"),
    ]);
    for (arguments, expected) in [
        (&["other/same.toml"][..], "base"),
        (&["other/moved.toml"], "other"),
        (&["other/moved.toml", "--set", "data=here"], "shell"),
        (&["other/moved.toml", "--set", "s.from=here/t.csv"], "shell"),
    ] {
        project.run(&[arguments, &["--out", "out"]].concat());
        assert_eq!(column(&project, "out/s/table.csv", "x"), [expected]);
    }
}

#[test]
fn a_download_is_fetched_once_and_checked() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/items.csv", server.local_addr().unwrap());
    let serving = std::thread::spawn(move || {
        for mut client in server.incoming().take(2).map(Result::unwrap) {
            BufReader::new(&client)
                .lines()
                .map(Result::unwrap)
                .find(String::is_empty);
            write!(
                client,
                "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{ITEMS}",
                ITEMS.len()
            )
            .unwrap();
        }
    });
    let text =
        |hash| format!("[stage.bank]\nop = 'items'\nfile = {{ url = '{url}', blake3 = '{hash}' }}");
    let project = pipeline(&text(blake3::hash(b"something else")));
    assert_says(&project.run_to(1, &["p.toml"]), &[&url, "not the stated"]);

    project.write("p.toml", text(blake3::hash(ITEMS.as_bytes())));
    assert_eq!(ran(&project.run(&["p.toml"])), ["bank:1"]);
    serving.join().unwrap();
    assert_eq!(
        ran(&project.run(&["p.toml", "--set", "bank.drop=['a']"])),
        ["bank:1"]
    );
}
