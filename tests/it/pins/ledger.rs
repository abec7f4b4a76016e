//! The stored pins, and the rule by which they may change.
//!
//! Each op or reader has a file with a line per case. A line stands by itself, so git merges the files by union.
//! `released.json` has the revisions of the latest release, and is written again when the version changes.

use super::Pins;
use super::fingerprint::Fingerprint;
use crate::support::Project;
use flow::store::Key;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

const PIN_AGAIN: &str = "pin again, with ITEMFLOW_PIN=1";

/// At this revision, these parameters and inputs gave these files.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pin {
    case: String,
    pub revision: u32,
    pub given: Fingerprint,
    pub gave: BTreeMap<String, Fingerprint>,
    /// The key, of a task that rounds what it read. The last bit can turn a digit, so its numbers count only under this key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rounds: Option<Key>,
}

impl Pin {
    pub fn new(
        case: String,
        revision: u32,
        given: Fingerprint,
        gave: BTreeMap<String, Fingerprint>,
    ) -> Self {
        Self {
            case,
            revision,
            given,
            gave,
            rounds: None,
        }
    }

    fn changed_files<'a>(&'a self, old: &'a Self) -> Vec<&'a String> {
        let has_changed = |file: &&String| match (self.gave.get(*file), old.gave.get(*file)) {
            (Some(now), Some(then)) if self.rounds == old.rounds => !now.agrees_with(then),
            (Some(now), Some(then)) => !now.has_text_of(then),
            _ => true,
        };
        let gone = old.gave.keys().filter(|it| !self.gave.contains_key(*it));
        self.gave.keys().chain(gone).filter(has_changed).collect()
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Released {
    version: String,
    revisions: BTreeMap<String, u32>,
}

pub struct Ledger {
    pub folder: PathBuf,
    pub version: &'static str,
    pub writes: bool,
}

impl Ledger {
    /// What is wrong. If it `writes`, it first pins again all that may change.
    pub fn check(&self, now: &Pins) -> Vec<String> {
        let path = self.folder.join("released.json");
        let released: Released = fs::read(&path).map_or(Released::default(), |bytes| {
            serde_json::from_slice(&bytes).unwrap()
        });
        let faults = now.iter().flat_map(|(name, pins)| {
            let faults = self.check_one(name, pins, released.revisions.get(name).copied());
            faults.into_iter().map(move |it| format!("`{name}`: {it}"))
        });
        let mut faults = Vec::from_iter(faults);
        if released.version != self.version && self.writes && faults.is_empty() {
            let revisions = now
                .iter()
                .map(|(name, pins)| (name.clone(), pins[0].revision));
            let released = Released {
                version: self.version.into(),
                revisions: revisions.collect(),
            };
            fs::write(
                path,
                serde_json::to_string_pretty(&released).unwrap() + "\n",
            )
            .unwrap();
        } else if released.version != self.version {
            faults.push(format!("the version has changed; {PIN_AGAIN}"));
        }
        faults
    }

    fn check_one(&self, name: &str, now: &[Pin], released: Option<u32>) -> Vec<String> {
        let path = self.folder.join(format!("{name}.jsonl"));
        let text = fs::read_to_string(&path).unwrap_or_default();
        let stored: Vec<Pin> = text
            .lines()
            .map(|it| serde_json::from_str(it).unwrap())
            .collect();
        if Some(now[0].revision) < released {
            return vec!["its REVISION is below the released one".into()];
        }
        let (mut lines, mut faults, mut is_outdated) = (String::new(), Vec::new(), false);
        for pin in now {
            let alike = stored.iter().filter(|old| {
                old.case == pin.case
                    && old.revision == pin.revision
                    && old.given.agrees_with(&pin.given)
            });
            // A pin that holds is kept as it is, so that small moves cannot add up unseen.
            let holding = alike.clone().find(|old| pin.changed_files(old).is_empty());
            let broken = alike
                .take(1)
                .filter(|_| holding.is_none() && Some(pin.revision) == released);
            faults.extend(broken.map(|old| {
                let (case, files) = (&pin.case, pin.changed_files(old));
                format!("{case} has the same inputs as before, and differs in {files:?}; raise the REVISION")
            }));
            is_outdated |= holding.is_none();
            let kept = holding
                .filter(|old| old.rounds == pin.rounds)
                .unwrap_or(pin);
            lines += &(serde_json::to_string(kept).unwrap() + "\n");
        }
        if faults.is_empty() && self.writes {
            fs::create_dir_all(&self.folder).unwrap();
            fs::write(path, lines).unwrap();
        } else if faults.is_empty() && is_outdated {
            faults.push(PIN_AGAIN.into());
        }
        faults
    }
}

#[test]
fn only_its_own_unreleased_revision_or_another_input_excuses_a_change() {
    let project = Project::new();
    // Each of two ops as (revision, input, output).
    let check = |version, writes, ops: [(u32, &str, &str); 2]| {
        let pins = ["a", "b"]
            .into_iter()
            .zip(ops)
            .map(|(name, (revision, given, gave))| {
                let [given, gave] = [given, gave].map(|it| Fingerprint::of("txt", it.as_bytes()));
                let gave = [("f".into(), gave)].into();
                (
                    name.into(),
                    vec![Pin::new("case".into(), revision, given, gave)],
                )
            });
        let ledger = Ledger {
            folder: project.path("pins"),
            version,
            writes,
        };
        ledger.check(&pins.collect()).join("\n")
    };
    let must_raise = |said: String, op: &str| {
        assert!(
            said.starts_with(op) && said.ends_with("raise the REVISION"),
            "{said}"
        );
    };
    let (a, b) = ((1, "x", "1.5"), (1, "1.5", "y"));
    assert_eq!(check("1", true, [a, b]), "");
    assert_eq!(check("1", false, [a, b]), "");
    must_raise(check("1", true, [a, (1, "1.5", "z")]), "`b`");
    must_raise(check("1", true, [(2, "x", "1.5"), (1, "1.5", "z")]), "`b`");
    must_raise(
        check("1", true, [(2, "x", "1.5"), (1, "1.500001", "z")]),
        "`b`",
    );
    for output in ["2.5", "3.5"] {
        let changed = [(2, "x", output), (1, output, "z")];
        assert_eq!(check("1", false, changed).matches(PIN_AGAIN).count(), 2);
        assert_eq!(check("1", true, changed), "");
    }
    let (a, b) = ((2, "x", "3.5"), (1, "3.5", "z"));
    assert!(check("2", false, [a, b]).contains("version"));
    assert_eq!(check("2", true, [a, b]), "");
    must_raise(check("2", true, [(2, "x", "4.5"), b]), "`a`");
    assert!(check("2", true, [(1, "x", "3.5"), b]).contains("below"));
}
