//! Numbers and lists as a sentence has them.

/// `46,089`.
pub fn grouped(count: usize) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}

/// `1 task`, `2,760 tasks`.
pub fn counted(count: usize, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        grouped(count),
        if count == 1 { "" } else { "s" }
    )
}

/// `a; b; and 3 more`.
pub fn listed(names: &[String], most: usize) -> String {
    let more = (names.len() > most).then(|| format!("and {} more", names.len() - most));
    Vec::from_iter(names.iter().take(most).cloned().chain(more)).join("; ")
}

/// `0.81 to 0.99`, or one value if the ends read the same.
pub fn span(values: impl IntoIterator<Item = f64>, decimals: usize) -> Option<String> {
    let ends = values.into_iter().map(|value| (value, value));
    let (least, most) = ends.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
    let [least, most] = [least, most].map(|value| match decimals {
        0 if value >= 0.0 => grouped(value.round() as usize),
        _ => format!("{value:.decimals$}"),
    });
    Some(if least == most {
        least
    } else {
        format!("{least} to {most}")
    })
}

/// On one line, without the control characters that XML forbids, and cut to `most` characters.
pub fn shortened(text: &str, most: usize) -> String {
    let is_break =
        |it: char| it.is_whitespace() || it.is_control() || matches!(it, '\u{fffe}' | '\u{ffff}');
    let line = Vec::from_iter(text.split(is_break).filter(|word| !word.is_empty())).join(" ");
    if line.chars().count() <= most {
        return line;
    }
    line.chars()
        .take(most.saturating_sub(1))
        .chain(['…'])
        .collect()
}

/// A list short enough for a message.
pub fn first_few(names: &[impl std::fmt::Display]) -> String {
    const SHOWN: usize = 10;
    let shown: Vec<String> = names.iter().take(SHOWN).map(ToString::to_string).collect();
    match names.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// `a`, `a and b`, `a, b and c`, with a count in place of any past the tenth.
pub fn joined(names: &[impl std::fmt::Display]) -> String {
    match names {
        // A name such as `data and chance` would run into its neighbours.
        [others @ .., last]
            if (1..10).contains(&others.len())
                && names.iter().any(|it| it.to_string().contains(" and ")) =>
        {
            format!(
                "{}; and {last}",
                Vec::from_iter(others.iter().map(ToString::to_string)).join("; ")
            )
        }
        [others @ .., last] if (1..10).contains(&others.len()) => {
            format!("{} and {last}", first_few(others))
        }
        _ => first_few(names),
    }
}
