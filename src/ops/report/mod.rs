//! The `report` op.

mod figures;
mod findings;
mod lineage;
mod rows;
mod study;
mod tables;

use flow::engine::{Halt, Op, Output, Task};
use flow::store::Digest;
use report::document::{Document, Figure, Stage};
use report::names::Names;
use report::{drawing, latex, page, workbook};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use study::Study;

/// Writes the study as one HTML page that works offline: findings, figures, tables and their lineage.
///
/// It covers the pipeline's other `targets` and what they need, or else every stage, and takes its
/// titles from the `description` of the pipeline and of each stage. `itemflow run --open` shows it.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Report {
    /// Shows the items' text beside the map, and the tables that quote it.
    #[serde(default = "yes")]
    item_text: bool,
    /// Stages whose private tables to show, such as a script's. Rows of persons are shown only through a `table` stage.
    #[serde(default)]
    reveal: std::collections::BTreeSet<String>,
}

fn yes() -> bool {
    true
}

impl Op for Report {
    const NAME: &'static str = "report";
    const REVISION: u32 = 2;
    const READS_OUTLINE: bool = true;
    const OUTPUTS: &'static [Output] = &[
        Output::file("report.html", "The report, as one file."),
        Output::file("tables.xlsx", "Its tables, a sheet each."),
        Output::file("tables/", "Its tables as LaTeX, for booktabs."),
        Output::file("figures/", "Its figures as SVG."),
    ];
    const OPEN_PARAMETERS: &'static [&'static str] = &["item_text", "reveal"];

    fn cost(&self) -> f64 {
        0.2
    }

    fn built_in(&self) -> Vec<(&'static str, String)> {
        vec![
            ("itemflow", base::VERSION.into()),
            ("style", Digest::of(page::STYLE.as_bytes()).to_string()),
        ]
    }

    fn run(&self, task: &Task) -> Result<(), Halt> {
        let document = document(&Study::new(task, self)?)?;
        for exhibit in document.exhibits() {
            task.write(
                &format!("tables/{}.tex", exhibit.name),
                latex::table(exhibit).as_bytes(),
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

fn document(study: &Study) -> Result<Document, Halt> {
    let (mut anchors, mut stages) = (Names::for_files(), Vec::new());
    for stage in study.stages() {
        let (tables, left_out) = tables::of(stage)?;
        stages.push(Stage {
            name: stage.name.clone(),
            anchor: anchors.take(&stage.name),
            description: stage.description.clone(),
            op: stage.op.name,
            tasks: stage.tasks.len(),
            is_result: stage.is_result(),
            tables,
            left_out,
            unavailable: lineage::unavailable(stage),
            lineage: lineage::of(stage)?,
        });
    }
    let graph = Figure {
        name: study.name("stage-graph"),
        title: "The stage graph", subject: String::new(), texts: Vec::new(),
        caption: "A track runs down from each stage to those that read it. A name leads to that stage's lineage.".into(),
        drawing: drawing::graph::draw(&stages),
        data: lineage::graph_table(&stages),
        companion: None,
        stage: None,
        folded: false,
    };
    Ok(Document {
        title: study
            .outline
            .description
            .clone()
            .unwrap_or("Study report".into()),
        findings: findings::findings(study)?,
        cautions: findings::cautions(study)?,
        sections: figures::sections(study)?,
        stages,
        graph,
        sources: study.outline.sources.iter().map(lineage::source).collect(),
    })
}
