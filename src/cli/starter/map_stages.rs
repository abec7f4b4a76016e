//! The sections of a first pipeline that find the map, and say how far to trust it.

use super::answers::Kind;
use super::grid::Grid;
use super::stages::{Study, list, quoted};

/// A bank of more items than this repeats its search half as often, since its fits are slow.
const MOST_FOR_ALL_REPEATS: usize = 60;

impl Study<'_> {
    pub fn search(&self) -> String {
        let Grid {
            depths,
            alternatives,
            ..
        } = self.grid;
        let (depth, (axis, range)) = (self.grid.featured_depth(), self.grid.sweep());
        let (framework, k) = (
            self.framework_line(),
            self.grid.plain_k().max(self.grid.backbone),
        );
        let categories = match (&self.grid.framework, &alternatives[..]) {
            (None, _) => {
                "q = \"@groups/q.csv\"\twith no framework, the groups serve as categories".into()
            }
            (Some(name), []) => format!("framework = {}", quoted(name)),
            (Some(name), others) => format!(
                "framework = {}\tor {}",
                quoted(name),
                list(others.iter().map(String::as_str))
            ),
        };
        let pcfa = self.grid.framework.as_ref().map(|_| format!(
            "\n# ---- A map that needs no search\n\n[stage.pcfa_design]\teach item on its own category, and free on the others\n\
             op = \"design\"\nitems = \"@items\"\n{framework}\n\
             [stage.pcfa]\nop = \"factor\"\nscores = \"@Y\"\ndesign = \"@pcfa_design\"\nretry_iterations = 20000\n"
        ));
        let pcfa = pcfa.unwrap_or_default();
        format!(
            r#"# ---- Step 1: how many factors persist?

[stage.design]
op = "design"
items = "@items"
{categories}
anchors = "central"	each category's most typical items; or a file of your own
vectors = "@embed_items"
each.depth = {depths:?}	anchors a category
each.spec = {{ AO = {{ anchor_zeros = false }}, AZ = {{ anchor_zeros = true }} }}

[stage.sweep]
op = "factor"
scores = "@Y"
design = "@design"
each.{axis} = "{range}"

[stage.persistence]
op = "persistence"
fits = "@sweep[{axis}=*]"

[stage.census]
description = "The number of factors in every specification"
op = "census"
counts = "@persistence[*]"

# ---- Step 2: the map, at the count that persists

[stage.markers]
description = "The number of factors, and their markers"
op = "markers"
count = "@persistence[spec=AO, depth={depth}]"
fallback = true	if no count meets the rule, goes on with the best supported
# k = {k}	sets the number by hand
fits = "@sweep[spec=AO, depth={depth}, {axis}=*]"
per_factor = {depth}
each.rule = ["overlap", "disjoint"]

[stage.step2]
op = "factor"
scores = "@Y"
design = "@markers"
rank = true
retry_iterations = 20000
each.structure = ["oblique", "bifactor"]

[stage.step2_comparison]
description = "Oblique against bifactor"
op = "compare_structures"
fits = "@step2[*]"

[stage.adopted]
description = "The map"
op = "adopt"
fits = "@step2[*]"

[stage.factor_composition]
description = "What each factor is made of"
op = "composition"
fit = "@adopted"
items = "@items"
{framework}{pcfa}"#
        )
    }

    pub fn support(&self) -> String {
        let (depth, (axis, range)) = (self.grid.featured_depth(), self.grid.sweep());
        let repeats = if self.grid.items > MOST_FOR_ALL_REPEATS {
            10
        } else {
            20
        };
        format!(
            r#"# ---- How sure? The search and the map again, on subsamples of the rows of Y

[stage.sample]
op = "subsample"
scores = "@Y"
fraction = 0.8
each.seed = "1:{repeats}"
publish = false

[stage.sample_sweep]
op = "factor"
scores = "@sample"
design = "@design[spec=AO, depth={depth}]"
each.{axis} = "{range}"
publish = false

[stage.sample_persistence]
op = "persistence"
fits = "@sample_sweep[{axis}=*]"
publish = false

[stage.count_support]
description = "The number of factors in subsamples"
op = "count_stability"
baseline = "@persistence[spec=AO, depth={depth}]"
repeats = "@sample_persistence[*]"

[stage.sample_map]
op = "factor"
scores = "@sample"
design = "@adopted"
structure_of = "@adopted"
publish = false

[stage.cell_support]
description = "The map's cells in subsamples"
op = "cell_stability"
baseline = "@adopted"
fits = "@sample_map[*]"
"#
        )
    }

    /// `None` if there is nothing to set the text against.
    pub fn verdict(&self) -> Option<String> {
        let has_ratings = self
            .answers
            .is_some_and(|it| matches!(it.kind, Kind::Ratings(_)) && it.can_be_factored());
        let ratings = if has_ratings {
            "ratings = \"@responses\"\n"
        } else {
            ""
        };
        let framework = String::from_iter(
            self.grid
                .traits()
                .map(|name| format!("framework = {}\n", quoted(name))),
        );
        (has_ratings || self.grid.backbone > 1).then(|| {
            format!(
                "# ---- Does the text's structure hold, beyond what shuffled texts give?\n\n\
             [stage.verdict]\ndescription = \"The text against chance\"\nop = \"verdict\"\n\
             vectors = \"@embed_items\"\nitems = \"@items\"\n{ratings}{framework}"
            )
        })
    }
}
