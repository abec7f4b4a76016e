//! Every benchmark: the real binary beside its peers, and each op and command at ten times its usual size.
//!
//! `cargo bench --bench speed [-- peers|scale] [AREA…]`. Peers that are not installed are named and left out.

mod encoder;
mod engine;
mod factor;
mod inputs;
mod measure;
mod report;
mod response;
mod study;
mod tables;

use measure::Outcome;
use tables::{Growths, Races};

/// An area's name, what it races against peers, and what it times at two sizes.
type Area = (
    &'static str,
    fn(&mut Races) -> Outcome<()>,
    fn(&mut Growths) -> Outcome<()>,
);

const AREAS: [Area; 6] = [
    ("factor", factor::race, factor::grow),
    ("response", response::race, response::grow),
    ("encoder", encoder::race, encoder::grow),
    ("engine", engine::race, engine::grow),
    ("inputs", |_| Ok(()), inputs::grow),
    ("report", |_| Ok(()), report::grow),
];

fn main() -> Outcome<()> {
    let (tables, areas): (Vec<_>, Vec<_>) = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with("--"))
        .partition(|word| word == "peers" || word == "scale");
    if let Some(unknown) = areas
        .iter()
        .find(|word| AREAS.iter().all(|area| area.0 != *word))
    {
        return Err(format!("`{unknown}` is none of {:?}", AREAS.map(|area| area.0)).into());
    }
    let asked =
        |words: &[String], name: &str| words.is_empty() || words.iter().any(|word| word == name);
    let chosen = || AREAS.iter().filter(|area| asked(&areas, area.0));
    let (mut races, mut growths) = (Races::default(), Growths::default());
    if asked(&tables, "peers") {
        chosen().try_for_each(|(_, race, _)| race(&mut races))?;
        println!("{races}");
    }
    if asked(&tables, "scale") {
        chosen().try_for_each(|(_, _, grow)| grow(&mut growths))?;
        println!("{growths}");
    }
    Ok(())
}
