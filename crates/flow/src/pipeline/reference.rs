//! The syntax of a reference: `@FILE:stage[axis=label|label, axis=*, *]/OUTPUT`.

use super::error::Result;
use super::tree::Span;

pub struct Reference<'a> {
    /// The pipeline whose stage this is, if not the one that holds the reference.
    pub pipeline: Option<&'a str>,
    pub stage: &'a str,
    pub selectors: Vec<(&'a str, Selector<'a>)>,
    /// A bare `*`: gather every axis that is left.
    pub gathers_rest: bool,
    pub output: Option<&'a str>,
}

pub enum Selector<'a> {
    /// Keeps these labels. A single one also drops the axis.
    Labels(Vec<&'a str>),
    Gather,
}

impl<'a> Reference<'a> {
    /// `text` is without its `@`.
    pub fn parse(text: &'a str, at: &Span) -> Result<Self> {
        let malformed = |problem: &str| {
            let error = at.error(format!("`@{text}` is not a reference: {problem}"));
            error.help("a reference reads like `@stage[axis=label, other=*]/summary.csv`")
        };
        let (name, rest) = text.split_at(text.find(['[', '/']).unwrap_or(text.len()));
        let (inside, rest) = match rest.strip_prefix('[') {
            Some(rest) => rest
                .rsplit_once(']')
                .ok_or_else(|| malformed("its `[` is never closed"))?,
            None => ("", rest),
        };
        let output = match rest.trim() {
            "" => None,
            rest => Some(
                rest.strip_prefix('/')
                    .ok_or_else(|| malformed("only `/FILE` may follow its `]`"))?,
            ),
        };
        let (pipeline, stage) = name
            .rsplit_once(':')
            .map_or((None, name), |(file, stage)| (Some(file), stage));
        let mut reference = Self {
            pipeline,
            stage: stage.trim(),
            selectors: Vec::new(),
            gathers_rest: false,
            output,
        };
        for part in inside
            .split(',')
            .map(str::trim)
            .filter(|part| !part.is_empty())
        {
            if part == "*" {
                reference.gathers_rest = true;
                continue;
            }
            let (axis, labels) = part
                .split_once('=')
                .ok_or_else(|| malformed(&format!("`{part}` has no `=`")))?;
            let (axis, labels) = (axis.trim(), labels.trim());
            if reference.selector(axis).is_some() {
                return Err(malformed(&format!("it names the axis `{axis}` twice")));
            }
            let listed = || Selector::Labels(labels.split('|').map(str::trim).collect());
            reference.selectors.push((
                axis,
                if labels == "*" {
                    Selector::Gather
                } else {
                    listed()
                },
            ));
        }
        Ok(reference)
    }

    pub fn selector(&self, axis: &str) -> Option<&Selector<'a>> {
        self.selectors
            .iter()
            .find(|(named, _)| *named == axis)
            .map(|(_, selector)| selector)
    }

    pub fn gathers(&self) -> bool {
        self.gathers_rest
            || self
                .selectors
                .iter()
                .any(|(_, selector)| matches!(selector, Selector::Gather))
    }
}
