//! A table as LaTeX, to `\input` in a document that loads booktabs and longtable.

use super::columns::{Column, WRAPPED_WIDTH, panels};
use super::document::CaptionedTable;
use base::wording::shortened;

/// The characters that fit across an article's page in `\footnotesize`.
const ROOM: usize = 76;
/// A longer table may break across pages.
const ROWS_ON_A_PAGE: usize = 40;

pub fn table(captioned: &CaptionedTable) -> String {
    let panels = panels(captioned, usize::MAX, ROOM);
    let rows = |panel: &Vec<Column>| panel.first().map_or(0, |column| column.cells.len());
    let is_long = panels.iter().map(|panel| rows(panel) + 4).sum::<usize>() > ROWS_ON_A_PAGE
        || panels
            .iter()
            .flatten()
            .any(|column| column.longest() > 2 * WRAPPED_WIDTH);
    let caption = format!(
        "\\caption{{{}}}\\label{{tab:{}}}",
        escaped(&captioned.title),
        captioned.name
    );
    let mut lines = vec![format!(
        "% Needs \\usepackage{{booktabs{}}}",
        if is_long { ",longtable" } else { "" }
    )];
    lines.push(match is_long {
        true => "{\\footnotesize".into(),
        false => format!("\\begin{{table}}[htbp]\n\\centering\\footnotesize\n{caption}"),
    });
    for (number, panel) in panels
        .iter()
        .enumerate()
        .filter(|(_, panel)| !panel.is_empty())
    {
        let alignment: String = panel.iter().map(alignment).collect();
        let head = format!("\\toprule\n{}\n\\midrule", row(panel.iter().map(heading)));
        lines.push(match (is_long, number) {
            (true, 0) => format!("\\begin{{longtable}}{{{alignment}}}\n{caption}\\\\\n{head}\n\\endfirsthead\n{head}\n\\endhead"),
            // Each longtable counts as a table, though a panel only continues one.
            (true, _) => format!("\\addtocounter{{table}}{{-1}}\n\\begin{{longtable}}{{{alignment}}}\n{head}\n\\endhead"),
            (false, _) => format!("\\par\\medskip\n\\begin{{tabular}}{{{alignment}}}\n{head}"),
        });
        lines.extend(
            (0..rows(panel)).map(|at| row(panel.iter().map(|column| cell(&column.cells[at])))),
        );
        lines.push(format!(
            "\\bottomrule\n\\end{{{}}}",
            if is_long { "longtable" } else { "tabular" }
        ));
    }
    lines.push(if is_long { "}\n" } else { "\\end{table}\n" }.into());
    lines.join("\n")
}

fn alignment(column: &Column) -> &'static str {
    match column.longest() {
        _ if column.is_numeric => "r",
        ..=WRAPPED_WIDTH => "l",
        _ => "p{0.45\\linewidth}",
    }
}

fn row(cells: impl Iterator<Item = String>) -> String {
    format!("{} \\\\", Vec::from_iter(cells).join(" & "))
}

fn heading(column: &Column) -> String {
    let words: Vec<String> = column.name.split('_').map(escaped).collect();
    if column.name.chars().count() <= column.longest()
        || words.len() == 1
        || words.contains(&String::new())
    {
        return escaped(&column.name);
    }
    format!(
        "\\shortstack[{}]{{{}}}",
        if column.is_numeric { 'r' } else { 'l' },
        words.join("\\\\")
    )
}

fn cell(text: &str) -> String {
    match text
        .strip_prefix('-')
        .filter(|_| super::columns::number(text).is_some())
    {
        Some(magnitude) => format!("$-${magnitude}"),
        None => escaped(text),
    }
}

fn escaped(text: &str) -> String {
    let mut safe = String::new();
    for character in shortened(text, usize::MAX).chars() {
        match character {
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => safe.extend(['\\', character]),
            // After `\\` or a rule, a bracket or a star would be read as its argument.
            '[' | ']' | '*' => safe.extend(['{', character, '}']),
            '-' if safe.ends_with('-') => safe += "{}-",
            '\\' => safe += "\\textbackslash{}",
            '~' => safe += "\\textasciitilde{}",
            '^' => safe += "\\textasciicircum{}",
            '<' => safe += "\\textless{}",
            '>' => safe += "\\textgreater{}",
            '|' => safe += "\\textbar{}",
            // pdfLaTeX knows none of these, which statistics and mathematics items are full of.
            _ => match SYMBOLS.iter().find(|(symbol, _)| *symbol == character) {
                Some((_, command)) => safe += &format!("${command}$"),
                None => safe.push(character),
            },
        }
    }
    safe
}

const SYMBOLS: [(char, &str); 15] = [
    ('−', "-"),
    ('≤', "\\le"),
    ('≥', "\\ge"),
    ('≠', "\\ne"),
    ('≈', "\\approx"),
    ('√', "\\surd"),
    ('∞', "\\infty"),
    ('∠', "\\angle"),
    ('α', "\\alpha"),
    ('β', "\\beta"),
    ('θ', "\\theta"),
    ('π', "\\pi"),
    ('φ', "\\phi"),
    ('χ', "\\chi"),
    ('Δ', "\\Delta"),
];
