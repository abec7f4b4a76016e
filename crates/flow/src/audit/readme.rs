//! The README of an exported run: what it holds, how to run it again, and what was left out.

use super::ro_crate::{Contents, Part};
use base::wording::shortened;
use indexmap::IndexSet;

pub const FILE: &str = "README.md";
const MOST_LISTED: usize = 200;

/// `is_masked` says that the pipelines or overrides have a private value taken out.
pub fn text(contents: &Contents, is_masked: bool) -> String {
    let start = &contents.history.start;
    let files = start.pipelines.iter().map(|it| it.file.0.as_str());
    let sets = start.invocation.sets.iter().flat_map(|set| ["--set", set]);
    let words = ["itemflow", "run"]
        .into_iter()
        .chain(files)
        .chain(sets)
        .chain(["--cache", "rerun-cache", "--out", "rerun"]);
    let mut text = format!(
        "# A run of itemflow {}\n\n`results/` has its results, and `pipelines/` what made them. `itemflow why FILE` and `itemflow verify` work in this folder.\n",
        start.itemflow
    );
    let reports = contents
        .results
        .iter()
        .filter_map(|it| it.path.as_deref())
        .filter(|it| it.ends_with(".html"));
    text += &section("The report", "Open in a browser:", reports);
    text += &format!(
        "\n## To run it again\n\nIn this folder:\n\n    {}\n",
        shortened(&shlex::try_join(words).unwrap_or_default(), usize::MAX)
    );
    if is_masked {
        text += "\nFirst fill in each value that reads `(private)`; ask the sender for it.\n";
    }
    let apart = contents
        .inputs
        .iter()
        .filter_map(|it| it.path.as_deref())
        .filter(|it| it.starts_with("inputs/"));
    text += &section(
        "Inputs to point at",
        "The pipeline names these by a full path or an address, so it does not look for them here:",
        apart,
    );
    let left_out = |parts: &'_ [Part]| {
        Vec::from_iter(
            parts
                .iter()
                .filter(|it| it.path.is_none())
                .map(|it| it.name.clone()),
        )
    };
    let about = "Put each file where the pipeline looks for it; a hub model downloads itself. `ro-crate-metadata.json` has their hashes.";
    text += &section(
        "Inputs that are left out",
        about,
        left_out(&contents.inputs).iter().map(String::as_str),
    );
    text + &section(
        "Results that are left out",
        "These are private. A new run makes them again.",
        left_out(&contents.results).iter().map(String::as_str),
    )
}

/// The names stand in a block of code, where they are only text.
fn section<'a>(heading: &str, about: &str, names: impl Iterator<Item = &'a str>) -> String {
    let names = IndexSet::<&str>::from_iter(names);
    let more =
        (names.len() > MOST_LISTED).then(|| format!("and {} more", names.len() - MOST_LISTED));
    let lines = names
        .iter()
        .take(MOST_LISTED)
        .map(|name| shortened(name, 500))
        .chain(more);
    match names.is_empty() {
        true => String::new(),
        false => format!(
            "\n## {heading}\n\n{about}\n\n{}",
            String::from_iter(lines.map(|it| format!("    {it}\n")))
        ),
    }
}
