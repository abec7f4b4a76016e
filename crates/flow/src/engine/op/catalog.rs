//! The ops and formats that a pipeline may name, with their types erased.

use super::input::{SCHEMA_KEYWORD, SCHEMA_WORDS};
use crate::engine::present::{FigureSpec, Method, Results};
use crate::engine::{
    AnyError, Format, Handle, InputKind, Invalid, Op, Output, PreflightTask, Privacy, Task,
    TaskError, Tools,
};
use crate::store::Object;
use report::finding::Finding;
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::io::{BufRead, Write};
use std::path::Path;
use std::sync::{Arc, OnceLock};

#[derive(Default)]
pub struct Catalog {
    ops: BTreeMap<&'static str, LazySpec>,
    formats: BTreeMap<&'static str, FormatSpec>,
}

/// An op whose spec is made on first use, since deriving every op's schema takes longer than many a run.
struct LazySpec {
    position: usize,
    make: fn(usize) -> OpSpec,
    spec: OnceLock<Arc<OpSpec>>,
}

pub struct OpSpec {
    pub name: &'static str,
    pub revision: u32,
    /// Its place in the catalog, which is also the place of its findings.
    pub position: usize,
    pub about: String,
    pub parameters: Vec<Parameter>,
    pub outputs: &'static [Output],
    pub figures: &'static [FigureSpec],
    pub(crate) findings: fn(&Results) -> Result<Vec<Finding>, TaskError>,
    pub(crate) aligned: fn(&Results) -> Result<super::AlignedTables, TaskError>,
    pub method: Option<Method>,
    pub open_parameters: &'static [&'static str],
    pub open_names: &'static [&'static str],
    pub shard_inputs: Option<&'static [&'static str]>,
    pub shard_batch_cost: f64,
    pub open_shards: bool,
    pub passes_on: bool,
    pub reads_outline: bool,
    pub runs_in_preflight: bool,
    parse: fn(Value) -> Result<Arc<dyn Action>, Invalid>,
}

pub struct Parameter {
    pub name: String,
    pub about: String,
    pub required: bool,
    pub input: Option<InputKind>,
    /// The words that may stand in place of the input.
    pub keywords: Vec<String>,
    /// The parameter's JSON Schema, with its default.
    pub schema: Value,
}

type Import = fn(&mut dyn BufRead, &str, Option<&Value>, &mut dyn Write) -> Result<(), AnyError>;

#[derive(Clone, Copy)]
pub struct FormatSpec {
    pub name: &'static str,
    pub extension: &'static str,
    pub revision: u32,
    pub also_reads: &'static [&'static str],
    pub import: Import,
}

/// Declares [`Action`] with these methods of [`Op`], and forwards each to the op.
macro_rules! action {
    ($(fn $method:ident(&self $(, $argument:ident: $type:ty)*) -> $result:ty;)*) => {
        /// An op with its parameters set: [`Op`] as a trait object.
        pub trait Action: Send + Sync {
            fn parameters(&self) -> serde_json::Result<Value>;
            $(fn $method(&self $(, $argument: $type)*) -> $result;)*
        }

        impl<O: Op> Action for O {
            fn parameters(&self) -> serde_json::Result<Value> {
                serde_json::to_value(self)
            }

            $(fn $method(&self $(, $argument: $type)*) -> $result {
                Op::$method(self $(, $argument)*)
            })*
        }
    };
}

action! {
    fn preflight(&self, task: &PreflightTask) -> Result<(), TaskError>;
    fn items_from(&self) -> Option<&dyn Handle>;
    fn cost(&self) -> f64;
    fn built_in(&self) -> Vec<(&'static str, String)>;
    fn named_outputs(&self) -> &[String];
    fn tools(&self) -> Option<Tools>;
    fn vet_model(&self, folder: &Path, memory: Option<u64>) -> Result<(), TaskError>;
    fn split(&self, task: &Task) -> Result<(), TaskError>;
    fn run_shards(&self, task: &Task, shards: &[Vec<u8>], done: super::ShardSink) -> Result<(), TaskError>;
    fn run(&self, task: &Task) -> Result<(), TaskError>;
}

impl Parameter {
    pub fn takes_one(&self, wanted: &str) -> bool {
        matches!(&self.input, Some(InputKind::One { format }) if format == wanted)
    }
}

impl Catalog {
    pub fn op<O: Op>(mut self) -> Self {
        self.ops.insert(
            O::NAME,
            LazySpec {
                position: self.ops.len(),
                make: OpSpec::of::<O>,
                spec: OnceLock::new(),
            },
        );
        self
    }

    pub fn format<T: Format>(mut self) -> Self {
        let spec = FormatSpec {
            name: T::NAME,
            extension: T::EXTENSION,
            revision: T::REVISION,
            import: import::<T>,
            also_reads: T::ALSO_READS,
        };
        self.formats.insert(T::NAME, spec);
        self
    }

    pub fn ops(&self) -> impl Iterator<Item = &Arc<OpSpec>> {
        self.ops.keys().filter_map(|name| self.find_op(name))
    }

    pub fn find_op(&self, name: &str) -> Option<&Arc<OpSpec>> {
        let lazy = self.ops.get(name)?;
        Some(
            lazy.spec
                .get_or_init(|| Arc::new((lazy.make)(lazy.position))),
        )
    }

    pub fn formats(&self) -> impl Iterator<Item = &FormatSpec> {
        self.formats.values()
    }

    pub fn find_format(&self, name: &str) -> Option<FormatSpec> {
        self.formats.get(name).copied()
    }
}

impl OpSpec {
    fn of<O: Op>(position: usize) -> Self {
        let schema = schema_of::<O>();
        let about = |schema: &Value| {
            schema["description"]
                .as_str()
                .unwrap_or_default()
                .to_owned()
        };
        let required = schema["required"].as_array().cloned().unwrap_or_default();
        let properties = schema["properties"].as_object().into_iter().flatten();
        let parameters = properties.map(|(name, schema)| Parameter {
            name: name.clone(),
            about: about(schema),
            required: required.iter().any(|required| required == name),
            input: serde_json::from_value(schema[SCHEMA_KEYWORD].clone()).ok(),
            keywords: serde_json::from_value(schema[SCHEMA_WORDS].clone()).unwrap_or_default(),
            schema: schema.clone(),
        });
        Self {
            name: O::NAME,
            revision: O::REVISION,
            about: about(&schema),
            parameters: parameters.collect(),
            outputs: O::OUTPUTS,
            position,
            figures: O::FIGURES,
            findings: O::findings,
            aligned: O::aligned,
            method: O::METHOD,
            open_parameters: O::OPEN_PARAMETERS,
            open_names: O::OPEN_NAMES,
            shard_inputs: O::SHARD_INPUTS,
            shard_batch_cost: O::SHARD_BATCH_COST,
            open_shards: O::OPEN_SHARDS,
            passes_on: O::PASSES_ON,
            reads_outline: O::READS_OUTLINE,
            runs_in_preflight: O::RUNS_IN_PREFLIGHT,
            parse: parse::<O>,
        }
    }

    pub fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters
            .iter()
            .find(|parameter| parameter.name == name)
    }

    pub fn output(&self, file: &str) -> Option<&'static Output> {
        let holds = |name: &str| name == file || name.ends_with('/') && file.starts_with(name);
        (self.outputs.iter().chain([&Output::NOTES])).find(|output| holds(output.file))
    }

    pub fn privacy(&self, file: &str) -> Privacy {
        self.output(file)
            .map(|output| output.privacy)
            .unwrap_or_default()
    }

    /// Whether what a pipeline writes for a parameter may be shown. An input is only named there.
    pub fn is_open(&self, parameter: &str) -> bool {
        self.open_parameters.contains(&parameter)
            || self
                .parameter(parameter)
                .is_some_and(|it| it.input.is_some())
    }

    /// Whether an output stays out of the results folder. An empty log does.
    pub fn is_internal(&self, file: &str, object: &Object) -> bool {
        (self.output(file)).is_some_and(|it| !it.published || it.is_log && object.size == 0)
    }

    pub fn is_log(&self, file: &str) -> bool {
        self.output(file).is_some_and(|output| output.is_log)
    }

    /// Parses and checks one task's parameters. An input's value must be its own name.
    pub fn configure(&self, values: Map<String, Value>) -> Result<Arc<dyn Action>, Invalid> {
        (self.parse)(Value::Object(values))
    }
}

fn import<T: Format>(
    from: &mut dyn BufRead,
    extension: &str,
    settings: Option<&Value>,
    to: &mut dyn Write,
) -> Result<(), AnyError> {
    let Some(settings) = settings else {
        return T::import(from, extension, to);
    };
    if !T::IS_TABLE {
        return Err(super::NOT_A_TABLE.into());
    }
    let (options, mut bytes) = (serde_path_to_error::deserialize(settings)?, Vec::new());
    from.read_to_end(&mut bytes)?;
    Ok(to.write_all(&T::read_with(&bytes, extension, &options)?.write()?)?)
}

/// A type's JSON Schema, with no references.
pub fn schema_of<T: schemars::JsonSchema>() -> Value {
    let settings =
        schemars::generate::SchemaSettings::default().with(|it| it.inline_subschemas = true);
    settings
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}

fn parse<O: Op>(mut values: Value) -> Result<Arc<dyn Action>, Invalid> {
    if let Some(preset) = O::PRESET.filter(|it| values[it.switch] == true)
        && let Value::Object(own) = &mut values
    {
        let mut all: Map<String, Value> =
            toml::from_str(preset.defaults).map_err(|it| Invalid::new(preset.switch, it))?;
        all.append(own);
        *own = all;
    }
    let op: O = serde_path_to_error::deserialize(&values).map_err(|error| {
        let parameter = error.path().iter().next().map(ToString::to_string);
        let parameter = parameter.or_else(|| flattened_at_fault::<O>(&values, error.inner()));
        Invalid::new(&parameter.unwrap_or_default(), error.inner())
    })?;
    op.check()?;
    Ok(Arc::new(op))
}

/// Serde gives no path to a field of a flattened struct, so parameters are taken away until the error changes.
fn flattened_at_fault<O: Op>(values: &Value, error: &serde_json::Error) -> Option<String> {
    let mut rest = values.as_object()?.clone();
    // The inputs stay, since to lack one is another error.
    let mut others = (values.as_object()?.iter()).filter(|(name, value)| *value != *name);
    let (name, _) = others.find(|(name, _)| {
        rest.remove(*name);
        let parsed = serde_json::from_value::<O>(rest.clone().into());
        !parsed.is_err_and(|it| it.to_string() == error.to_string())
    })?;
    Some(name.clone())
}
