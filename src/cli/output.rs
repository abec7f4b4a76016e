//! Writing to the terminal. A closed pipe, as after `| head`, is no reason to stop or to panic.

pub use base::wording::{counted, listed};

use flow::pipeline::PipelineError;
use indicatif::ProgressBar;
use miette::{GraphicalReportHandler, GraphicalTheme};
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use tracing::Level;
use tracing_subscriber::fmt::MakeWriter;

/// Whether `--json-messages` was given.
pub static JSON_MESSAGES: AtomicBool = AtomicBool::new(false);

/// The one progress bar. Whatever else goes to standard error is written around it.
pub static BAR: LazyLock<ProgressBar> = LazyLock::new(ProgressBar::hidden);

/// A line of a command's result, on standard output.
pub fn say(line: impl Display) {
    writeln!(io::stdout(), "{line}").ok();
}

/// A line of progress, on standard error.
pub fn tell(line: impl Display) {
    Kind::Progress.send("", line);
}

/// Something to know that stops nothing.
pub fn warn(line: impl Display) {
    Kind::Warning.send("note: ", line);
}

/// Why a command or a task failed.
pub fn fail(line: impl Display) {
    Kind::Error.send("error: ", line);
}

#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Progress,
    Warning,
    Error,
}

impl Kind {
    /// Only people need the `heading`, since programs are told the kind.
    fn send(self, heading: &str, text: impl Display) {
        let line = match JSON_MESSAGES.load(Ordering::Relaxed) {
            true => format!(
                "{}\n",
                serde_json::json!({ "kind": self, "text": text.to_string() })
            ),
            false => format!("{heading}{text}\n"),
        };
        BAR.suspend(|| io::stderr().write_all(line.as_bytes())).ok();
    }
}

pub fn say_json(value: &impl serde::Serialize) {
    say(serde_json::to_string(value).unwrap_or_default());
}

pub fn diagnostic(error: &PipelineError) {
    let coloured =
        io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty());
    let theme = if coloured {
        GraphicalTheme::unicode()
    } else {
        GraphicalTheme::unicode_nocolor()
    };
    let mut text = String::new();
    match GraphicalReportHandler::new_themed(theme)
        .with_wrap_lines(false)
        .render_report(&mut text, error)
    {
        Ok(()) => Kind::Error.send("", text.trim_end()),
        Err(_) => fail(error),
    }
}

/// Passes on what the crates log. Each write is one whole event.
pub struct Log;

pub struct LogWriter(Level);

impl MakeWriter<'_> for Log {
    type Writer = LogWriter;

    fn make_writer(&self) -> LogWriter {
        LogWriter(Level::INFO)
    }

    fn make_writer_for(&self, event: &tracing::Metadata) -> LogWriter {
        LogWriter(*event.level())
    }
}

impl Write for LogWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(bytes);
        match self.0 {
            Level::ERROR | Level::WARN => warn(text.trim_end()),
            _ => tell(text.trim_end()),
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// `3 ms`, `0.4 s`, `12 s`, `3 min 20 s`, `2 h 5 min`.
pub fn duration(seconds: f64) -> String {
    let whole = seconds.round() as u64;
    match whole {
        _ if seconds < 0.1 => format!("{:.0} ms", seconds * 1000.0),
        ..10 => format!("{seconds:.1} s"),
        10..60 => format!("{whole} s"),
        60..3600 => format!("{} min {} s", whole / 60, whole % 60),
        _ => format!("{} h {} min", whole / 3600, whole % 3600 / 60),
    }
}
