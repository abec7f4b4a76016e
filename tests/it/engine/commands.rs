//! `plan`, `ops` and `init`.

use super::{ITEMS, study};
use crate::support::{Project, assert_says, repository};

#[test]
fn plan_computes_nothing_and_says_why_each_stage_would_run() {
    let project = study();
    let plan = |more: &[&str]| {
        project
            .itemflow(&[&["plan", "study.toml"], more].concat())
            .expect(0)
    };
    assert_eq!(plan(&["--json"]).json()["will_run"], 3);
    assert!(!project.path("cache").exists() && !project.path("results").exists());

    project.run(&["study.toml"]);
    assert_says(&plan(&[]).stdout, &["In all: 3 cached."]);
    assert_says(
        &plan(&["--set", "ids.columns=['text']"]).stdout,
        &[r#"1 will run: columns ["id"] → ["text"]"#],
    );

    // A setting that has not been tried is compared with the nearest run, not the latest.
    project.run(&["study.toml", "--set", "bank.each.size.less.drop=['b']"]);
    assert_says(
        &plan(&["--set", "ids.columns=['text']"]).stdout,
        &["[\"text\"]\n"],
    );

    project.write("data/items.csv", ITEMS.replace("Halve", "Double"));
    let expected = [
        "2 will run: data/items.csv changed",
        "1 will run: @bank changed",
    ];
    assert_says(&plan(&[]).stdout, &expected);
    std::fs::remove_file(project.path("cache/index-1.sqlite")).unwrap();
    assert_says(&plan(&[]).stdout, &expected);
}

#[test]
fn plan_finds_a_fault_in_an_input() {
    let project = study();
    project.write("data/items.csv", "id,text\na,One\nb\n");
    assert_says(
        &project.itemflow(&["plan", "study.toml"]).expect(2).stderr,
        &["data/items.csv", "line 3"],
    );
}

#[test]
fn every_op_is_described_and_reads_registered_formats() {
    let catalog = itemflow::ops::catalog();
    for op in catalog.ops() {
        assert!(!op.about.is_empty(), "{}", op.name);
        for parameter in &op.parameters {
            assert!(
                !parameter.about.is_empty(),
                "{}.{}",
                op.name,
                parameter.name
            );
            let format = parameter.input.as_ref().and_then(|kind| kind.format());
            assert!(
                format.is_none_or(|name| catalog.find_format(name).is_some()),
                "{format:?}"
            );
        }
    }
    assert_says(
        &Project::new().itemflow(&["ops", "itmes"]).expect(2).stderr,
        &["did you mean `items`"],
    );
}

#[test]
fn init_writes_the_demo_and_overwrites_nothing() {
    let project = Project::new();
    project.itemflow(&["init", "demo"]).expect(0);
    let mut shipped = project.files(repository("pipelines/demo").to_str().unwrap());
    shipped.retain(|path, _| !path.starts_with("results/"));
    for (_, text) in shipped
        .iter_mut()
        .filter(|(path, _)| path.ends_with(".toml"))
    {
        text.splice(..0, *b"#:schema ./itemflow.schema.json\n");
    }
    shipped.insert(
        "itemflow.schema.json".into(),
        project.says(&["schema"]).trim_end().into(),
    );
    assert!(project.files("demo") == shipped);

    project.write("demo/data/items.csv", "mine");
    assert_says(
        &project.itemflow(&["init", "demo"]).expect(2).stderr,
        &["items.csv already exists"],
    );
    assert_eq!(project.read("demo/data/items.csv"), "mine");
}
