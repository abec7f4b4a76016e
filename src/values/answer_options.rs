//! Splits an item's answer options, such as `A) 8 m | B) 12 m`, and finds the one that a key names.

use tables::sheet::truth;

/// The option that a one-letter key names. Any other key is an answer already.
pub(super) fn spelled_out<'a>(key: &'a str, options: &'a str) -> Option<&'a str> {
    let letter = match key.as_bytes() {
        [letter] if letter.is_ascii_alphabetic() => letter.to_ascii_uppercase(),
        _ => return Some(key),
    };
    let lettered = lettered_options(options);
    let plain = plain_options(options);
    // A letter that is skipped leaves the options after it inside the one before.
    let is_labelled = |text: &str| ('A'..='J').any(|letter| after_label(text, letter).is_some());
    if lettered
        .last()
        .is_some_and(|last| last.split(SEPARATORS).skip(1).any(is_labelled))
    {
        return None;
    }
    // T and F, among the two options of true and false.
    let options = if lettered.len() > 1 {
        &lettered
    } else {
        &plain
    };
    let is_same_truth = |text: &&&str| truth(key).is_some_and(|it| truth(text) == Some(it));
    if let Some(text) = options
        .iter()
        .find(is_same_truth)
        .filter(|_| options.len() == 2)
    {
        return Some(text);
    }
    let position = usize::from(letter - b'A');
    match (lettered.len(), plain.len()) {
        (2.., _) => lettered
            .get(position)
            .or(lettered.iter().find(|text| **text == key))
            .copied(),
        _ if plain.contains(&key) => Some(key),
        (0, 2..) => plain.get(position).copied(),
        _ => None,
    }
}

const SEPARATORS: [char; 2] = ['|', '\n'];

/// The options, if they can be told apart.
pub(super) fn option_texts(options: &str) -> Option<Vec<&str>> {
    [lettered_options(options), plain_options(options)]
        .into_iter()
        .find(|texts| texts.len() > 1)
}

fn plain_options(options: &str) -> Vec<&str> {
    let texts = options.split(SEPARATORS).map(str::trim);
    texts.filter(|text| !text.is_empty()).collect()
}

/// The texts of `A) … | B) …`. A bar that no next letter follows is part of a text, as in |x|.
fn lettered_options(options: &str) -> Vec<&str> {
    let mut texts = Vec::new();
    let mut rest = after_label(options, 'A');
    for letter in 'B'..='[' {
        let Some(text) = rest else { break };
        let mut bars = text.match_indices(SEPARATORS);
        let next = bars.find_map(|(at, _)| Some((at, after_label(&text[at + 1..], letter)?)));
        texts.push(text[..next.map_or(text.len(), |(end, _)| end)].trim());
        rest = next.map(|(_, rest)| rest);
    }
    texts
}

/// What follows `A)`, `(A)`, `A.` or `A:`, in either case.
pub(super) fn after_label(text: &str, letter: char) -> Option<&str> {
    let text = text.trim_start().trim_start_matches('(');
    let rest = text.strip_prefix([letter, letter.to_ascii_lowercase()])?;
    rest.trim_start().strip_prefix([')', '.', ':'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_letter_finds_its_option_or_nothing() {
        for (key, options, wanted) in [
            ("B", "A) 8 m | B) 12 m | C) 3 m", Some("12 m")),
            ("a", "A) |x| + 1 | B) |x|", Some("|x| + 1")),
            ("B", "A) |x| + 1 | B) |x|", Some("|x|")),
            ("B", "(a) B\n(b) A", Some("A")),
            ("x", "A. x | B. y", Some("x")),
            ("C", "red | green | blue", Some("blue")),
            ("C", "C | B | A", Some("C")),
            ("12 m", "A) 8 m | B) 12 m", Some("12 m")),
            ("E", "A) 8 m | B) 12 m", None),
            ("B", "| red | green | blue |", Some("green")),
            ("B", "red\n\ngreen\n\nblue", Some("green")),
            ("B", "A) 1 | B) 2 | D) 4", None),
            ("B", "A) |x| | B) 2(|y|)", Some("2(|y|)")),
            ("T", "A) True | B) False", Some("True")),
            ("A", "A) 8 m; B) 12 m", None),
        ] {
            assert_eq!(spelled_out(key, options), wanted, "{key} of {options}");
        }
    }
}
