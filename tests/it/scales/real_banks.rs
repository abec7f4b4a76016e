//! Placing and predicting with all-mpnet-base-v2.

use super::*;
use crate::support::assert_says;

const EMBED: &str = "op = 'embed_items', model = 'sentence-transformers/all-mpnet-base-v2'";

#[test]
#[ignore = "needs ../shared, and downloads all-mpnet-base-v2"]
fn real_items_are_placed_on_their_traits_and_strangers_on_none() {
    let (project, mut shares) = (Project::new(), Vec::new());
    project.write("drafts.csv", "id,text\ntea,Prefer tea to coffee\nmake,Make friends easily\nfind,Find it easy to make friends\nsum,What is 3/4 of 60?\n");
    for bank in [
        "questionnaires/big5",
        "questionnaires/bfi2",
        "spi",
        "questionnaires/hsq",
        "questionnaires/sd3",
    ] {
        let file = repository(&format!("../shared/data/{bank}/items.csv"));
        project.write("bank.csv", std::fs::read(file).unwrap());
        let framework = if bank == "spi" { "content" } else { "trait" };
        let stages = format!(
            "old = {{ {EMBED}, items = 'bank.csv' }}\nnew = {{ {EMBED}, items = 'drafts.csv' }}
             placed = {{ op = 'place_items', items = 'bank.csv', vectors = '@old', drafts = 'drafts.csv', draft_vectors = '@new', framework = '{framework}' }}"
        );
        assert_says(&run(&project, 0, &stages), &["make of find"]);
        let (placed, own) = (
            project.rows("out/placed/items.csv"),
            project.rows("out/placed/left_out.csv"),
        );
        assert_eq!(
            [&placed[0]["trait"], &placed[3]["trait"]],
            ["fits none"; 2],
            "{bank}"
        );
        shares
            .push(own.iter().filter(|it| it["is_own"] == "TRUE").count() as f64 / own.len() as f64);
    }
    assert!(shares.iter().sum::<f64>() / 5.0 >= 0.85, "{shares:?}");
}

#[test]
#[ignore = "downloads all-mpnet-base-v2"]
fn the_built_in_calibration_finds_the_keying_of_items_that_it_has_not_seen() {
    let project = demo_questionnaire();
    let stages = format!(
        "vectors = {{ {EMBED}, items = 'bank.csv' }}\npredicted = {{ op = 'predict_correlations', vectors = '@vectors', items = 'bank.csv', framework = 'trait' }}"
    );
    run(&project, 0, &stages);
    let items = project.rows("out/predicted/items.csv");
    assert!(
        items
            .iter()
            .filter(|it| it["keying"] == it["bank_keying"])
            .count()
            >= 22,
        "{items:?}"
    );
    let pairs = project.rows("out/predicted/pairs.csv");
    let negation = pairs
        .iter()
        .find(|it| it["item_1"] == "R01" && it["item_2"] == "R05")
        .unwrap();
    assert!(
        number(negation, "cosine") > 0.5 && number(negation, "r") < -0.2,
        "{negation:?}"
    );

    project.write("bank.csv", "id,text,trait\na,What is 3/4 of 60?,x\nb,Solve 2x + 5 = 17.,x\nc,Find the area of a circle of radius 4 cm.,x\n");
    assert_says(
        &run(&project, 0, &stages),
        &["unlike those that the calibration learned from"],
    );
}
