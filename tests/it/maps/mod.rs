//! Reading and comparing maps, and the variants that do so.
//!
//! The expected numbers of the two small maps here were computed in R 4, from the formulas, with `cor` and base arithmetic.

mod central;
mod comparing;
mod other_banks;
mod reading;
mod sampling;
mod variants;

use crate::support::Project;
use serde_json::{Value, json};
use std::collections::BTreeMap;

type Row = BTreeMap<String, String>;

/// Stands for a present cell among the PIPs.
const P: f64 = -1.0;

/// A bifactor fit to write as a file: per item its id, general loading, and each group's loading and PIP.
#[derive(Clone)]
struct SmallMap(Vec<SmallRow>);
type SmallRow = (&'static str, f64, Vec<(f64, f64)>);

fn map_a() -> SmallMap {
    SmallMap(vec![
        ("a", 0.8, vec![(0.6, P), (0.1, 0.2)]),
        ("b", 0.7, vec![(0.5, 0.9), (-0.3, 0.6)]),
        ("c", 0.9, vec![(0.4, 0.95), (0.0, 0.1)]),
        ("d", 0.6, vec![(0.05, 0.3), (0.5, P)]),
        ("e", 0.5, vec![(-0.2, 0.55), (0.6, 0.99)]),
        ("f", 0.75, vec![(0.0, 0.05), (0.4, 0.8)]),
    ])
}

/// Like [`map_a`], with the groups exchanged, one of them reversed, and the items in another order and case.
fn map_b() -> SmallMap {
    SmallMap(vec![
        ("F", 0.8, vec![(-0.3, 0.7), (0.25, 0.6)]),
        ("E", 0.6, vec![(-0.5, 0.97), (-0.1, 0.4)]),
        ("D", 0.5, vec![(-0.6, P), (0.1, 0.2)]),
        ("C", 0.85, vec![(-0.1, 0.2), (0.3, 0.85)]),
        ("B", 0.75, vec![(0.1, 0.3), (0.55, P)]),
        ("A", 0.7, vec![(0.0, 0.1), (0.5, P)]),
    ])
}

impl SmallMap {
    /// With groups that are these columns of its own.
    fn columns(mut self, columns: &[usize]) -> Self {
        for (_, _, groups) in &mut self.0 {
            *groups = columns.iter().map(|&column| groups[column]).collect();
        }
        self
    }

    fn json(&self) -> Value {
        let k = self.0[0].2.len();
        let items: Vec<_> = self.0.iter().map(|row| row.0).collect();
        let factors: Vec<_> = (1..=k).map(|group| format!("S{group}")).collect();
        let (mut loadings, mut pips, mut cells) = (Vec::new(), Vec::new(), Vec::new());
        for (_, general, groups) in &self.0 {
            let all = || std::iter::once((*general, P)).chain(groups.iter().copied());
            let free = || all().map(|(_, pip)| (pip != P).then_some(pip));
            loadings.push(Value::from_iter(all().map(|(loading, _)| loading)));
            pips.push(Value::from_iter(free()));
            cells.push(Value::from_iter(
                free().skip(1).map(|pip| pip.map_or(1, |_| -1)),
            ));
        }
        let phi = (0..=k).map(|row| Value::from_iter((0..=k).map(|at| f64::from(at == row))));
        let with_general = [&["G".to_owned()], &factors[..]].concat();
        json!({
            "structure": "bifactor", "spike_path": [0.001], "pip_threshold": 0.5, "iterations": [9],
            "converged": true, "retried": false, "elbo": 0.0, "words": 12, "log_likelihood": 0.0,
            "parameters": 1, "aic": 0.0, "bic": 0.0, "df": 1, "srmr": 0.0,
            "items": items, "factors": with_general, "loadings": loadings, "pip": pips,
            "phi": Value::from_iter(phi), "uniqueness": vec![0.1; items.len()],
            "design": { "items": items, "factors": factors, "cells": cells, "backbone": k, "k_by_hand": false },
        })
    }
}

/// A project with a bank, the two maps, spoilt copies of them, and a pipeline of the one stage `s`.
fn small_project(stage: &str) -> Project {
    let project = Project::with(&[
        ("p.toml", &format!("[stage.s]\n{stage}")),
        (
            "items.csv",
            "id,text,domain,stem\nf,F?,y,alone\ne,E?,y,shop\nd,D?,y,shop\nc,C?,x,\nb,B?,x,\na,A?,x,\n",
        ),
    ]);
    let (mut shorter, mut unconverged) = (map_b(), map_b().json());
    shorter.0.pop();
    unconverged["converged"] = false.into();
    for (name, fit) in [
        ("a", map_a().json()),
        ("b", map_b().json()),
        ("narrow", map_b().columns(&[0]).json()),
        ("twins", map_a().columns(&[0, 0]).json()),
        ("shorter", shorter.json()),
        ("unconverged", unconverged),
    ] {
        project.write(&format!("{name}.json"), fit.to_string());
    }
    project
}

/// Runs a project's `p.toml`, and reads an output of its stage `s`.
#[track_caller]
fn output(project: &Project, file: &str) -> Vec<Row> {
    project.run(&["p.toml"]);
    project.rows(&format!("results/p/s/{file}"))
}

/// `expected` reads `column=value, …`. Numbers must agree to nine places.
#[track_caller]
fn assert_row(row: &Row, expected: &str) {
    for (column, wanted) in expected.split(", ").map(|it| it.split_once('=').unwrap()) {
        let agrees = match (row[column].parse::<f64>(), wanted.parse::<f64>()) {
            (Ok(found), Ok(wanted)) => (found - wanted).abs() < 1e-9,
            _ => row[column] == wanted,
        };
        assert!(agrees, "{column} is not `{wanted}` in {row:?}");
    }
}
