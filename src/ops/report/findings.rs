//! The sentences that open the report, and the cautions that apply to them.

use super::figures::agreement_table;
use super::rows::{numbers, rows, spoken};
use super::study::{Stage, Study};
use crate::data::fit::Fit;
use crate::data::scores::Unit;
use base::wording::{counted, span};
use flow::engine::{FINDINGS_FILE, Halt};
use report::document::Finding;
use std::collections::HashSet;
use tables::table::Table;

/// The ops of the main study, in the order in which their findings are told. Others follow.
const STORY: [&str; 8] = [
    "scores",
    "census",
    "persistence",
    "compare_structures",
    "adopt",
    "compare_pairs",
    "hull",
    "compare_models",
];
/// With more tasks than this, a stage's findings are for its tables to tell.
const MOST_TOLD: usize = 4;

pub fn findings(study: &Study) -> Result<Vec<Finding>, Halt> {
    let mut stages = Vec::from_iter(study.stages().filter(|stage| stage.published));
    stages.sort_by_key(|stage| {
        STORY
            .iter()
            .position(|op| *op == stage.op.name)
            .unwrap_or(STORY.len())
    });
    let (mut findings, mut closings) = (Vec::new(), HashSet::new());
    for stage in stages {
        let texts = stated(stage)?
            .into_iter()
            .chain(derived(stage)?)
            .chain(gaps(stage));
        // Several ops may close with the same reminder, which once is enough.
        let texts = texts.map(|text| match text.trim().rsplit_once(". ") {
            Some((start, closing))
                if !closing.contains(char::is_numeric) && !closings.insert(closing.to_owned()) =>
            {
                format!("{start}.")
            }
            _ => text,
        });
        findings.extend(texts.map(|text| Finding {
            text,
            stage: stage.number(),
        }));
    }
    Ok(findings)
}

/// What the op itself wrote.
fn stated(stage: Stage) -> Result<Vec<String>, Halt> {
    let mut texts = Vec::new();
    let steps = stage
        .steps()
        .filter(|_| stage.tasks.len() <= MOST_TOLD && stage.withheld(FINDINGS_FILE).is_none());
    for (step, cited) in steps.filter_map(|step| Some((step, step.output(FINDINGS_FILE)?))) {
        let text = without_references(&String::from_utf8_lossy(&stage.study.task.bytes(&cited)?));
        texts.push(if step.labels.is_empty() {
            text
        } else {
            format!(
                "For {}: {text}",
                Vec::from_iter(step.labels.iter().map(|(axis, label)| spoken(axis, label)))
                    .join(", ")
            )
        });
    }
    Ok(texts)
}

/// `G-DINA[origin=pcfa, depth=4]` becomes `G-DINA (pcfa, depth 4)`.
fn without_references(text: &str) -> String {
    let mut parts = text.split('[');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |plain, part| {
        let labels = part.split_once(']').and_then(|(labels, rest)| {
            let named = labels.split(", ").map(|pair| {
                pair.split_once('=')
                    .map(|(axis, label)| spoken(axis, label))
            });
            Some(format!(
                " ({}){rest}",
                named.collect::<Option<Vec<_>>>()?.join(", ")
            ))
        });
        plain + &labels.unwrap_or_else(|| format!("[{part}"))
    })
}

/// A sentence for an op that states no finding, or has too many tasks to state them all.
fn derived(stage: Stage) -> Result<Option<String>, Halt> {
    if let Some(table) = agreement_table(stage)?
        .filter(|_| stage.op.name == "table" || stage.tasks.len() > MOST_TOLD)
    {
        return Ok(agreement(&table));
    }
    let tells =
        ["scores", "persistence", "hull", "factor", "gdina", "irt"].contains(&stage.op.name);
    let Some(summary) = tells
        .then(|| stage.stacked("summary.csv"))
        .transpose()?
        .flatten()
    else {
        return Ok(None);
    };
    let table = &summary.table;
    let range = |column| span(numbers(table, column), 0);
    Ok(match stage.op.name {
        "scores" => range("items").zip(range("words")).map(|(items, words)| {
            format!("{items} items were scored against {words} corpus words.")
        }),
        "persistence" if stage.is_result() => {
            let columns = table
                .columns()
                .iter()
                .filter(|name| name.starts_with("k_p_"));
            Some(
                match span(columns.flat_map(|column| numbers(table, column)), 0) {
                    Some(counts) => {
                        format!("Where a factor count persists in wider fits, it is {counts}.")
                    }
                    None => "No factor count persists in wider fits.".into(),
                },
            )
        }
        "persistence" => None,
        "hull" => range("changed_items").map(|changed| match stage.available().count() {
            1 => format!("Hull changed the Q matrix in {changed} of its rows."),
            count => format!("Hull changed {changed} items' rows in each of {count} Q matrices."),
        }),
        _ => fits(stage, table),
    })
}

fn fits(stage: Stage, table: &Table) -> Option<String> {
    let fitted = stage.available().count();
    let unconverged = rows(table)
        .filter(|row| row.text("converged") == "FALSE")
        .count();
    let model = match stage.op.name {
        "factor" => "factor model",
        "irt" => "2PL model",
        _ => "diagnostic model",
    };
    let bic = numbers(table, "bic").chain(numbers(table, "BIC")).next();
    match (unconverged, fitted, bic) {
        (1, 1, _) => Some(format!("The {model} did not converge.")),
        (1.., ..) => Some(format!(
            "{unconverged} of {} did not converge.",
            counted(fitted, model)
        )),
        // A study that draws conclusions need not say that each of its fits went well.
        _ if stage
            .study
            .stages()
            .any(|it| it.published && it.op.name != "responses" && it.has_findings()) =>
        {
            None
        }
        (_, 1, Some(bic)) => Some(format!("The {model} converged, with a BIC of {bic:.1}.")),
        _ => Some(format!("All {} converged.", counted(fitted, model))),
    }
}

fn agreement(table: &Table) -> Option<String> {
    let groups = span(numbers(table, "min_group_phi"), 2)
        .map(|phi| format!("the least congruence of a group factor is {phi}"));
    let general = span(numbers(table, "general_r"), 2)
        .map(|r| format!("the general factors correlate at {r}"));
    let parts = Vec::from_iter(general.into_iter().chain(groups));
    let collisions = match rows(table).filter(|row| row.flag("collision")).count() {
        0 => String::new(),
        count => format!(" In {count} of them two factors take the same partner."),
    };
    let comparisons = counted(table.rows().len(), "comparison");
    (!parts.is_empty()).then(|| {
        format!(
            "Over {comparisons} of maps, {}.{collisions}",
            parts.join(", and ")
        )
    })
}

/// An end of the study that has no result at all.
fn gaps(stage: Stage) -> Option<String> {
    let is_told = STORY.contains(&stage.op.name) || stage.study.stages().count() <= MOST_TOLD;
    let reason = stage
        .tasks
        .first()?
        .unavailable()
        .filter(|_| is_told && stage.available().next().is_none())?;
    Some(format!(
        "The stage {} has no result: {}.",
        stage.name,
        reason.trim_end_matches('.')
    ))
}

pub fn cautions(study: &Study) -> Result<Vec<&'static str>, Halt> {
    let has = |op: &str| {
        study
            .stages()
            .any(|stage| stage.op.name == op && stage.available().next().is_some())
    };
    let (mut is_text_side, mut by_hand) = (false, false);
    for step in study
        .stages()
        .filter(|stage| stage.op.name == "factor")
        .filter_map(|stage| stage.available().next())
    {
        if let Some(fit) = step.open::<Fit>("result.json")? {
            is_text_side |= fit.unit() == Unit::Word;
            by_hand |= fit.design.k_by_hand;
        }
    }
    let cautions = [
        (
            is_text_side,
            "On the text side, BIC and the fit indices are descriptive. Words share one encoder and one corpus, so they are not an independent sample, and a gap in BIC is not a Bayes factor.",
        ),
        (
            is_text_side,
            "A selected cell says that an item's text goes with a factor. It is not a cognitive requirement, and its PIP is not the probability of one. An imposed cell was set by the design.",
        ),
        (
            by_hand,
            "The number of factors was set by hand, not found by persistence.",
        ),
        (
            has("hull") && has("compare_models"),
            "A Q matrix that Hull revised on the same responses has an advantage that AIC and BIC do not charge for.",
        ),
        (
            has("simulate"),
            "This study has simulated responses. A table's lineage shows whether it rests on them.",
        ),
    ];
    Ok(cautions
        .into_iter()
        .filter_map(|(applies, text)| applies.then_some(text))
        .collect())
}
