//! A faulty pipeline is refused before anything runs, at its line, with the likely remedy.

use super::{pipeline, study};
use crate::support::assert_says;
use flow::pipeline::{Request, build};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const FIRST: &str = "[stage.first]\nop = 'items'\nfile = 'items.csv'\neach.size = { whole = {}, less = { drop = ['a'] } }\n";

#[test]
fn each_fault_is_named_at_its_line() {
    let table = |rest: &str| format!("[stage.s]\nop = 'table'\n{rest}");
    let cases: Vec<(String, &[&str])> = vec![
        (
            "[stage.s]\nop = 'tabel'".into(),
            &["p.toml:6:", "no op `tabel`", "`table`"],
        ),
        (
            "[stage.s]\nfrom = 't.csv'".into(),
            &["p.toml:5:", "has no `op`"],
        ),
        ("[stages.s]".into(), &["p.toml:5:", "did you mean `stage`"]),
        ("[stage.'../s']".into(), &["cannot be a name"]),
        ("[stage.s".into(), &["p.toml:5:", "not valid TOML"]),
        (table(""), &["needs the parameter `from`"]),
        (
            table("form = 't.csv'"),
            &["p.toml:7:", "did you mean `from`"],
        ),
        (
            table("from = 'item.csv'"),
            &["p.toml:7:", "did you mean `items.csv`"],
        ),
        (table("from = \"C:\\Users\\t.csv\""), &["forward slashes"]),
        (
            table("from = '@frist'"),
            &["p.toml:7:", "did you mean `first`"],
        ),
        (table("from = '@first[sise=*]'"), &["did you mean `size`"]),
        (table("from = '@first[size=les]'"), &["did you mean `less`"]),
        (table("from = '@first[size=less'"), &["never closed"]),
        (
            table("from = '@first/item.csv'"),
            &["did you mean `items.csv`"],
        ),
        (
            table("from = '@other:first'"),
            &["extends or lists in `uses`"],
        ),
        (
            table("from = '${dat}'\n[vars]\ndata = 1"),
            &["did you mean `data`"],
        ),
        (
            table("from = '${a}'\n[vars]\na = '${b}'\nb = '${a}'"),
            &["a → b → a"],
        ),
        (
            table("from = 't.csv'\nby = 3"),
            &["p.toml:8:", "`by`", "expected a sequence"],
        ),
        (table("from = 't.csv'\nby = ['@first']"), &["`@@`"]),
        (
            table("from = 't.csv'\neach.colums = [1]"),
            &["sets nothing", "did you mean `columns`"],
        ),
        (
            table("from = 't.csv'\n[vars]\neach.seed = '1:3'"),
            &["`seed` sets nothing"],
        ),
        (table("each.from = ['t.csv', 't.csv']"), &["twice"]),
        (table("each.from = '5:3'"), &["no labels"]),
        (
            table("from = '@first'\nexclude = [{ sise = 'less' }]"),
            &["did you mean `size`"],
        ),
        (
            table("from = '@first'\nexclude = [{ size = 'les' }]"),
            &["did you mean `less`"],
        ),
        (
            table("from = '@first'\neach.size = ['none']"),
            &["has no tasks"],
        ),
        (
            table("from = 't.csv'\neach.a = '1:2000'\neach.b = '1:2000'"),
            &["limit of 1,000,000"],
        ),
        (
            table("from = '@t'\n[stage.t]\nop = 'table'\nfrom = '@s'"),
            &["cycle: s → t → s"],
        ),
        (
            "[stage.s]\nop = 'items'\nfile = '@first[*]'".into(),
            &["cannot gather"],
        ),
        (
            table("from = 't.csv'\n[stage.t]\nop = 'items'\nfile = '@s'"),
            &["takes `items`"],
        ),
    ];
    for (text, phrases) in cases {
        let project = pipeline(&format!("{FIRST}{text}"));
        assert_says(&project.run_to(2, &["p.toml"]), phrases);
        assert!(
            !project.path("cache").exists() && !project.path("results").exists(),
            "{text}"
        );
    }
}

#[test]
fn a_slip_on_the_command_line_is_refused() {
    let project = study();
    for (arguments, phrase) in [
        (["--set", "dat=x"], "did you mean `data`"),
        (["--set", "bnak.drop=[]"], "did you mean `bank`"),
        (["--set", "bank.dorp=[]"], "did you mean `drop`"),
        (["--set", "data"], "VAR=VALUE"),
        (["--only", "id"], "did you mean `ids`"),
        (["--base", "study.toml"], "extends nothing"),
    ] {
        assert_says(
            &project.run_to(2, &[&["study.toml"], &arguments[..]].concat()),
            &[phrase],
        );
    }
}

#[test]
fn files_may_not_extend_in_a_circle_or_past_the_limit() {
    let project = study();
    project.write("a.toml", "extends = 'b.toml'");
    project.write("b.toml", "uses = ['a.toml']");
    assert_says(
        &project.run_to(2, &["a.toml"]),
        &["a.toml → b.toml → a.toml"],
    );

    project.write("0.toml", project.read("study.toml"));
    (1..=33).for_each(|level| {
        project.write(
            &format!("{level}.toml"),
            format!("extends = '{}.toml'", level - 1),
        )
    });
    project.run(&["32.toml"]);
    assert_says(&project.run_to(2, &["33.toml"]), &["limit of 32"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// Whatever a string holds, the pipeline either builds or gets an error that can be shown.
    #[test]
    fn any_string_builds_or_is_explained(
        parts in prop::collection::vec(prop::sample::select(vec![
            "@", "first", "[", "]", "size", "=", "*", "|", ",", "/", ":", "${", "}", "$", "v", "é", "less", "p", "t.csv", "1",
        ]), 0..9),
        place in prop::sample::select(vec!["from", "each.from", "each.v", "exclude", "by", "publish"]),
    ) {
        let from = if place.ends_with("from") { "" } else { "from = '@first'" };
        let project = pipeline(&format!("vars.v = 'é'\n{FIRST}[stage.s]\nop = 'table'\n{from}\n{place} = '{}'", parts.concat()));
        let request = Request { pipelines: vec![project.path("p.toml")], ..Default::default() };
        match build(&request, &itemflow::ops::catalog()) {
            Ok(graph) => prop_assert!(graph.needed().len() > 2),
            Err(error) => {
                let mut shown = String::new();
                miette::GraphicalReportHandler::new().render_report(&mut shown, &error).unwrap();
                prop_assert!(shown.contains("p.toml"), "{shown}");
            }
        }
    }
}
