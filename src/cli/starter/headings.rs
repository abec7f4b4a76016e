//! Reads the items' ids and wording out of the headings that survey programs write.

use std::collections::HashMap;

/// What programs add about a response, in lower case and with letters alone.
const ABOUT_RESPONSE: [&str; 38] = [
    "startdate",
    "enddate",
    "status",
    "ipaddress",
    "progress",
    "durationinseconds",
    "finished",
    "recordeddate",
    "responseid",
    "responseset",
    "recipientlastname",
    "recipientfirstname",
    "recipientemail",
    "externalreference",
    "locationlatitude",
    "locationlongitude",
    "distributionchannel",
    "userlanguage",
    "timestamp",
    "id",
    "person",
    "submitdate",
    "datesubmitted",
    "lastpage",
    "startlanguage",
    "seed",
    "datestarted",
    "datelastaction",
    "recordid",
    "redcapeventname",
    "eventname",
    "redcaprepeatinstrument",
    "redcaprepeatinstance",
    "repeatinstance",
    "complete",
    "totalscore",
    "weight",
    "scale",
];
/// Parts of the names of Qualtrics' timers, display orders and text boxes, and of REDCap's states and check boxes.
const NO_ANSWERS: [&str; 9] = [
    " Click",
    "_Click",
    "_Page",
    "_DO_",
    "_TEXT",
    "_complete",
    "___",
    "(choice=",
    " [Feedback]",
];
const DEMOGRAPHICS: [&str; 18] = [
    "age",
    "old",
    "gender",
    "sex",
    "education",
    "educ",
    "edu",
    "income",
    "ethnicity",
    "race",
    "marital",
    "employment",
    "country",
    "consent",
    "group",
    "condition",
    "wave",
    "grade",
];
/// Google Forms' ending for the column of a question's marks.
const MARKS: &str = " [Score]";

#[derive(Default)]
pub struct Heading {
    /// The file's short name for the column, if it has one.
    pub code: Option<String>,
    pub wording: Option<String>,
    /// What the rows of one grid of questions share: its stem, or the start of their codes.
    pub grid: Option<String>,
    /// The marks that a right answer earns, where Moodle's heading says so.
    pub most_marks: Option<f64>,
    pub holds_marks: bool,
    /// Whether a program wrote the column, and no person.
    pub is_about_response: bool,
}

impl Heading {
    /// For each column's name, and the label that the file has beside it.
    pub fn of_all(columns: &[(&str, Option<&str>)]) -> Vec<Self> {
        let mut headings =
            Vec::from_iter(columns.iter().map(|&(name, label)| Self::of(name, label)));
        let mut uses = HashMap::<String, usize>::new();
        for text in headings.iter().filter_map(|it| it.wording.as_deref()) {
            stems(text).for_each(|(stem, _)| *uses.entry(stem.into()).or_default() += 1);
        }
        for heading in &mut headings {
            let text = heading.wording.clone().unwrap_or_default();
            let shared = stems(&text).filter(|(stem, _)| uses[*stem] > 1);
            if let Some((stem, row)) = shared.max_by_key(|(stem, _)| (uses[*stem], stem.len())) {
                (heading.grid, heading.wording) =
                    (Some(stem.trim().into()), Some(row.trim().into()));
            }
        }
        headings
    }

    fn of(name: &str, label: Option<&str>) -> Self {
        if let Some((number, most)) = moodle_question(name) {
            return Self {
                code: Some(format!("Q{number}")),
                most_marks: Some(most),
                holds_marks: true,
                ..Self::default()
            };
        }
        let is_sentence = |text: &str| {
            text.contains(char::is_whitespace) || !text.is_ascii() && text.chars().count() > 5
        };
        // LimeSurvey's "code. text".
        let is_code = |code: &str| {
            !is_sentence(code)
                && code.starts_with(char::is_alphabetic)
                && code.contains(|it: char| it.is_ascii_digit() || it == '[')
        };
        let (code, text) = match (label, name.split_once(". ").filter(|it| is_code(it.0))) {
            (Some(label), _) => (Some(name), Some(label).filter(|label| *label != name)),
            (None, Some((code, text))) => (Some(code), Some(text)),
            (None, None) if is_sentence(name) => (None, Some(name.trim_end_matches(MARKS))),
            (None, None) => (Some(name), None),
        };
        let letters = name
            .split(". ")
            .next()
            .unwrap_or_default()
            .to_lowercase()
            .replace(|it: char| !it.is_alphanumeric(), "");
        let one_line = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
        Self {
            code: code.map(String::from),
            wording: text.map(|it| one_line(it.trim_end_matches(" - Selected Choice"))),
            grid: code.and_then(code_of_grid).map(String::from),
            most_marks: None,
            holds_marks: name.ends_with(MARKS),
            is_about_response: ABOUT_RESPONSE.contains(&letters.as_str())
                || NO_ANSWERS.iter().any(|part| name.contains(part)),
        }
    }

    /// Whether it asks who answers, and not what they think.
    pub fn is_demographic(&self) -> bool {
        let has_term = |text: &str| {
            (text.to_lowercase().split(|it: char| !it.is_alphabetic()))
                .any(|word| DEMOGRAPHICS.contains(&word))
        };
        let asks = |text: &&str| {
            text.split(' ').count() <= 3
                || ["What ", "Which ", "How old", "Please ", "Do you consent"]
                    .iter()
                    .any(|it| text.starts_with(it))
        };
        self.code.as_deref().is_some_and(has_term)
            || self.wording.as_deref().filter(asks).is_some_and(has_term)
    }

    pub fn is_attention_check(&self) -> bool {
        let text = self.wording.as_deref().unwrap_or_default().to_lowercase();
        let orders = ["select", "choose", "answer"]
            .iter()
            .any(|it| text.contains(it));
        text.contains("attention check")
            || orders
                && (text.contains("paying attention")
                    || text.contains("agree") && text.starts_with("please"))
    }
}

/// Each way to part a heading into a grid's stem and its row: `stem [row]` in Google Forms and LimeSurvey, `stem - row` in Qualtrics.
fn stems(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let bracketed = text
        .strip_suffix(']')
        .into_iter()
        .flat_map(|open| parted(open, "["));
    bracketed
        .chain(parted(text, " - "))
        .filter(|(_, row)| !row.trim().is_empty())
}

fn parted<'a>(text: &'a str, mark: &'static str) -> impl Iterator<Item = (&'a str, &'a str)> {
    text.match_indices(mark)
        .map(move |(at, _)| (&text[..at], &text[at + mark.len()..]))
}

/// `Q1` of `Q1_3` and of `Q1[SQ003]`.
fn code_of_grid(code: &str) -> Option<&str> {
    let numbered = || {
        code.rsplit_once('_')
            .filter(|(_, row)| row.parse::<u16>().is_ok())
    };
    Some(code.split_once('[').or_else(numbered)?.0)
}

/// The number and the most marks in `Q. 3 /2.00`, or in `F 3 /2,00`.
fn moodle_question(name: &str) -> Option<(u16, f64)> {
    let (question, most) = name.split_once(" /")?;
    let (_, number) = question
        .split_once(' ')
        .filter(|(letters, _)| letters.len() <= 3)?;
    Some((number.parse().ok()?, most.replace(',', ".").parse().ok()?))
}
