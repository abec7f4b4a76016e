//! The `census` op: lists the number of factors that each specification gives.

use crate::ops::prelude::*;
use crate::ops::shared::count_tally::CountTally;
use crate::values::persistence::Persistence;
use indexmap::IndexSet;
use numerics::factor::counts::Counts;
use numerics::factor::persistence::{Layer, MAX_G_CP, ProfileResult, choose_count};
use report::drawing::colour::{BLUE, GREY, ORANGE};
use report::drawing::dots::MOST_ROWS;
use report::drawing::grid::{Grid, Row, Tile};

/// Lists every specification's count readings, and its K_p and layer under each profile.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Census {
    /// The `persistence` results, such as `"@persistence[*]"`.
    counts: Gathered<Persistence>,
}

impl Op for Census {
    const NAME: &'static str = "census";
    const REVISION: u32 = 2;
    const OUTPUTS: &'static [Output] = &[
        Output::open_table("summary.csv", "A row per specification."),
        Output::FINDINGS,
        Output::KEPT.open(),
    ];
    const FIGURES: &'static [FigureSpec] =
        &[COUNT.figure("census", "Census", |stage| stage.draw_each(figure))];

    fn run(&self, task: &Task) -> Result<()> {
        let gathered = task.gather(&self.counts)?;
        let search = |it: &Persistence| Search {
            counts: it.counts,
            profiles: it.profiles.clone(),
        };
        task.keep(&Vec::from_iter(gathered.iter().map(|it| it.map(search))))?;
        let rows = gathered.iter().map(|it| it.map(Persistence::summary_table));
        task.save("summary.csv", &stack(rows.collect()).table)
    }

    fn findings(results: &Results) -> Result<Vec<Finding>> {
        results.each(|searches: &Vec<Member<Search>>| vec![finding(searches)])
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Search {
    counts: Counts,
    profiles: Vec<ProfileResult>,
}

fn finding(gathered: &[Member<Search>]) -> Finding {
    let mut counts = gathered
        .iter()
        .map(|it| choose_count(&it.value.as_ref().ok()?.profiles, MAX_G_CP));
    let tally = CountTally::of(counts.clone());
    let lack = if tally.has_majority() || counts.all(|it| it.is_none()) {
        ""
    } else {
        " No number has a majority."
    };
    let sentence = format!(
        "Of the search's {}, {tally}.{lack}",
        counted(gathered.len(), "specification")
    );
    Finding::result(sentence)
        .answering(HOW_SURE)
        .shown_in("summary.csv")
}

fn figure(task: TaskView) -> Result<Option<Figure>> {
    let searches: Vec<Member<Search>> = task.kept()?;
    let heading = |it: &ProfileResult| format!("({}, {})", it.cutoff, it.horizon);
    let available = searches.iter().flat_map(|it| &it.value);
    let profiles =
        IndexSet::<String>::from_iter(available.flat_map(|it| it.profiles.iter().map(heading)));
    let spelled = |k: Option<usize>| k.map(|k| k.to_string()).unwrap_or_default();
    let tile = |layer, k: &str| match layer {
        Layer::L1 => Tile::new(BLUE, k).framed(true),
        Layer::L2 => Tile::new(ORANGE.at(0.7), k),
        Layer::L3 => Tile::new(GREY.at(0.25), "–"),
        Layer::Unclassified => Tile::new(GREY.at(0.0), format!("{k}?")),
    };
    let row = |Member { labels, value }: &Member<Search>| {
        let search = match value {
            Ok(search) => search,
            Err(reason) => {
                return Row::new(labels.spoken(), vec![Tile::blank(); 2 + profiles.len()])
                    .with_note(reason.clone());
            }
        };
        let counts =
            [search.counts.elbo, search.counts.bic].map(|k| Tile::new(GREY.at(0.0), spelled(k)));
        let readings = profiles.iter().map(|profile| {
            let reading = search.profiles.iter().find(|it| heading(it) == *profile);
            reading.map_or(Tile::blank(), |it| tile(it.layer, &spelled(it.k)))
        });
        Row::new(labels.spoken(), counts.into_iter().chain(readings))
    };
    let grid = Grid {
        columns: ["ELBO".into(), "BIC".into()]
            .into_iter()
            .chain(profiles.clone())
            .collect(),
        rows: searches.iter().map(row).collect(),
        legend: vec![
            (tile(Layer::L1, "K"), "L1: persists, and a criterion agrees"),
            (tile(Layer::L2, "K"), "L2: persists, beside the criteria"),
            (tile(Layer::L3, ""), "L3: none persists"),
            (tile(Layer::Unclassified, ""), "unresolved"),
        ],
    };
    let caption = "For each specification, the counts that ELBO and BIC read, and the count that persists under each profile (cutoff, horizon).";
    let is_worth = !profiles.is_empty() && searches.len() <= MOST_ROWS;
    task.figure(caption, is_worth.then(|| grid.draw()), "summary.csv")
}
