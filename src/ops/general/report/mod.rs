//! The `report` op: collects what every stage presents, and has it laid out.

mod lineage;
mod tables;

use crate::ops::prelude::*;
use crate::ops::shared::terms::TERMS;
use flow::engine::present::{Disclosure, Study};
use flow::store::Digest;
use report::document::{Document, Section, Stage};
use report::finding::FindingKind;
use report::methods::Methods;
use report::names::Names;
use report::{drawing, latex, page, workbook};
use std::collections::BTreeMap;

/// Writes the study as one HTML page that works offline: findings, figures, tables and their lineage.
///
/// It covers the pipeline's other `targets` and what they need, or else every stage, and takes its
/// titles from the `description` of the pipeline and of each stage. `itemflow run --open` shows it.
#[serde_inline_default]
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Report {
    /// Shows the items' text beside the map, and the tables that quote it.
    #[serde_inline_default(true)]
    item_text: bool,
    /// Stages whose private tables to show, such as a script's. Rows of persons are shown only through a `table` stage.
    #[serde(default)]
    reveal: std::collections::BTreeSet<String>,
}

impl Op for Report {
    const NAME: &'static str = "report";
    const REVISION: u32 = 2;
    const COST: f64 = 0.2;
    const READS_OUTLINE: bool = true;
    const OUTPUTS: &'static [Output] = &[
        Output::file("report.html", "The report, as one file."),
        Output::file("tables.xlsx", "Its tables, a sheet each."),
        Output::file("tables/", "Its tables as LaTeX, for booktabs."),
        Output::file("figures/", "Its figures as SVG."),
Output::file("references.bib", "The works that its methods paragraph cites.").open(),
Output::file("open/report.html", "The report with only what is open, and so without the items' text. An export carries this one.").open(),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["item_text", "reveal"];

    fn built_in(&self) -> Vec<(&'static str, String)> {
        vec![
            ("itemflow", base::VERSION.into()),
            ("style", Digest::of(page::STYLE.as_bytes()).to_string()),
        ]
    }

    fn run(&self, task: &Task) -> Result<()> {
        let (item_text, revealed) = (self.item_text, &self.reveal);
        let study = Study::new(
            task,
            Disclosure {
                item_text,
                revealed,
            },
        )?;
        if let Some(name) = revealed
            .iter()
            .find(|name| study.stages().all(|it| it.name != **name))
        {
            return Err(TaskError::failed(format!(
                "`reveal` names `{name}`, which is not a stage that the report covers"
            )));
        }
        let open = Study::new(
            task,
            Disclosure {
                item_text: false,
                revealed: &Default::default(),
            },
        )
        .and_then(|it| document(&it))?;
        task.write("open/report.html", page::page(&open)?.as_bytes())?;
        let document = document(&study)?;
        let references = document.methods.bibtex();
        if !references.is_empty() {
            task.write("references.bib", references.as_bytes())?;
        }
        for table in document.tables() {
            task.write(
                &format!("tables/{}.tex", table.name),
                latex::table(table).as_bytes(),
            )?;
        }
        for figure in document.figures() {
            let svg = figure.drawing.svg(figure.title).into_string();
            task.write(&format!("figures/{}.svg", figure.name), svg.as_bytes())?;
        }
        task.write("tables.xlsx", &workbook::workbook(&document)?)?;
        task.write("report.html", page::page(&document)?.as_bytes())
    }
}

fn document(study: &Study) -> Result<Document> {
    let numbers = BTreeMap::from_iter(study.stages().map(|it| (it.name.clone(), it.number())));
    let findings = study.findings();
    let mut unavailable = lineage::unavailable(study);
    unavailable.retain(|(reason, _)| findings.iter().all(|it| it.reason.as_ref() != Some(reason)));
    let findings = Vec::from_iter(
        findings
            .into_iter()
            .map(|it| (numbers[&it.stage], it.finding)),
    );
    let (mut anchors, mut names, mut stages) = (Names::for_files(), Names::for_files(), Vec::new());
    for stage in study.stages() {
        let is_result = stage.is_final()
            || (findings.iter())
                .any(|(of, it)| *of == stage.number() && it.kind == FindingKind::Result);
        let (tables, left_out) = tables::of(stage, is_result, &mut names)?;
        stages.push(Stage {
            name: stage.name.clone(),
            anchor: anchors.take(&stage.name),
            description: stage.description.clone(),
            op: stage.op.name,
            tasks: stage.tasks.len(),
            is_result,
            tables,
            left_out,

            lineage: lineage::of(stage)?,
        });
    }
    let caption = "A track runs down from each stage to those that read it. A name leads to that stage's lineage.";
    let graph = Figure {
        name: names.take("stage-graph"),
        title: "The stage graph",
        ..Figure::new(
            caption,
            drawing::graph::draw(&stages),
            lineage::graph_table(&stages),
        )
    };
    Ok(Document {
        title: (study.outline.description.clone()).unwrap_or("Study report".into()),
        findings,
        unavailable,
        methods: methods(study),
        terms: TERMS,
        sections: sections(study, &mut names)?,
        stages,
        graph,
        sources: study.outline.sources.iter().map(lineage::source).collect(),
    })
}

/// A sentence for each op that has one, in the order of registration.
fn methods(study: &Study) -> Methods {
    let mut stages = Vec::from_iter(study.stages().filter(|it| it.available().next().is_some()));
    stages.sort_by_key(|stage| stage.op.position);
    let sentence = |alike: &[StageView]| {
        let method = alike[0].op.method?;
        Some((method.filled(alike)?, method.references))
    };
    Methods(
        stages
            .chunk_by(|a, b| a.op.position == b.op.position)
            .filter_map(sentence)
            .collect(),
    )
}

/// Every figure that the published stages' ops promise, under its heading.
fn sections(study: &Study, names: &mut Names) -> Result<Vec<Section>> {
    let mut stages = Vec::from_iter(study.stages().filter(|stage| stage.published));
    stages.sort_by_key(|stage| stage.op.position);
    let mut sections = BTreeMap::<_, Vec<Figure>>::new();
    for (stage, spec) in stages
        .into_iter()
        .flat_map(|it| it.op.figures.iter().map(move |spec| (it, spec)))
    {
        let figures = match (spec.draw)(stage) {
            Err(TaskError::Unavailable(_)) => continue,
            figures => figures?,
        };
        for mut figure in figures {
            if figure.subject.is_empty() {
                figure.subject = stage.name.clone();
            }
            let mut name = |kind: &str| match figure.subject.starts_with(kind) {
                true => names.take(&figure.subject),
                false => names.take(&format!("{kind}-{}", figure.subject)),
            };
            figure.name = name(spec.name);
            if let Some(table) = &mut figure.companion {
                table.name = name(&table.name.to_string());
                table.title = format!("{}: {}", table.title, figure.subject);
            }
            (figure.title, figure.stage) = (spec.title, Some(stage.number()));
            sections.entry(spec.section).or_default().push(figure);
        }
    }
    let section = |(heading, mut figures): (flow::engine::present::Section, Vec<Figure>)| {
        figures.sort_by_key(|it| it.emphasis != Emphasis::Leading);
        Section {
            heading: heading.1,
            figures,
        }
    };
    Ok(sections.into_iter().map(section).collect())
}
