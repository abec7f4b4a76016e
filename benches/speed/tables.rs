//! The two tables that the benchmarks print, in Markdown. Each row is also shown as soon as it is measured.

use crate::measure::Usage;
use std::fmt::{self, Display, Formatter};

#[derive(Clone, Copy)]
pub enum Goal {
    /// At least this many times the peer's speed.
    TimesPeer(f64),
    UnderSeconds(f64),
    None,
}

struct Race {
    work: String,
    ours: f64,
    /// The peer's name and version, and its seconds.
    peer: Option<(String, f64)>,
    goal: Goal,
}

#[derive(Default)]
pub struct Races {
    rows: Vec<Race>,
    absent: Vec<String>,
}

impl Races {
    pub fn add(&mut self, work: &str, ours: f64, peer: Option<(String, f64)>, goal: Goal) {
        let race = Race {
            work: work.into(),
            ours,
            peer,
            goal,
        };
        eprintln!("{race}");
        self.rows.push(race);
    }

    /// Notes a peer or a data set that was not found.
    pub fn absent(&mut self, what: &str) {
        self.absent.push(what.into());
    }
}

fn time(seconds: f64) -> String {
    match seconds {
        ..0.01 => format!("{:.1} ms", seconds * 1e3),
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        ..100.0 => format!("{seconds:.1} s"),
        _ => format!("{seconds:.0} s"),
    }
}

fn times(ratio: f64) -> String {
    format!("{ratio:.*}×", if ratio < 10.0 { 2 } else { 0 })
}

impl Display for Race {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let ratio = self.peer.as_ref().map(|(_, seconds)| seconds / self.ours);
        let verdict = |met| if met { "met" } else { "**missed**" };
        let goal = match (self.goal, ratio) {
            (Goal::TimesPeer(least), Some(ratio)) => {
                format!("{least}×, {}", verdict(ratio >= least))
            }
            (Goal::UnderSeconds(most), _) => format!("{most} s, {}", verdict(self.ours < most)),
            _ => String::new(),
        };
        let peer = self
            .peer
            .as_ref()
            .map(|(name, seconds)| format!("{name} | {}", time(*seconds)));
        let ratio = ratio.map(times).unwrap_or_default();
        write!(
            f,
            "| {} | {} | {} | {ratio} | {goal} |",
            self.work,
            time(self.ours),
            peer.unwrap_or(" | ".into())
        )
    }
}

impl Display for Races {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(
            f,
            "| work | itemflow | peer | its time | times as fast | goal |\n|---|--:|---|--:|--:|---|"
        )?;
        self.rows.iter().try_for_each(|row| writeln!(f, "{row}"))?;
        if !self.absent.is_empty() {
            writeln!(f, "\nNot found, and left out: {}.", self.absent.join(", "))?;
        }
        Ok(())
    }
}

#[derive(Default)]
pub struct Growths {
    rows: Vec<String>,
}

impl Growths {
    /// `sizes` reads like "60,000 → 600,000 persons".
    pub fn add(&mut self, work: &str, sizes: &str, small: &Usage, large: &Usage) {
        let megabytes = |usage: &Usage| usage.peak_bytes / 1_000_000;
        let row = format!(
            "| {work} | {sizes} | {} → {} | {} | {} → {} MB |",
            time(small.wall),
            time(large.wall),
            times(large.wall / small.wall),
            megabytes(small),
            megabytes(large),
        );
        eprintln!("{row}");
        self.rows.push(row);
    }
}

impl Display for Growths {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(
            f,
            "| work | size | wall time | growth | peak memory |\n|---|---|--:|--:|--:|"
        )?;
        self.rows.iter().try_for_each(|row| writeln!(f, "{row}"))
    }
}
