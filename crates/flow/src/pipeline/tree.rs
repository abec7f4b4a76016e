//! TOML values that remember where they were written.

use super::error::Result;
use indexmap::IndexMap;
use std::cell::Cell;
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// A pipeline file, or one `--set`.
pub struct Source {
    pub name: String,
    pub text: Arc<str>,
    /// What its relative paths start from.
    pub folder: PathBuf,
    /// Whether a `${…}` has taken its value from here, and whether one took an axis's label instead.
    pub read: Cell<bool>,
    pub shadowed: Cell<bool>,
}

impl Source {
    pub fn new(name: String, text: &str, folder: PathBuf) -> Rc<Self> {
        Rc::new(Self {
            name,
            text: text.into(),
            folder,
            read: false.into(),
            shadowed: false.into(),
        })
    }
}

#[derive(Clone)]
pub struct Span {
    pub source: Rc<Source>,
    pub range: Range<usize>,
}

#[derive(Clone)]
pub struct Node {
    pub value: Value,
    pub at: Span,
    /// Where its name was written; for a member of a list, the same as `at`.
    pub key: Span,
}

pub type Table = IndexMap<String, Node>;

#[derive(Clone)]
pub enum Value {
    /// A string as written, with its `${…}` and escapes.
    Template(String),
    /// A string after substitution. As a path, it starts from the folder of `base`.
    Text {
        text: String,
        base: Rc<Source>,
    },
    /// A reference after substitution, without its `@`.
    Reference(String),
    Integer(i64),
    Float(f64),
    Boolean(bool),
    List(Vec<Node>),
    Table(Table),
}

pub fn parse(source: &Rc<Source>) -> Result<Table> {
    let locate = |range| Span {
        source: Rc::clone(source),
        range,
    };
    let table = DeTable::parse(&source.text).map_err(|error| {
        let failure = locate(error.span().unwrap_or_default())
            .error(format!("this is not valid TOML: {}", error.message()));
        if error.message().contains("escape") || error.message().contains("unicode") {
            failure.help("write a Windows path with forward slashes, or in 'single quotes'")
        } else if (source.text.get(error.span().unwrap_or_default().start..))
            .is_some_and(|rest| rest.starts_with(['“', '„', '‘', '\u{a0}']))
        {
            failure.help("this is a word processor's quote or space; type a plain one")
        } else {
            failure
        }
    })?;
    convert_table(table.into_inner(), &locate)
}

/// One TOML value, or else the text as a string. All of it is placed at `at`.
pub fn parse_value_or_text(text: &str, at: &Span) -> Node {
    let parsed = DeValue::parse(text)
        .ok()
        .and_then(|value| convert(value, 0..0, &|_| at.clone()).ok());
    // TOML wants a digit before the point, and R users leave it out.
    let fraction = text
        .parse()
        .ok()
        .filter(|it: &f64| it.is_finite() && text.starts_with('.'))
        .map(Value::Float);
    parsed.unwrap_or_else(|| Node::new(fraction.unwrap_or(Value::Template(text.into())), at))
}

/// The parts of a dotted key, such as `stage.corpus.each."a.b"`.
pub fn parse_dotted_key(text: &str, at: &Span) -> Result<Vec<String>> {
    let line = format!("{text} = 0");
    let invalid = || {
        at.error(format!(
            "`{text}` is not a dotted name such as `vocab.min_df`"
        ))
    };
    let mut value = DeValue::Table(DeTable::parse(&line).map_err(|_| invalid())?.into_inner());
    let mut parts = Vec::new();
    while let DeValue::Table(table) = value {
        let (key, inner) = table.into_iter().next().ok_or_else(invalid)?;
        parts.push(key.into_inner().into_owned());
        value = inner.into_inner();
    }
    Ok(parts)
}

type Locate<'a> = &'a dyn Fn(Range<usize>) -> Span;

fn convert_table(table: DeTable, locate: Locate) -> Result<Table> {
    let entries = table.into_iter();
    entries
        .map(|(key, value)| {
            Ok((
                key.get_ref().to_string(),
                convert(value, key.span(), locate)?,
            ))
        })
        .collect()
}

fn convert(value: Spanned<DeValue>, key: Range<usize>, locate: Locate) -> Result<Node> {
    let at = locate(value.span());
    let out_of_range = || at.error("this number is out of range");
    let member = |member: Spanned<DeValue>| {
        let span = member.span();
        convert(member, span, locate)
    };
    let value = match value.into_inner() {
        DeValue::String(text) => Value::Template(text.into_owned()),
        DeValue::Datetime(date) => Value::Template(date.to_string()),
        DeValue::Integer(it) => Value::Integer(
            i64::from_str_radix(it.as_str(), it.radix()).map_err(|_| out_of_range())?,
        ),
        DeValue::Float(it) => Value::Float(
            it.as_str()
                .parse()
                .ok()
                .filter(|it: &f64| it.is_finite())
                .ok_or_else(out_of_range)?,
        ),
        DeValue::Boolean(flag) => Value::Boolean(flag),
        DeValue::Table(table) => Value::Table(convert_table(table, locate)?),
        DeValue::Array(members) => {
            Value::List(members.into_iter().map(member).collect::<Result<_>>()?)
        }
    };
    Ok(Node {
        value,
        at,
        key: locate(key),
    })
}

impl Node {
    pub fn new(value: Value, at: &Span) -> Self {
        Self {
            value,
            at: at.clone(),
            key: at.clone(),
        }
    }

    pub fn with(&self, value: Value) -> Self {
        Self {
            value,
            at: self.at.clone(),
            key: self.key.clone(),
        }
    }

    pub fn as_table(&self) -> Option<&Table> {
        match &self.value {
            Value::Table(table) => Some(table),
            _ => None,
        }
    }

    /// `what` names the value in the error, as in "`vars`".
    pub fn table(&self, what: &str) -> Result<&Table> {
        self.as_table()
            .ok_or_else(|| self.at.error(format!("{what} must be a table")))
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.value {
            Value::Template(text) | Value::Text { text, .. } => Some(text),
            _ => None,
        }
    }

    pub fn string(&self, what: &str) -> Result<&str> {
        self.as_str()
            .ok_or_else(|| self.at.error(format!("{what} must be a string, in quotes")))
    }

    /// The members of a list, or else the value alone.
    pub fn members(&self) -> &[Node] {
        match &self.value {
            Value::List(members) => members,
            _ => std::slice::from_ref(self),
        }
    }

    /// A single value as it reads in a label or inside a string.
    pub fn scalar_text(&self) -> Option<String> {
        match &self.value {
            Value::Template(text) | Value::Text { text, .. } => Some(text.clone()),
            Value::Reference(text) => Some(format!("@{text}")),
            Value::Integer(integer) => Some(integer.to_string()),
            Value::Float(number) => Some(number.to_string()),
            Value::Boolean(flag) => Some(flag.to_string()),
            Value::List(_) | Value::Table(_) => None,
        }
    }

    /// The value of a parameter that is not an input, after substitution.
    pub fn to_json(&self) -> Result<serde_json::Value> {
        Ok(match &self.value {
            Value::Template(text) | Value::Text { text, .. } => text.as_str().into(),
            Value::Integer(integer) => (*integer).into(),
            // R users write 1e4 for a count; as a number it is the same either way.
            Value::Float(number) if number.fract() == 0.0 && number.abs() < 1e15 => {
                (*number as i64).into()
            }
            Value::Float(number) => (*number).into(),
            Value::Boolean(flag) => (*flag).into(),
            Value::List(members) => members.iter().map(Self::to_json).collect::<Result<_>>()?,
            Value::Table(table) => serde_json::Value::Object(
                table
                    .iter()
                    .map(|(name, node)| Ok((name.clone(), node.to_json()?)))
                    .collect::<Result<_>>()?,
            ),
            Value::Reference(_) => {
                let error = self
                    .at
                    .error("this parameter takes a plain value, not a reference");
                return Err(error.help("to start a text with `@`, write `@@`"));
            }
        })
    }
}

/// Stage and axis names become folders and parts of references, so they are kept plain.
pub fn check_name(name: &str, at: &Span) -> Result<()> {
    let plain = |it: char| it.is_alphanumeric() || it == '_' || it == '-';
    if name.is_empty() || name.len() > 100 || !name.chars().all(plain) {
        let error = at.error(format!("`{name}` cannot be a name"));
        return Err(error.help("use up to 100 letters, digits, `_` and `-`"));
    }
    Ok(())
}
