//! The report as one HTML file, with no script and nothing to fetch.

use super::columns::{Column, WRAPPED_WIDTH, panels};
use super::document::{CaptionedTable, Document, Emphasis, Figure, Stage, StageNumber};
use super::finding::{Finding, FindingKind};
use super::lineage;
use super::methods::Methods;
use super::names::Name;
use super::terms::explained;
use base::wording::{counted, first_few, grouped, listed, shortened};
use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use tables::DataError;
use tables::table::Table;

pub const STYLE: &str = include_str!("page.css");
/// The characters that fit across a printed page.
const ROOM: usize = 125;
const MOST_ROWS: usize = 100;
const UNSCROLLED_ROWS: usize = 30;
const FIRST_FINDINGS: usize = 7;
const FITS_A_PHONE: f64 = 520.0;
const MOST_PANELS: usize = 4;

type Set = Result<Markup, DataError>;

pub fn page(document: &Document) -> Result<String, DataError> {
    let with_tables = |is_result| {
        let has_some = |stage: &&Stage| !(stage.tables.is_empty() && stage.left_out.is_empty());
        Vec::from_iter(
            document
                .stages_that_are(is_result)
                .into_iter()
                .filter(has_some),
        )
    };
    let (results, steps) = (with_tables(true), with_tables(false));
    let mut parts = vec![("Findings", findings(document))];
    if !document.unavailable.is_empty() {
        parts.push(("Unavailable results", reasons(document)));
    }
    for section in document
        .sections
        .iter()
        .filter(|section| !section.figures.is_empty())
    {
        let has_leader = section
            .figures
            .iter()
            .any(|it| it.emphasis == Emphasis::Leading);
        let folded_from = if has_leader {
            Emphasis::Secondary
        } else {
            Emphasis::Folded
        };
        let figures = html! { div.figures { @for shown in &section.figures {
            @let body = figure(document, shown)?;
            @if shown.emphasis >= folded_from { details { summary { (shown.title) ": " (shown.subject) } (body) } } @else { (body) }
        } } };
        parts.push((section.heading, figures));
    }
    parts.push(("Methods", methods(&document.methods)));
    if !results.is_empty() {
        let tables = html! {
            ul.contents { @for stage in &results { li { a href={"#tables-" (stage.anchor)} { (stage.title()) } } } }
            @for stage in results { (result(document, stage)?) }
        };
        parts.push(("Tables", tables));
    }
    if !steps.is_empty() {
        parts.push((
            "Steps on the way",
            html! { @for stage in steps { (step(document, stage)?) } },
        ));
    }
    parts.push((
        "Lineage",
        html! { (figure(document, &document.graph)?) (lineage::all(document)) },
    ));
    let anchor = |heading: &str| heading.to_lowercase().replace(' ', "-");
    let tasks = document.stages.iter().map(|stage| stage.tasks).sum();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:";
                link rel="icon" href="data:,";
                title { (document.title) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                header {
                    h1 { (document.title) }
                    p.faint { (counted(document.stages.len(), "stage")) ", " (counted(tasks, "task")) ". Made by itemflow " (base::VERSION) "." }
                }
                nav { @for (heading, _) in &parts { a href={"#" (anchor(heading))} { (heading) } } }
                main { @for (heading, body) in &parts { section id=(anchor(heading)) { h2 { (heading) } (body) } } }
            }
        }
    };
    Ok(page.into_string())
}

/// The answers to a reader's first questions, then the cautions, and then the rest.
fn findings(document: &Document) -> Markup {
    let (mut answers, others): (Vec<_>, Vec<_>) = document
        .findings
        .iter()
        .partition(|it| it.1.question.is_some());
    answers.sort_by_key(|it| it.1.question);
    let of_kind = |kind| Vec::from_iter(others.iter().copied().filter(|it| it.1.kind == kind));
    let [problems, results, cautions] = [
        FindingKind::Problem,
        FindingKind::Result,
        FindingKind::Caution,
    ]
    .map(of_kind);
    let (first, rest) = results.split_at(
        results
            .len()
            .min(FIRST_FINDINGS.saturating_sub(2 * answers.len())),
    );
    let list = |findings: &[&(StageNumber, Finding)]| {
        html! {
            @if !findings.is_empty() { ul.findings {
                @for (StageNumber(at), finding) in findings {
                    @let stage = &document.stages[*at];
                    @let target = if stage.tables.is_empty() { "lineage" } else { "tables" };
                    li.problem[finding.kind == FindingKind::Problem] {
                        (with_code(&finding.sentence)) " " a.small href={"#" (target) "-" (stage.anchor)} title=[finding.evidence] { (stage.name) }
                    }
                }
            } }
        }
    };
    let shown = html! {
        @if document.findings.is_empty() { p { "No stage of this pipeline draws a conclusion. Its tables follow." } }
        (list(&problems))
        @for alike in answers.chunk_by(|a, b| a.1.question == b.1.question) {
            div.answer { @if let Some(question) = alike[0].1.question { h3 { (question.1) } } (list(alike)) }
        }
        (list(first))
        @if !cautions.is_empty() { aside { h3 { "Read with care" } (list(&cautions)) } }
    };
    html! {
        (with_terms(document, shown))
        @if !rest.is_empty() { details.more { summary { (counted(rest.len(), "more finding")) } (with_terms(document, list(rest))) } }
    }
}

fn with_terms(document: &Document, part: Markup) -> Markup {
    html! { (part) (explained(document.terms, &part)) }
}

fn reasons(document: &Document) -> Markup {
    html! { ul { @for (reason, tasks) in &document.unavailable {
        @let names = Vec::from_iter(tasks.iter().map(|it| it.1.clone()));
        @let anchor = tasks.first().map(|(stage, _)| format!("#lineage-{}", document.stages[stage.0].anchor));
        li { a href=[anchor] { (listed(&names, 2)) } ": " (reason) }
    } } }
}

fn methods(methods: &Methods) -> Markup {
    html! {
        p { (methods.paragraph()) }
        @if !methods.references().is_empty() {
            ul.small { @for reference in methods.references() { li { (reference.text()) } } }
            p.small.links { a download="references.bib" href={"data:application/x-bibtex;charset=utf-8;base64," (BASE64_STANDARD.encode(methods.bibtex()))} { "BibTeX" } }
        }
    }
}

fn links(name: &Name, table: &Table, stage: Option<&Stage>) -> Set {
    let csv = BASE64_STANDARD.encode(table.to_csv()?);
    Ok(html! {
        span.links {
            @if let Some(stage) = stage { a.lineage href={"#lineage-" (stage.anchor)} { "Lineage" } }
            a download={(name) ".csv"} href={"data:text/csv;charset=utf-8;base64," (csv)} { "CSV" }
        }
    })
}

/// Sets what stands between backticks as code.
fn with_code(sentence: &str) -> Markup {
    html! { @for (at, part) in sentence.split('`').enumerate() {
        @if at % 2 == 1 { code { (part) } } @else { (part) }
    } }
}

fn figure(document: &Document, figure: &Figure) -> Set {
    let (stage, drawing) = (
        figure.stage.map(|StageNumber(at)| &document.stages[at]),
        &figure.drawing,
    );
    let caption = html! { p { (figure.caption) " " (links(&figure.name, &figure.data, stage)?) } };
    let body = drawing.table.clone().unwrap_or_else(|| html! {
        @if drawing.width > FITS_A_PHONE { p.sideways.faint.small { "Scroll sideways for the rest." } }
        div.drawing { (drawing.svg(figure.title)) }
    });
    let terms = explained(
        document.terms,
        &html! { code { (figure.subject) } (caption) (body) },
    );
    Ok(html! {
        figure.whole[drawing.table.is_some()] id={"figure-" (figure.name)} style={"--width:" (drawing.width.ceil()) "px"} {
            figcaption { h3 { (figure.title) } p.subject { code { (figure.subject) } } (caption) @if stage.is_some() { (terms) } }
            (body)
            @if let Some(companion) = &figure.companion { (captioned_table(document, companion, stage)?) }
        }
    })
}

fn result(document: &Document, stage: &Stage) -> Set {
    let (first, others) = stage.tables.split_at(stage.tables.len().min(1));
    Ok(html! {
        article id={"tables-" (stage.anchor)} {
            h3 { (stage.title()) }
            @for table in first { (captioned_table(document, table, Some(stage))?) }
            @if !others.is_empty() {
                details { summary { (counted(others.len(), "more table")) } @for table in others { (captioned_table(document, table, Some(stage))?) } }
            }
            (left_out(stage))
        }
    })
}

fn step(document: &Document, stage: &Stage) -> Set {
    Ok(html! {
        details.step {
            summary { (stage.title()) " " span.faint { (stage.op) ", " (counted(stage.tasks, "task")) } }
            // A link to an element inside a closed `details` opens it.
            div id={"tables-" (stage.anchor)} { @for table in &stage.tables { (captioned_table(document, table, Some(stage))?) } (left_out(stage)) }
        }
    })
}

fn left_out(stage: &Stage) -> Markup {
    html! { @for (file, reason) in &stage.left_out { p.faint.small { "In the results folder only: " code { (file) } ", which " (reason) "." } } }
}

fn captioned_table(document: &Document, captioned: &CaptionedTable, stage: Option<&Stage>) -> Set {
    let (panels, rows) = (
        panels(captioned, MOST_ROWS, ROOM),
        captioned.table.rows().len(),
    );
    let (shown, cut) = panels.split_at(panels.len().min(MOST_PANELS));
    let is_shown = |name: &&String| shown.iter().flatten().any(|it| it.name == **name);
    let cut = Vec::from_iter(
        cut.iter()
            .flatten()
            .map(|it| &it.name)
            .filter(|it| !is_shown(it)),
    );
    let body = html! {
        p.caption { code { (captioned.name) } " " (captioned.about) " " (links(&captioned.name, &captioned.table, stage)?) }
        @if rows == 0 { p.faint.small { "This table has no rows." } }
        @for panel in shown.iter().filter(|_| rows > 0) { div.scroll.tall[rows > UNSCROLLED_ROWS] { (table(panel)) } }
        @if rows > MOST_ROWS { p.faint.small { "The first " (MOST_ROWS) " of " (grouped(rows)) " rows; " (grouped(rows - MOST_ROWS)) " are missing here. The CSV has them all." } }
        @else if rows > UNSCROLLED_ROWS { p.faint.small.hint { (rows) " rows: scroll for the rest." } }
        @if !cut.is_empty() { p.faint.small { "Only the CSV has these columns: " (first_few(&cut)) "." } }
    };
    Ok(html! { div.exhibit id={"table-" (captioned.name)} { (with_terms(document, body)) } })
}

fn table(columns: &[Column]) -> Markup {
    let rows = columns.first().map_or(0, |column| column.cells.len());
    let class = |column: &Column| match column.longest() {
        _ if column.is_numeric => Some("n"),
        ..=WRAPPED_WIDTH => None,
        _ => Some("long"),
    };
    let classes: Vec<_> = columns.iter().map(class).collect();
    html! {
        table {
            thead { tr { @for (column, class) in columns.iter().zip(&classes) {
                th class=[class] scope="col" { @for part in column.name.split_inclusive('_') { (part) wbr; } }
            } } }
            tbody { @for row in 0..rows { tr { @for (column, class) in columns.iter().zip(&classes) {
                td class=[class] { (shortened(&column.cells[row], 2000)) }
            } } } }
        }
    }
}
