//! `itemflow table`: prints one table of all a stage's tasks, as CSV or as typed columns.

use super::output::listed;
use super::prelude::*;
use super::published::{PublishedTask, WhichRun, refused, table_names};
use crate::ops::shared::labelled::stack;
use crate::ops::shared::stacked::UNAVAILABLE;
use flow::engine::Member;
use flow::store::{Labels, natural_order};
use indexmap::{IndexMap, IndexSet};
use std::borrow::Cow;
use std::collections::BTreeSet;
use tables::table::{Cell, Table, write_csv};

/// The columns of ids in itemflow's file formats. They are text whatever they hold, so that any two tables join.
const ID_COLUMNS: [&str; 4] = ["id", "item", "person", "word"];

#[derive(clap::Args)]
pub struct TableArgs {
    #[command(flatten)]
    run: WhichRun,
    /// The stage that made it
    stage: String,
    /// The table's name, as `itemflow results` lists it [default: summary, table, or the only one]
    table: Option<String>,
    /// Only the tasks with this label; may be repeated
    #[arg(long = "where", value_name = "AXIS=LABEL", value_parser = label)]
    labels: Vec<(String, String)>,
    /// One task's loadings or the like as a matrix: a row per item and a column per factor
    #[arg(long)]
    wide: bool,
    /// Print the columns with their types, as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
enum ColumnType {
    Text,
    Flag,
    Integer,
    Number,
}

/// Cells stay as the CSV file spells them, since JSON has no `Inf`.
#[derive(serde::Serialize)]
struct Column<'a> {
    name: &'a str,
    r#type: ColumnType,
    cells: Vec<Option<Cow<'a, str>>>,
}

pub fn table(args: &TableArgs, cache: &CacheArgs) -> Result<Status, Refusal> {
    let (published, stage) = (args.run.find(cache)?, &args.stage);
    let all = published.stages.get(stage).ok_or_else(|| {
        let stages = Vec::from_iter(published.stages.keys().map(String::as_str));
        refused(match stages.is_empty() {
            true => "that run published nothing".into(),
            false => format!(
                "that run published no stage `{stage}`; it has {}",
                stages.join(", ")
            ),
        })
    })?;
    let tasks = args.tasks(all)?;
    let name = args.table_name(all)?;
    let (mut members, mut names) = (Vec::new(), BTreeSet::from(ID_COLUMNS.map(String::from)));
    for task in tasks {
        let value = match (task.record.unavailable(), published.table(task, name)?) {
            (Some(reason), _) if args.wide => return Err(no_result(&task.logged.name(), reason)),
            (Some(reason), _) => Err(reason.to_owned()),
            (None, Some(table)) => Ok(table),
            (None, None) => continue,
        };
        names.extend(published.name_columns(task, name)?);
        let labels = match args.wide {
            true => Labels::default(),
            false => task.logged.labels.clone(),
        };
        members.push(Member { labels, value });
    }
    if members.is_empty() {
        return Err(refused(format!(
            "those tasks of `{stage}` wrote no table `{name}`"
        )));
    }
    members.sort_by(|a, b| a.labels.cmp(&b.labels));
    let mut table = stack(members).table;
    if table
        .rows()
        .iter()
        .all(|row| row.last() == Some(&Cell::Empty))
    {
        table.remove_column(UNAVAILABLE);
    }
    if args.wide
        && table.columns().len() > 2
        && column(&table, 1, &names).r#type == ColumnType::Text
    {
        table = spread(&table).ok_or_else(|| {
            refused(format!(
                "--wide needs one row for each pair of values in the first two columns of `{name}`"
            ))
        })?;
        names = table.columns().iter().take(1).cloned().collect();
    }
    if args.json {
        say_json(&Vec::from_iter(
            (0..table.columns().len()).map(|at| column(&table, at, &names)),
        ));
    } else {
        write_csv(table.columns(), table.rows(), std::io::stdout().lock()).ok();
    }
    Ok(Status::Done)
}

impl TableArgs {
    fn tasks<'a>(&self, all: &'a [PublishedTask]) -> Result<Vec<&'a PublishedTask>, Refusal> {
        let is_asked = |task: &&PublishedTask| {
            let has = |(axis, label): &(String, String)| {
                task.logged
                    .labels
                    .get(axis)
                    .is_some_and(|own| is_same_label(own, label))
            };
            self.labels.iter().all(has)
        };
        let tasks = Vec::from_iter(all.iter().filter(is_asked));
        match tasks.len() {
            0 => Err(refused(format!(
                "no task of `{}` has those labels; {}",
                self.stage,
                axes(all.iter())
            ))),
            2.. if self.wide => Err(refused(format!(
                "`{}` has {} to choose from, so say which with `where`; {}",
                self.stage,
                counted(tasks.len(), "task"),
                axes(tasks.into_iter())
            ))),
            _ => Ok(tasks),
        }
    }

    fn table_name<'a>(&self, tasks: &'a [PublishedTask]) -> Result<&'a str, Refusal> {
        let (stage, names) = (&self.stage, table_names(tasks));
        let found = match &self.table {
            Some(name) => names.get(name.strip_suffix(".csv").unwrap_or(name)),
            None if names.len() == 1 => names.first(),
            None => names.get("summary").or(names.get("table")),
        };
        let reason = tasks.iter().find_map(|task| task.record.unavailable());
        let all = Vec::from_iter(names.iter().copied()).join(", ");
        found.copied().ok_or_else(|| match (reason, &self.table) {
            (Some(reason), _) if names.is_empty() => no_result(stage, reason),
            _ if names.is_empty() => refused(format!("`{stage}` has no tables")),
            (_, Some(name)) => refused(format!("`{stage}` has no table `{name}`; it has {all}")),
            (_, None) => refused(format!("name one of the tables of `{stage}`: {all}")),
        })
    }
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    let (axis, label) = text.split_once('=').ok_or("write it as in k=4")?;
    Ok((axis.into(), label.into()))
}

/// R and Python spell numbers and truth values in their own ways.
fn is_same_label(own: &str, asked: &str) -> bool {
    let is_same_number = (own.parse::<f64>()).is_ok_and(|own| asked.parse() == Ok(own));
    own == asked
        || is_same_number
        || matches!(own, "true" | "false") && own.eq_ignore_ascii_case(asked)
}

fn no_result(name: &str, reason: &str) -> Refusal {
    refused(format!("`{name}` has no result: {reason}"))
}

/// Names each axis with its labels.
fn axes<'a>(tasks: impl Iterator<Item = &'a PublishedTask>) -> String {
    const MOST_LISTED: usize = 12;
    let mut axes = IndexMap::<&str, IndexSet<&str>>::new();
    for (axis, label) in tasks.flat_map(|task| task.logged.labels.iter()) {
        axes.entry(axis).or_default().insert(label);
    }
    let described = axes.into_iter().map(|(axis, mut labels)| {
        labels.sort_by(|a, b| natural_order(a, b));
        format!(
            "{axis} ({})",
            listed(
                &Vec::from_iter(labels.into_iter().map(String::from)),
                MOST_LISTED
            )
        )
    });
    match Vec::from_iter(described).join(", ") {
        text if text.is_empty() => "it has no axes".into(),
        text => format!("its axes are {text}"),
    }
}

fn column<'a>(table: &'a Table, at: usize, names: &BTreeSet<String>) -> Column<'a> {
    let name = &table.columns()[at];
    let texts = table.rows().iter().map(|row| row[at].text());
    // A script in R writes these for a missing number.
    let is_missing = |text: &str| matches!(text, "" | "NA" | "NaN");
    let all = |is: fn(&str) -> bool| texts.clone().all(|text| is_missing(&text) || is(&text));
    let r#type = match () {
        _ if names.contains(name) => ColumnType::Text,
        _ if all(|text| report::number(text).is_some()) => {
            match all(|text| text.parse::<i64>().is_ok()) {
                true => ColumnType::Integer,
                false => ColumnType::Number,
            }
        }
        _ if all(|text| matches!(text, "TRUE" | "FALSE")) => ColumnType::Flag,
        _ => ColumnType::Text,
    };
    let is_given =
        |text: &Cow<str>| !(text.is_empty() || r#type != ColumnType::Text && is_missing(text));
    let cells = texts.map(|text| Some(text).filter(is_given)).collect();
    Column {
        name,
        r#type,
        cells,
    }
}

/// The third column's cells, with a row for each value of the first and a column for each of the second.
fn spread(long: &Table) -> Option<Table> {
    let columns = IndexSet::<Cow<str>>::from_iter(long.rows().iter().map(|row| row[1].text()));
    let mut rows = IndexMap::<Cow<str>, Vec<Option<&Cell>>>::new();
    for row in long.rows() {
        let cells = rows
            .entry(row[0].text())
            .or_insert_with(|| vec![None; columns.len()]);
        if cells[columns.get_index_of(&row[1].text())?]
            .replace(&row[2])
            .is_some()
        {
            return None;
        }
    }
    let mut wide = Table::new(
        [long.columns()[0].as_str()]
            .into_iter()
            .chain(columns.iter().map(|it| &**it)),
    );
    for (name, cells) in rows {
        let cells = cells
            .into_iter()
            .map(|cell| cell.cloned().unwrap_or(Cell::Empty));
        wide.push([Cell::from(&*name)].into_iter().chain(cells).collect());
    }
    Some(wide)
}
