//! The stage graph as a railway: a row per stage, and a track from each down to the stages that read it.

use super::colour::SERIES;
use super::{Drawing, FAINT, RULE, label, px, widest};
use crate::document::{Stage, StageNumber};
use base::wording::counted;
use maud::html;
use std::collections::BTreeSet;

const ROW: f64 = 20.0;
const TRACK: f64 = 14.0;

pub fn draw(stages: &[Stage]) -> Drawing {
    let reads: Vec<BTreeSet<usize>> = (stages.iter())
        .map(|stage| {
            stage
                .lineage
                .inputs
                .iter()
                .flat_map(|input| &input.stages)
                .map(|StageNumber(at)| *at)
                .collect()
        })
        .collect();
    let mut last_reader: Vec<usize> = (0..stages.len()).collect();
    for (reader, reads) in reads.iter().enumerate() {
        reads.iter().for_each(|&read| last_reader[read] = reader);
    }
    // A stage takes the first track that is free and to the right of those that it reads, or continues one that ends at it.
    let (mut busy_until, mut tracks) = (Vec::<usize>::new(), Vec::<usize>::new());
    for (row, reads) in reads.iter().enumerate() {
        let first = reads.iter().map(|&read| tracks[read]).max().unwrap_or(0);
        let is_free =
            |&track: &usize| busy_until[track] < row || busy_until[track] == row && track == first;
        let track = (first..busy_until.len())
            .find(is_free)
            .unwrap_or(busy_until.len());
        busy_until.resize(busy_until.len().max(track + 1), 0);
        busy_until[track] = last_reader[row];
        tracks.push(track);
    }
    let x = |stage: usize| TRACK * (tracks[stage] as f64 + 0.7);
    let y = |row: usize| ROW * (row as f64 + 0.6);
    let colour = |stage: usize| SERIES[tracks[stage] % SERIES.len()];
    let names = TRACK * (busy_until.len() as f64 + 0.7);
    let notes = names + widest(stages.iter().map(|stage| &stage.name)) * 1.1 + 14.0;
    let abouts: Vec<String> = stages
        .iter()
        .map(|stage| format!("{}, {}", stage.op, counted(stage.tasks, "task")))
        .collect();
    let body = html! {
        g fill="none" stroke-width="1.6" {
            @for (row, reads) in reads.iter().enumerate() {
                path d={"M" (px(x(row))) " " (y(row)) "H" (px(names - 4.0))} stroke=(RULE) stroke-width="1" stroke-dasharray="2 3" {}
                @for &read in reads {
                    @let turn = if tracks[read] == tracks[row] { "v7" } else { "q0 7 7 7" };
                    path d={"M" (px(x(read))) " " (y(read)) "V" (y(row) - 7.0) (turn) "H" (px(x(row)))} stroke=(colour(read)) {}
                }
            }
        }
        @for (row, stage) in stages.iter().enumerate() {
            circle cx=(px(x(row))) cy=(y(row)) r="4.2" fill=(colour(row)) stroke="#fff" {}
            a href={"#lineage-" (stage.anchor)} {
                text x=(px(names)) y=(y(row) + 4.0) font-weight="bold" { (label(&stage.name)) }
            }
            text x=(px(notes)) y=(y(row) + 4.0) fill=(FAINT) { (abouts[row]) }
        }
    };
    Drawing {
        table: None,
        width: notes + widest(&abouts) + 12.0,
        height: y(stages.len()),
        body,
    }
}
