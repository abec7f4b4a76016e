//! Tables 7, 8, 19 and 25.

use super::{assert_row, output, small_project};
use crate::support::assert_says;

#[test]
fn composition_agrees_with_r() {
    let project = small_project(
        "op = 'composition'\nfit = 'a.json'\nitems = 'items.csv'\nframework = 'domain'",
    );
    let factors = output(&project, "summary.csv");
    assert_row(
        &factors[0],
        "factor=G, share=0.649113660063, relative_effect=1, mapped=6, item_1=c",
    );
    assert_row(
        &factors[1],
        "share=0.16944734098, relative_effect=0.390361445783, mapped=4, negative=1, categories=x 3; y 1, \
         leading_stem=shop, stem_share=0.0523076923077",
    );
    assert_row(
        &factors[2],
        "relative_effect=0.414457831325, item_1=e, loading_1=0.6, item_2=d, item_3=f, stem_share=0.701149425287",
    );
    assert_eq!(
        output(&project, "stems.csv").len(),
        3,
        "a stem of one item is not shared"
    );

    project.write("items.csv", "id,text,domain\na,A?,x\n");
    assert_says(
        &project.run_to(1, &["p.toml"]),
        &["items.csv", "the item b"],
    );
}

#[test]
fn each_rule_picks_its_example() {
    let project = small_project(
        "op = 'examples'\nfit = 'a.json'\npcfa = 'b.json'\nitems = 'items.csv'\ndefinitions = { a = 'a.json', b = 'b.json' }",
    );
    let examples = output(&project, "summary.csv");
    assert_row(
        &examples[0],
        "rule=recurring, item=e, factor=S2, definitions_selecting=2, text=E?",
    );
    assert_row(
        &examples[1],
        "rule=cross_domain, item=E, factor=S1, loading=0.5",
    );
    assert_row(
        &examples[2],
        "rule=sensitive, item=e, factor=S1, pip=0.55, definitions_selecting=1",
    );
    assert_row(
        &examples[3],
        "rule=shared_context, item=e, factor=S2, loading=0.6, imposed=FALSE",
    );

    project.write(
        "p.toml",
        project.read("p.toml").replace("b.json", "unconverged.json"),
    );
    let examples = output(&project, "summary.csv");
    assert_says(&examples[1]["unavailable"], &["did not converge"]);
    assert_says(
        &examples[2]["unavailable"],
        &["no selected free cell changes"],
    );
}

#[test]
fn residuals_agree_with_r() {
    let project =
        small_project("op = 'covariance_residuals'\nfit = 'a.json'\nscores = 'scores.csv'");
    let mut scores = "word,f,e,d,c,b,a\n".to_owned();
    for w in 1..=12 {
        let row = [6, 5, 4, 3, 2, 1].map(|i| ((w * w * i + 3 * w + i * i * w) % 13).to_string());
        scores += &format!("w{w},{}\n", row.join(","));
    }
    project.write("scores.csv", scores);
    let rows = output(&project, "summary.csv");
    assert_row(
        &rows[0],
        "loadings=selected, rms=0.505865144758, mean_absolute=0.463235790121, max_absolute=0.874676705161",
    );
    assert_row(
        &rows[1],
        "loadings=all, rms=0.512141745581, mean_absolute=0.472235790121",
    );
}

#[test]
fn the_screen_asks_again_without_the_shared_context() {
    let project = small_project(
        "op = 'q_screen'\nitems = 'items.csv'\nfits = { a = 'a.json', twins = 'twins.json', unconverged = 'unconverged.json' }",
    );
    let rows = output(&project, "summary.csv");
    assert_row(
        &rows[0],
        "full_zero_rows=0, full_identity=TRUE, context_factors=S2, reduced_groups=1, reduced_zero_row_items=d f, \
         reduced_identity=TRUE, joint_pass=FALSE",
    );
    assert_row(
        &rows[1],
        "full_zero_rows=2, full_identity=FALSE, full_without_own_item=S1; S2",
    );
    assert_says(&rows[2]["unavailable"], &["did not converge"]);

    project.write("p.toml", project.read("p.toml") + "\ncontext_share = 0.75");
    assert_row(
        &output(&project, "summary.csv")[0],
        "reduced_groups=2, joint_pass=TRUE",
    );
}
