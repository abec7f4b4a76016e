//! The `replicate_weights` op, which gives responses one replicate of a survey's weights.

use crate::ops::prelude::*;
use crate::values::ids::id_order;
use crate::values::replicate::Replicate;
use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

/// Gives the responses one replicate of a survey's weights, for standard errors that allow for schools and strata.
///
/// Fit a model to each replicate, and combine the fits with `replicate_errors`. Give one of `cluster_column`, `zone_columns` and `weight_prefix`.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ReplicateWeights {
    /// The responses, with any sampling weights.
    responses: Input<Responses>,
    /// A table with each person's id and the columns that are named here. It may be the file of responses.
    design: Input<Table>,
    /// Its column of the persons' ids. By default `person` or `id`.
    id_column: Option<String>,
    /// Which replicate, from 1. An axis must cover them all.
    replicate: usize,
    /// The column of schools or other clusters. Each replicate leaves one out (the jackknife JK1).
    cluster_column: Option<String>,
    /// The columns of zones and of their halves, 0 and 1, such as TIMSS's `["JKZONE", "JKREP"]`.
    /// Each replicate doubles one zone's half 1 and leaves out its half 0 (JK2).
    zone_columns: Option<[String; 2]>,
    /// What the names of ready-made replicate weights begin with before their number, such as PISA's `W_FSTURWT`.
    weight_prefix: Option<String>,
    /// How the ready-made weights were made, as the survey's manual says.
    method: Option<Method>,
    /// Fay's coefficient, under `brr`: 0.5 in PISA, and 0 for plain half-samples.
    fay: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Method {
    /// The jackknife that leaves out one cluster at a time.
    Jk1,
    /// The paired jackknife, with one replicate for each zone.
    Jk2,
    /// Balanced repeated replication.
    Brr,
}

impl Op for ReplicateWeights {
    const NAME: &'static str = "replicate_weights";
    const REVISION: u32 = 1;
    const OUTPUTS: &'static [Output] = &[
        Output::of::<Responses>(
            "responses.csv",
            "The responses under this replicate's weights, without the persons that it leaves out.",
        )
        .personal(),
        Output::of::<Replicate>(
            "result.json",
            "Which replicate of how many this is, and how they combine.",
        )
        .open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["replicate", "method", "fay"];

    fn check(&self) -> Result<(), Invalid> {
        Invalid::if_zero(self.replicate, "replicate")?;
        let given = [
            self.cluster_column.is_some(),
            self.zone_columns.is_some(),
            self.weight_prefix.is_some(),
        ];
        let problem = "give one of `cluster_column`, `zone_columns` and `weight_prefix`";
        Invalid::unless(
            given.iter().filter(|it| **it).count() == 1,
            "cluster_column",
            problem,
        )?;
        let problem = "is needed with `weight_prefix`, and only with it";
        Invalid::unless(
            self.method.is_some() == self.weight_prefix.is_some(),
            "method",
            problem,
        )?;
        let is_sound = self.fay.is_some() == (self.method == Some(Method::Brr))
            && self.fay.is_none_or(|it| (0.0..1.0).contains(&it));
        Invalid::unless(
            is_sound,
            "fay",
            "is needed with `method = \"brr\"`, and only with it: 0.5 in PISA, and always from 0 to below 1",
        )
    }

    fn preflight(&self, task: &PreflightTask) -> Result<()> {
        task.load(&self.responses).map(drop)
    }

    fn run(&self, task: &Task) -> Result<()> {
        let (responses, table) = (task.load(&self.responses)?, task.load(&self.design)?);
        let design = Design::new(&table, self.id_column.as_deref(), &responses.persons)
            .blame(task, &self.design)?;
        let (weights, method, count) = self
            .weights(&design, &responses)
            .blame(task, &self.design)?;
        let factor = match method {
            Method::Jk1 => (count - 1) as f64 / count as f64,
            Method::Jk2 => 1.0,
            Method::Brr => (count as f64 * (1.0 - self.fay.unwrap_or(0.0)).powi(2)).recip(),
        };
        task.save("responses.csv", &responses.with_weights(weights))?;
        task.save(
            "result.json",
            &Replicate {
                number: self.replicate,
                count,
                factor,
            },
        )
    }
}

impl ReplicateWeights {
    /// Each person's weight, the method, and the number of replicates.
    fn weights(
        &self,
        design: &Design,
        responses: &Responses,
    ) -> Result<(Vec<f64>, Method, usize), String> {
        let own = |person: usize| responses.weights().map_or(1.0, |weights| weights[person]);
        let in_unit = |column: &str| -> Result<(Vec<bool>, usize), String> {
            let cells = design.column(column)?;
            let mut units = Vec::from_iter(BTreeSet::from_iter(&cells));
            units.sort_by_cached_key(|unit| id_order(&ItemId::new(unit.as_ref())));
            self.check_count(units.len())?;
            Ok((
                cells
                    .iter()
                    .map(|it| it == units[self.replicate - 1])
                    .collect(),
                units.len(),
            ))
        };
        if let Some(column) = &self.cluster_column {
            let (is_in, count) = in_unit(column)?;
            let weight = |(person, is_in): (usize, bool)| if is_in { 0.0 } else { own(person) };
            return Ok((
                is_in.into_iter().enumerate().map(weight).collect(),
                Method::Jk1,
                count,
            ));
        }
        if let Some([zones, halves]) = &self.zone_columns {
            let (is_in, count) = in_unit(zones)?;
            let halves = design.numbers(halves, "0 or 1", |half| half == 0.0 || half == 1.0)?;
            let weight = |person: usize| {
                own(person)
                    * if is_in[person] {
                        2.0 * halves[person]
                    } else {
                        1.0
                    }
            };
            return Ok(((0..halves.len()).map(weight).collect(), Method::Jk2, count));
        }
        let prefix = self
            .weight_prefix
            .as_deref()
            .unwrap_or_default()
            .to_lowercase();
        let numbered = |name: &'_ String| {
            Some((
                name.to_lowercase()
                    .strip_prefix(&prefix)?
                    .parse::<usize>()
                    .ok()?,
                name.clone(),
            ))
        };
        let mut columns = Vec::from_iter(design.table.columns().iter().filter_map(numbered));
        // Some surveys number the full weight 0.
        columns.retain(|(number, _)| *number > 0);
        columns.sort();
        self.check_count(columns.len())?;
        let weights = design.numbers(
            &columns[self.replicate - 1].1,
            "a weight of 0 or more",
            |it| it >= 0.0 && it.is_finite(),
        )?;
        Ok((weights, self.method.unwrap_or(Method::Brr), columns.len()))
    }

    fn check_count(&self, count: usize) -> Result<(), String> {
        match count {
            ..2 => Err(format!(
                "this design gives {}, and at least 2 are needed",
                counted(count, "replicate")
            )),
            _ if self.replicate > count => Err(format!(
                "this design gives {count} replicates, so there is no number {}; set `each.replicate = \"1:{count}\"`",
                self.replicate
            )),
            _ => Ok(()),
        }
    }
}

/// The table's row for each person of the responses.
struct Design<'a> {
    table: &'a Table,
    persons: &'a [String],
    rows: Vec<&'a [Cell]>,
}

impl<'a> Design<'a> {
    fn new(
        table: &'a Table,
        id_column: Option<&str>,
        persons: &'a [String],
    ) -> Result<Self, String> {
        let ids = match id_column {
            Some(name) => place(table, name)?,
            None => (place(table, "person").or_else(|_| place(table, "id"))).map_err(
                |_| "there is no column `person` or `id`; name the persons' ids in `id_column`",
            )?,
        };
        let mut by_id = HashMap::new();
        for row in table.rows() {
            if by_id.insert(row[ids].text(), &row[..]).is_some() {
                return Err(format!(
                    "the person `{}` has two rows; keep one",
                    row[ids].text()
                ));
            }
        }
        let row = |person: &String| {
            (by_id.get(person.as_str()).copied())
                .ok_or_else(|| format!("the person `{person}` has no row; the responses and the design need the same column of ids"))
        };
        Ok(Self {
            table,
            persons,
            rows: persons.iter().map(row).collect::<Result<_, _>>()?,
        })
    }

    fn column(&self, name: &str) -> Result<Vec<Cow<'a, str>>, String> {
        let at = place(self.table, name)?;
        let cell = |(row, person): (&&'a [Cell], &String)| {
            Some(row[at].text())
                .filter(|text| !matches!(&**text, "" | "NA"))
                .ok_or_else(|| {
                    format!(
                        "the person `{person}` has no `{name}`; everyone who answered needs one"
                    )
                })
        };
        self.rows.iter().zip(self.persons).map(cell).collect()
    }

    fn numbers(
        &self,
        name: &str,
        wanted: &str,
        is_allowed: impl Fn(f64) -> bool,
    ) -> Result<Vec<f64>, String> {
        let number = |(text, person): (Cow<str>, &String)| {
            (text.parse().ok().filter(|&it| is_allowed(it))).ok_or_else(|| {
                format!("the person `{person}` has `{text}` as `{name}`, which must be {wanted}")
            })
        };
        self.column(name)?
            .into_iter()
            .zip(self.persons)
            .map(number)
            .collect()
    }
}

fn place(table: &Table, name: &str) -> Result<usize, String> {
    let found = table
        .columns()
        .iter()
        .position(|it| it.to_lowercase() == name.to_lowercase());
    found.ok_or_else(|| {
        format!(
            "there is no column `{name}`; the columns are {}",
            first_few(table.columns())
        )
    })
}
