//! Explains the terms that occur in a part of the page, beside that part.

use maud::{Markup, html};
use std::collections::HashSet;

/// A term's spellings, the usual one first, and what it means.
pub struct Term(pub &'static [&'static str], pub &'static str);

/// The meanings of those `terms` that a reader sees in `part`.
pub(crate) fn explained(terms: &[Term], part: &Markup) -> Markup {
    // Text is escaped, so a bracket is always a tag's.
    let unbroken = part.0.replace("<wbr>", "");
    let text = Vec::from_iter(
        unbroken
            .split('<')
            .filter_map(|it| Some(it.split_once('>')?.1)),
    )
    .join(" ");
    let words = HashSet::<&str>::from_iter(text.split(|it: char| !it.is_alphanumeric()));
    let occurs = |spelling: &&str| match spelling.chars().all(char::is_alphanumeric) {
        true => words.contains(spelling),
        false => text.contains(spelling),
    };
    let used = Vec::from_iter(terms.iter().filter(|it| it.0.iter().any(occurs)));
    html! { @if !used.is_empty() { p.terms { @for Term(spellings, meaning) in used { dfn { (spellings[0]) } ": " (meaning) ". " } } } }
}
