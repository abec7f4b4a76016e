//! Writing to the terminal. A closed pipe, as after `| head`, is no reason to stop or to panic.

pub use base::wording::{counted, listed};

use flow::pipeline::PipelineError;
use indicatif::ProgressBar;
use miette::{GraphicalReportHandler, GraphicalTheme};
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;

/// The one progress bar. Whatever else goes to standard error is written around it.
pub static BAR: LazyLock<ProgressBar> = LazyLock::new(ProgressBar::hidden);

/// A line of a command's result, on standard output.
pub fn say(line: impl Display) {
    writeln!(io::stdout(), "{line}").ok();
}

/// A line of progress or complaint, on standard error.
pub fn tell(line: impl Display) {
    Log.write_all(format!("{line}\n").as_bytes()).ok();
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
        Ok(()) => tell(text.trim_end()),
        Err(_) => tell(format!("error: {error}")),
    }
}

pub struct Log;

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        BAR.suspend(|| io::stderr().write_all(bytes)).ok();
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
