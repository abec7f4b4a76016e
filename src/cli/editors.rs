//! `itemflow completions` and `itemflow schema`: help for shells and editors.

use super::output::say;
use super::{Cli, Status};
use clap::CommandFactory;
use clap_complete::Shell;

#[derive(clap::Args)]
pub struct CompletionsArgs {
    shell: Shell,
}

pub fn completions(args: &CompletionsArgs) -> Status {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "itemflow", &mut script);
    say(String::from_utf8_lossy(&script));
    Status::Done
}

pub fn schema_text() -> String {
    format!("{:#}", flow::pipeline::schema(&crate::ops::catalog()))
}

pub fn schema() -> Status {
    say(schema_text());
    Status::Done
}
