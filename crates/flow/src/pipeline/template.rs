//! Substitutes `${NAME}` with a var or with a task's label.

use super::axes::{Context, EACH};
use super::error::Result;
use super::tree::{Node, Span, Table, Value};
use std::collections::BTreeSet;
use std::rc::Rc;

/// Vars that each repeat the last would otherwise grow without bound.
const MAX_SUBSTITUTIONS: usize = 10_000;
const MAX_NESTING: usize = 64;

enum Piece<'a> {
    Literal(&'a str),
    Name(&'a str),
}

/// `None` if a `${` is never closed.
fn pieces(mut rest: &str) -> Option<Vec<Piece<'_>>> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = rest.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            pieces.extend([Piece::Literal(before), Piece::Literal("${")]);
            rest = after;
        } else {
            let (name, after) = after.split_once('}')?;
            pieces.extend([Piece::Literal(before), Piece::Name(name.trim())]);
            rest = after;
        }
    }
    pieces.push(Piece::Literal(rest));
    pieces.retain(|piece| !matches!(piece, Piece::Literal("")));
    Some(pieces)
}

/// Adds each name that a value mentions as `${NAME}`.
pub fn mentions<'a>(node: &'a Node, names: &mut BTreeSet<&'a str>) {
    match &node.value {
        Value::Template(text) => names.extend(pieces(text).into_iter().flatten().filter_map(
            |piece| match piece {
                Piece::Name(name) => Some(name),
                Piece::Literal(_) => None,
            },
        )),
        Value::List(members) => members.iter().for_each(|member| mentions(member, names)),
        Value::Table(table) => table.values().for_each(|member| mentions(member, names)),
        _ => {}
    }
}

pub fn is_reference(written: &str) -> bool {
    written.starts_with('@') && !written.starts_with("@@")
}

/// Substitutes throughout a value. Doing so again changes nothing.
pub fn evaluate(node: &Node, vars: &Table, context: &Context) -> Result<Node> {
    Evaluator {
        vars,
        context,
        open: Vec::new(),
        substitutions: 0,
    }
    .node(node)
}

struct Evaluator<'a> {
    vars: &'a Table,
    context: &'a Context,
    /// The vars being substituted, outermost first.
    open: Vec<String>,
    substitutions: usize,
}

impl Evaluator<'_> {
    fn node(&mut self, node: &Node) -> Result<Node> {
        let value = match &node.value {
            Value::Template(text) => return self.template(text, node),
            Value::List(members) => Value::List(
                members
                    .iter()
                    .map(|it| self.node(it))
                    .collect::<Result<_>>()?,
            ),
            Value::Table(table) => Value::Table(
                table
                    .iter()
                    .map(|(name, it)| Ok((name.clone(), self.node(it)?)))
                    .collect::<Result<_>>()?,
            ),
            other => other.clone(),
        };
        Ok(node.with(value))
    }

    fn template(&mut self, written: &str, node: &Node) -> Result<Node> {
        let mut refers = is_reference(written);
        let pieces = pieces(written.strip_prefix('@').unwrap_or(written)).ok_or_else(|| {
            node.at
                .error("this `${` is never closed")
                .help("close it with `}`, or write `$${` for the text `${`")
        })?;
        if let ([Piece::Name(name)], false) = (&pieces[..], refers) {
            return Ok(Node {
                key: node.key.clone(),
                ..self.look_up(name, &node.at)?
            });
        }
        let (mut text, mut base) = (String::new(), Rc::clone(&node.at.source));
        for (position, piece) in pieces.iter().enumerate() {
            let (name, found) = match piece {
                Piece::Name(name) => (name, self.look_up(name, &node.at)?),
                Piece::Literal(literal) => {
                    text.push_str(literal);
                    continue;
                }
            };
            // The var that a string starts with decides whether it is a reference, and where a path starts.
            match (found.value.clone(), position) {
                (Value::Reference(start), 0) => (text, refers) = (start, true),
                (
                    Value::Text {
                        text: start,
                        base: set_in,
                    },
                    0,
                ) => (text, base) = (start, set_in),
                _ => {
                    if position == 0 {
                        base = Rc::clone(&found.at.source);
                    }
                    text.push_str(&found.scalar_text().ok_or_else(|| {
                        node.at.error(format!(
                            "`{name}` is a list or a table, so it cannot be part of a string"
                        ))
                    })?);
                }
            }
        }
        Ok(node.with(if refers {
            Value::Reference(text)
        } else {
            Value::Text { text, base }
        }))
    }

    /// What the task's axes say comes before the plain vars.
    fn look_up(&mut self, name: &str, at: &Span) -> Result<Node> {
        let Self { vars, context, .. } = *self;
        let label = || Some(&context.labels.get(name)?.value);
        let plain = || vars.get(name).filter(|_| name != EACH);
        let Some(found) = context
            .vars
            .get(name)
            .map(Rc::as_ref)
            .or_else(label)
            .or_else(plain)
        else {
            let known = vars
                .keys()
                .filter(|it| *it != EACH)
                .chain(context.vars.keys())
                .chain(context.labels.keys());
            return Err(at
                .error(format!("`{name}` is neither a var nor an axis here"))
                .suggest(name, known));
        };
        if let Some(start) = self.open.iter().position(|open| open == name) {
            return Err(at.error(format!(
                "these vars form a cycle: {} → {name}",
                self.open[start..].join(" → ")
            )));
        }
        found.at.source.read.set(true);
        plain()
            .filter(|var| !std::ptr::eq(*var, found))
            .inspect(|var| var.at.source.shadowed.set(true));
        self.substitutions += 1;
        if self.substitutions > MAX_SUBSTITUTIONS || self.open.len() == MAX_NESTING {
            return Err(at.error(format!(
                "this value passes the limit of {MAX_SUBSTITUTIONS} substitutions or of {MAX_NESTING} nested vars"
            )));
        }
        self.open.push(name.to_owned());
        let value = self.node(found);
        self.open.pop();
        value
    }
}
