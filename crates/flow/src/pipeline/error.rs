//! Errors that point at the line, and suggest the nearest name.

use super::tree::Span;
use miette::{Diagnostic, LabeledSpan, NamedSource, SourceCode};
use std::fmt;
use std::sync::Arc;

pub type Result<T, E = PipelineError> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct PipelineError(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    message: String,
    help: Option<String>,
    place: Option<(NamedSource<Arc<str>>, std::ops::Range<usize>)>,
}

impl PipelineError {
    pub fn new(message: impl fmt::Display) -> Self {
        Self(Box::new(Details {
            message: message.to_string(),
            help: None,
            place: None,
        }))
    }

    /// An error that has a place if a file, and not the command line, asked for the thing.
    pub(super) fn at(place: Option<&Span>, message: impl fmt::Display) -> Self {
        let mut error = Self::new(message);
        error.0.place = place.map(|Span { source, range }| {
            (
                NamedSource::new(&source.name, Arc::clone(&source.text)),
                range.clone(),
            )
        });
        error
    }

    pub fn help(mut self, help: impl fmt::Display) -> Self {
        self.0.help = Some(help.to_string());
        self
    }

    /// Suggests the known name nearest to `name`, or else lists them.
    pub fn suggest<S: AsRef<str>>(self, name: &str, known: impl IntoIterator<Item = S>) -> Self {
        const LISTED: usize = 30;
        let known: indexmap::IndexSet<String> =
            known.into_iter().map(|it| it.as_ref().into()).collect();
        let listed: Vec<&str> = known.iter().take(LISTED).map(String::as_str).collect();
        let more = if known.len() > LISTED { ", …" } else { "" };
        match nearest(name, known.iter().map(String::as_str)) {
            Some(near) => self.help(format!("did you mean `{near}`?")),
            None if known.is_empty() => self,
            None => self.help(format!("the choices are: {}{more}", listed.join(", "))),
        }
    }
}

/// The known name that `name` is most likely a slip for, if any is close.
fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let distance = |it: &str| strsim::osa_distance(&name.to_lowercase(), &it.to_lowercase());
    let length = name.chars().count();
    let limit = length.div_ceil(3).min(length.saturating_sub(1));
    let scored = known.filter(|it| *it != name).map(|it| (distance(it), it));
    scored
        .filter(|&(distance, _)| distance <= limit)
        .min()
        .map(|(_, it)| it)
}

impl Span {
    pub fn error(&self, message: impl fmt::Display) -> PipelineError {
        PipelineError::at(Some(self), message)
    }
}

impl fmt::Display for PipelineError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for PipelineError {}

impl Diagnostic for PipelineError {
    fn help(&self) -> Option<Box<dyn fmt::Display + '_>> {
        Some(Box::new(self.0.help.as_ref()?))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(&self.0.place.as_ref()?.0)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let (_, range) = self.0.place.as_ref()?;
        Some(Box::new(std::iter::once(LabeledSpan::underline(
            range.clone(),
        ))))
    }
}
