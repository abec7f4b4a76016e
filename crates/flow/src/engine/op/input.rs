//! The field types by which an op declares its inputs. Each is only a handle: [`crate::engine::Task`] reads it.

use crate::engine::Format;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::marker::PhantomData;

/// The keyword under which a parameter's schema holds its [`InputKind`].
pub(crate) const SCHEMA_KEYWORD: &str = "x-input";
/// The keyword under which an input's schema lists its [`Keywords`].
pub(crate) const SCHEMA_WORDS: &str = "x-keywords";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InputKind {
    One { format: String },
    Gathered { format: String },
    RawFile,
    RawFiles,
    Named,
    Model,
}

impl InputKind {
    pub fn format(&self) -> Option<&str> {
        match self {
            Self::One { format } | Self::Gathered { format } => Some(format),
            Self::RawFile | Self::RawFiles | Self::Named | Self::Model => None,
        }
    }
}

/// An input's parameter name, by which its task finds it.
pub trait Handle {
    fn name(&self) -> &str;
}

/// An input that is exactly one file.
pub trait OneFile: Handle {}

macro_rules! input_type {
    ($(#[$doc:meta])* $name:ident $(<$format:ident>)?, $kind:expr) => {
        $(#[$doc])*
        #[derive(Serialize, Deserialize)]
        #[serde(transparent, bound = "")]
        pub struct $name $(<$format>)? {
            name: String,
            $(#[serde(skip)] format: PhantomData<fn() -> $format>,)?
        }

        impl $(<$format>)? Handle for $name $(<$format>)? {
            fn name(&self) -> &str {
                &self.name
            }
        }

        impl $(<$format: Format>)? JsonSchema for $name $(<$format>)? {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                let kind = $kind;
                json_schema!({ "type": ["string", "array", "object"], SCHEMA_KEYWORD: kind })
            }
        }
    };
}

input_type! {
    /// One value: a reference, or a user's file. If it is unavailable, so is the task.
    Input<T>, InputKind::One { format: T::NAME.into() }
}

input_type! {
    /// Many values, each with its labels. The op sees the unavailable ones and decides.
    Gathered<T>, InputKind::Gathered { format: T::NAME.into() }
}

input_type! {
    /// A file as the user saved it, for an op whose parameters say how to read it.
    RawFile, InputKind::RawFile
}

input_type! {
    /// Files as the user saved them, in order, from a list of paths and glob patterns.
    RawFiles, InputKind::RawFiles
}

input_type! {
    /// A model's files, from a hub name or a folder.
    Model, InputKind::Model
}

input_type! {
    /// A table of file name → reference or file, as raw bytes. Each entry is an input of its own, called
    /// `PARAMETER/NAME`, with a final `/` if it gathers.
    NamedFiles, InputKind::Named
}

impl<T> Input<T> {
    pub(crate) fn named(name: &str) -> Self {
        let (name, format) = (name.into(), PhantomData);
        Self { name, format }
    }
}

impl<T> OneFile for Input<T> {}
impl OneFile for RawFile {}

/// An input, or a word in its place, which is then a plain parameter. A file of that name is written `./word`.
#[derive(Serialize, Deserialize)]
#[serde(
    untagged,
    bound(serialize = "K: Serialize", deserialize = "K: Deserialize<'de>")
)]
pub enum InputOr<T, K> {
    Keyword(K),
    Input(Input<T>),
}

/// The words that may stand for an input.
pub trait Keywords: Serialize + Sized + 'static {
    const ALL: &'static [Self];
}

impl<T: Format, K: Keywords> JsonSchema for InputOr<T, K> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "InputOr".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = Input::<T>::json_schema(generator);
        schema.insert(SCHEMA_WORDS.into(), serde_json::json!(K::ALL));
        schema
    }
}
