//! Anchors chosen by the items' vectors.

use super::output;
use crate::support::{Project, assert_says};

/// Each item's category and the angle of its vector, in degrees. Those of `x` have their mean
/// direction at 48.3°; `x3` and `x4` have a cosine of .985, and no other two of them one above .87.
const ITEMS: [(&str, &str, f64); 7] = [
    ("y2", "y", 200.0),
    ("x1", "x", 0.0),
    ("x4", "x", 50.0),
    ("x3", "x", 40.0),
    ("x5", "x", 100.0),
    ("y1", "y", 250.0),
    ("x2", "", 45.0),
];

fn central(settings: &str) -> Project {
    let (mut items, mut vectors) = ("id,text,domain\n".to_owned(), "id,u,v\n".to_owned());
    for (length, (id, category, angle)) in (1..).map(f64::from).zip(ITEMS) {
        let (sine, cosine) = angle.to_radians().sin_cos();
        items += &format!("{id},Text,{category}\n");
        vectors += &format!(
            "{},{},{}\n",
            id.to_uppercase(),
            length * cosine,
            length * sine
        );
    }
    let stage = "[stage.s]\nop = 'design'\nitems = 'items.csv'\nanchors = 'central'\nvectors = 'vectors.csv'";
    Project::with(&[
        ("items.csv", &items),
        ("vectors.csv", &vectors),
        (
            "q.csv",
            "item,x,y\nx1,1,0\nx2,0,0\nx3,1,0\nx4,1,1\nx5,1,0\ny1,0,1\ny2,0,0\n",
        ),
        ("p.toml", &format!("{stage}\n{settings}")),
    ])
}

fn anchors(project: &Project) -> Vec<String> {
    let rows = output(project, "anchors.csv").into_iter();
    rows.map(|row| row["item"].clone()).collect()
}

#[test]
fn the_most_central_are_taken_and_near_duplicates_passed_over() {
    let project = central("framework = 'domain'\ndepth = 2");
    assert_eq!(anchors(&project), ["x4", "x1", "y1", "y2"]);
    let design = project.read("results/p/s/design.csv");
    assert_says(&design, &["x4,1,-1", "x3,-1,-1", "y2,-1,1"]);
    assert_eq!(
        anchors(&central(
            "framework = 'domain'\ndepth = 2\nnear_duplicate = 0.99"
        )),
        ["x4", "x3", "y1", "y2"]
    );
}

#[test]
fn of_a_q_matrix_the_items_with_one_attribute_come_first() {
    assert_eq!(
        anchors(&central("q = 'q.csv'")),
        ["x3", "x1", "x5", "y1", "x4"]
    );
}

#[test]
fn the_keyword_is_no_file_and_the_listed_anchors_are_one() {
    let project = central("framework = 'domain'\ndepth = 2");
    project.write("central", "not read");
    project.run(&["p.toml"]);
    let design = project.read("results/p/s/design.csv");

    project.write("central", project.read("results/p/s/anchors.csv"));
    let stage = "[stage.s]\nop = 'design'\nitems = 'items.csv'\nframework = 'domain'\nanchors = ";
    project.write("p.toml", format!("{stage}'./central'"));
    assert_eq!(project.run(&["p.toml"])["ran"], 1);
    assert_eq!(project.read("results/p/s/design.csv"), design);

    project.write(
        "p.toml",
        format!("vars.rule = 'central'\n{stage}'${{rule}}'"),
    );
    assert_says(&project.run_to(2, &["p.toml"]), &["`vectors`"]);
}

#[test]
fn an_item_without_a_vector_is_named() {
    let project = central("framework = 'domain'");
    project.write(
        "vectors.csv",
        project.read("vectors.csv").replace("X5", "X6"),
    );
    assert_says(
        &project.run_to(1, &["p.toml"]),
        &["vectors.csv", "the item x5"],
    );
}
