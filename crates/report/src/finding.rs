//! What a stage found, as the terminal, the report, `--json` and `diff` all show it.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    /// Something went wrong, so a result is missing or must not be used.
    Problem,
    Result,
    /// A result stands, but says less than it may seem to.
    Caution,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub sentence: String,
    /// The stage's output that shows it.
    pub evidence: Option<&'static str>,
    pub question: Option<Question>,
}

/// What a reader asks first. A report opens with the answers, in the order of these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Question(pub u8, pub &'static str);

impl Serialize for Question {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.1.serialize(to)
    }
}

impl Finding {
    pub fn result(sentence: impl Into<String>) -> Self {
        Self::new(FindingKind::Result, sentence)
    }

    pub fn caution(sentence: impl Into<String>) -> Self {
        Self::new(FindingKind::Caution, sentence)
    }

    pub fn problem(sentence: impl Into<String>) -> Self {
        Self::new(FindingKind::Problem, sentence)
    }

    fn new(kind: FindingKind, sentence: impl Into<String>) -> Self {
        Self {
            kind,
            sentence: sentence.into(),
            evidence: None,
            question: None,
        }
    }

    pub fn answering(self, question: Question) -> Self {
        Self {
            question: Some(question),
            ..self
        }
    }

    pub fn shown_in(self, output: &'static str) -> Self {
        Self {
            evidence: Some(output),
            ..self
        }
    }
}
