//! How well text places, screens and chooses items, on real questionnaires. It prints the tables of docs/drafts.md.
//!
//! `cargo bench --bench drafts`, with the data of pipelines/calibration in ../shared/data. `ITEMFLOW_CACHE` may name a cache that has the vectors.

use ndarray::Array1;
use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use tables::table::Table;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;
type Row = BTreeMap<String, String>;

const WITH_TRAITS: [&str; 5] = ["big5", "bfi2", "spi", "hsq", "sd3"];

fn number(row: &Row, column: &str) -> f64 {
    match row.get(column).map(String::as_str) {
        Some("TRUE") => 1.0,
        Some("FALSE") => 0.0,
        cell => cell.and_then(|it| it.parse().ok()).unwrap_or(f64::NAN),
    }
}

fn mean<'a>(rows: impl IntoIterator<Item = &'a Row>, of: impl Fn(&Row) -> f64) -> f64 {
    Array1::from_iter(rows.into_iter().map(of))
        .mean()
        .unwrap_or(f64::NAN)
}

fn having<'a>(rows: &'a [Row], column: &'a str, value: &'a str) -> impl Iterator<Item = &'a Row> {
    rows.iter().filter(move |row| row[column] == value)
}

fn print_row(name: &str, values: impl IntoIterator<Item = f64>) {
    println!(
        "| {name} |{}",
        String::from_iter(values.into_iter().map(|it| format!(" {it:.3} |")))
    );
}

fn main() -> Outcome<()> {
    let (root, out) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir()?);
    let status = Command::new(env!("CARGO_BIN_EXE_itemflow"))
        .arg("run")
        .arg(root.join("pipelines/calibration/benchmark.toml"))
        .args([
            "--set",
            &format!("data={}", root.join("../shared/data").display()),
            "--out",
        ])
        .arg(out.path())
        .status()?;
    if !status.success() {
        return Err("the benchmark's pipeline failed".into());
    }
    let read = |file: &str| -> Outcome<Vec<Row>> {
        let table = Table::read(&std::fs::read(out.path().join(file))?)?;
        let row = |cells: &Vec<tables::table::Cell>| {
            table
                .columns()
                .iter()
                .cloned()
                .zip(cells.iter().map(|it| it.text().into_owned()))
                .collect()
        };
        Ok(table.rows().iter().map(row).collect())
    };

    let (own, others) = (read("left_out/table.csv")?, read("placements/table.csv")?);
    println!(
        "\n| bank | on their own trait | fit none: mathematics | humour | future consequences |"
    );
    for bank in WITH_TRAITS {
        let of_bank = Vec::from_iter(having(&others, "bank", bank).cloned());
        let unplaced = ["timss", "hsq", "cfcs"].map(|drafts| {
            mean(having(&of_bank, "stranger", drafts), |it| {
                f64::from(it["trait"] == "fits none")
            })
        });
        print_row(
            bank,
            [mean(having(&own, "bank", bank), |it| number(it, "is_own"))]
                .into_iter()
                .chain(unplaced),
        );
    }

    let (banks, columns) = (
        read("calibration/held_out.csv")?,
        ["items", "cosine_r", "r", "coverage"],
    );
    println!("\n| bank | {} |", columns.join(" | "));
    banks
        .iter()
        .for_each(|row| print_row(&row["bank"], columns.map(|it| number(row, it))));
    print_row(
        "mean",
        columns.map(|column| mean(&banks, |it| number(it, column))),
    );
    let pairs = |row: &Row| number(row, "items") * (number(row, "items") - 1.0);
    println!(
        "Coverage over all pairs: {:.3}",
        mean(&banks, |it| pairs(it) * number(it, "coverage")) / mean(&banks, pairs)
    );
    let scales = read("calibration/scales.csv")?;
    println!(
        "α of {} scales: mean error {:.3}, coverage {:.3}. Keying right: {:.3}",
        scales.len(),
        mean(&scales, |it| (number(it, "alpha") - number(it, "observed"))
            .abs()),
        mean(&scales, |it| f64::from(
            (number(it, "alpha_lower")..number(it, "alpha_upper"))
                .contains(&number(it, "observed"))
        )),
        mean(&scales, |it| number(it, "keyed_alike")) / mean(&scales, |it| number(it, "items")),
    );

    let (forms, columns) = (
        read("forms/table.csv")?,
        ["r_full", "random_r_full", "alpha", "full_alpha"],
    );
    println!(
        "\n| four items a trait, chosen by | {} |",
        columns.join(" | ")
    );
    for by in ["ratings", "text"] {
        print_row(
            by,
            columns.map(|column| mean(having(&forms, "by", by), |it| number(it, column))),
        );
    }

    let columns = [
        "r2_leave_one_group_out",
        "rmse",
        "rmse_of_mean",
        "beats_mean",
    ];
    println!("\n| TIMSS | {} |", columns.join(" | "));
    for row in read("parameter_errors/table.csv")? {
        print_row(&row["target"], columns.map(|it| number(&row, it)));
    }
    Ok(())
}
