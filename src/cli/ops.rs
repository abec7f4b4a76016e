//! `itemflow ops`: the reference for every op, from its parameter struct.

use super::prelude::*;
use flow::engine::{InputKind, OpSpec, Output, Parameter, Privacy};
use serde_json::Value;

#[derive(clap::Args)]
pub struct OpsArgs {
    /// The ops to describe [default: all]
    #[arg(value_name = "OP")]
    names: Vec<String>,
    /// One line for each op
    #[arg(short, long)]
    short: bool,
}

pub fn ops(args: &OpsArgs) -> Result<Status, Refusal> {
    let catalog = crate::ops::catalog();
    if let Some(name) = args
        .names
        .iter()
        .find(|name| catalog.find_op(name).is_none())
    {
        let error = PipelineError::new(format!("there is no op `{name}`"));
        return Err(error.suggest(name, catalog.ops().map(|op| op.name)).into());
    }
    let chosen = catalog
        .ops()
        .filter(|op| args.names.is_empty() || args.names.iter().any(|name| name == op.name));
    if args.short {
        chosen.for_each(|op| {
            say(format!(
                "{:20}{}",
                op.name,
                one_line(op.about.split("\n\n").next().unwrap_or_default())
            ))
        });
    } else {
        say(chosen
            .map(|op| describe(op))
            .collect::<Vec<_>>()
            .join("\n\n"));
    }
    Ok(Status::Done)
}

/// Markdown that also reads well in a terminal.
fn describe(op: &OpSpec) -> String {
    let mut lines = vec![format!("## {}\n\n{}\n\nParameters:\n", op.name, op.about)];
    lines.extend(op.parameters.iter().map(|it| {
        format!(
            "- `{}` ({}{}): {}",
            it.name,
            signature(it),
            if op.is_open(&it.name) {
                ""
            } else {
                "; private"
            },
            one_line(&it.about)
        )
    }));
    lines.push("\nOutputs:\n".into());
    lines.extend(
        op.outputs
            .iter()
            .filter(|it| it.file != Output::KEPT.file)
            .map(|output| {
                let notes: Vec<&str> = output
                    .format
                    .into_iter()
                    .chain((output.privacy != Privacy::Open).then_some("private"))
                    .chain((!output.published).then_some("not published"))
                    .collect();
                let notes = if notes.is_empty() {
                    String::new()
                } else {
                    format!(" ({})", notes.join(", "))
                };
                format!("- `{}`{notes}: {}", output.file, output.about)
            }),
    );
    if !op.figures.is_empty() {
        let figures = op
            .figures
            .iter()
            .map(|it| format!("{} (`{}`)", it.title, it.name));
        lines.push(format!(
            "\nFigures in the report: {}.",
            Vec::from_iter(figures).join(", ")
        ));
    }
    lines.join("\n")
}

fn signature(parameter: &Parameter) -> String {
    let kind = match &parameter.input {
        Some(InputKind::One { format }) => format!("input: {format}"),
        Some(InputKind::Gathered { format }) => format!("gathered input: {format}"),
        Some(InputKind::RawFile) => "file".into(),
        Some(InputKind::RawFiles) => "files or patterns".into(),
        Some(InputKind::Named) => "table of file name → reference or path".into(),
        Some(InputKind::Model) => "hub name or folder".into(),
        None => type_name(&parameter.schema),
    };
    let kind = (parameter.keywords.iter()).fold(kind, |kind, word| format!("{kind} or \"{word}\""));
    match &parameter.schema["default"] {
        _ if parameter.required => format!("{kind}; required"),
        Value::Null => format!("{kind}; optional"),
        default => format!("{kind}; default `{default}`"),
    }
}

fn type_name(schema: &Value) -> String {
    let members = |key: &str| schema[key].as_array().into_iter().flatten();
    let mut names: Vec<String> = members("enum")
        .chain(schema.get("const"))
        .map(Value::to_string)
        .collect();
    names.extend(members("oneOf").chain(members("anyOf")).map(type_name));
    if names.is_empty() {
        names.extend(
            members("type")
                .chain([&schema["type"]])
                .filter_map(Value::as_str)
                .map(|name| match name {
                    "array" => {
                        let of = members("prefixItems").next().unwrap_or(&schema["items"]);
                        format!("list of {}", type_name(of))
                    }
                    "object" => "table".into(),
                    "boolean" => "true or false".into(),
                    other => other.into(),
                }),
        );
    }
    names.retain(|name| !name.is_empty() && name != "null");
    names.join(" or ")
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
