//! What a user's command can read besides its inputs: helpers, named files, interpreters and their packages.

mod interpreter;
mod program;
mod reach;
pub mod tools;
mod tree;
mod words;

pub use program::{Program, is_vacant};
pub use reach::{Finder, Reach};
pub use tree::input_folder;
pub use words::{Words, file_name, is_code};
