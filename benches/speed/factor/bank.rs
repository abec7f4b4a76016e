//! Writes a simulated bank of any size, whose items have a general factor and one group factor each.

use crate::measure::Outcome;
use numerics::statistics::random::stream;
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

const DIMENSIONS: usize = 384;
const ANCHORS: usize = 3;
const MISSING_SHARE: f64 = 0.05;

pub struct Bank {
    groups: usize,
    /// Each item's general and group loading. Items are dealt to the groups in turn.
    loadings: Vec<[f64; 2]>,
    random: ChaCha8Rng,
}

impl Bank {
    /// Writes `items.csv`, `anchors.csv`, `design.csv` and `vectors.csv`, and the same items again as drafts.
    pub fn write(folder: &Path, items: usize, groups: usize) -> Outcome<Self> {
        let mut random = stream("itemflow benchmark bank", 1, 0);
        let mut draw = |_| {
            [
                random.random_range(0.3..0.5),
                random.random_range(0.45..0.7),
            ]
        };
        let mut bank = Self {
            groups,
            loadings: (0..items).map(&mut draw).collect(),
            random,
        };
        let mut listed = "id,text,trait,half,keying,stem\n".to_owned();
        let mut anchors = "framework,category,rank,item\n".to_owned();
        let mut design = format!("item{}\n", cells(groups, |group| format!("g{group:02}")));
        let mut vectors = format!("id{}\n", cells(DIMENSIONS, |at| format!("v{at}")));
        let dimensions = Vec::from_iter((0..DIMENSIONS).flat_map(|_| bank.row()));
        for item in 0..items {
            let (group, rank) = (item % groups, item / groups);
            let keying = if rank % 3 == 2 { -1 } else { 1 };
            let stem = if item < 2 { "shared" } else { "" };
            listed += &format!(
                "i{item},Item {item},g{group:02},h{},{keying},{stem}\n",
                item % 2
            );
            if rank < ANCHORS {
                anchors += &format!("trait,g{group:02},{},i{item}\n", rank + 1);
            }
            let cell = |at| {
                if at == group && rank < ANCHORS {
                    "1"
                } else {
                    "-1"
                }
                .into()
            };
            design += &format!("i{item}{}\n", cells(groups, cell));
            let coordinate = |at: usize| format!("{:.6}", dimensions[at * items + item]);
            vectors += &format!("i{item}{}\n", cells(DIMENSIONS, coordinate));
        }
        let files = [
            ("drafts", listed.replace("\ni", "\nd")),
            ("draft-vectors", vectors.replace("\ni", "\nd")),
            ("items", listed),
            ("anchors", anchors),
            ("design", design),
            ("vectors", vectors),
        ];
        for (name, text) in files {
            fs::write(folder.join(format!("{name}.csv")), text)?;
        }
        Ok(bank)
    }

    pub fn write_scores(&mut self, file: &Path, words: usize) -> Outcome<()> {
        self.write_rows(file, "word", words, |value, _| {
            Some((value * 1e5).round() / 1e6)
        })
    }

    /// From 1 to 5, with some missing.
    pub fn write_ratings(&mut self, file: &Path, persons: usize) -> Outcome<()> {
        self.write_rows(file, "person", persons, |value, chance| {
            (chance > MISSING_SHARE).then(|| (value * 1.2 + 3.0).round().clamp(1.0, 5.0))
        })
    }

    pub fn write_answers(&mut self, file: &Path, persons: usize) -> Outcome<()> {
        self.write_rows(file, "person", persons, |value, _| {
            Some(f64::from(value > 0.0))
        })
    }

    /// `cell` gets an item's standard normal value, and a uniform one.
    fn write_rows(
        &mut self,
        file: &Path,
        label: &str,
        rows: usize,
        cell: fn(f64, f64) -> Option<f64>,
    ) -> Outcome<()> {
        let mut file = BufWriter::new(File::create(file)?);
        writeln!(
            file,
            "{label}{}",
            cells(self.loadings.len(), |item| format!("i{item}"))
        )?;
        for row in 0..rows {
            write!(file, "r{row}")?;
            for value in self.row() {
                match cell(value, self.random.random()) {
                    Some(number) => write!(file, ",{number}")?,
                    None => write!(file, ",")?,
                }
            }
            writeln!(file)?;
        }
        Ok(file.flush()?)
    }

    fn row(&mut self) -> Vec<f64> {
        let mut normal = || self.random.sample::<f64, _>(StandardNormal);
        let (general, groups) = (normal(), Vec::from_iter((0..self.groups).map(|_| normal())));
        let items = self.loadings.iter().zip(groups.iter().cycle());
        let value = |(&[on_general, on_group], group): (&[f64; 2], &f64)| {
            let unique = (1.0 - on_general.powi(2) - on_group.powi(2)).sqrt();
            on_general * general + on_group * group + unique * normal()
        };
        items.map(value).collect()
    }
}

/// Cells of a row, each behind a comma.
fn cells(count: usize, cell: impl Fn(usize) -> String) -> String {
    (0..count).flat_map(|at| [",".into(), cell(at)]).collect()
}
