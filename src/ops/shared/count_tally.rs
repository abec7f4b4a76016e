//! How often each number of factors comes out of many searches, in words.

use crate::ops::prelude::*;
use std::collections::BTreeMap;
use std::fmt;

/// How many searches give each count, or none.
pub struct CountTally(BTreeMap<Option<usize>, usize>);

impl CountTally {
    pub fn of(counts: impl Iterator<Item = Option<usize>>) -> Self {
        let mut tally = BTreeMap::new();
        counts.for_each(|k| *tally.entry(k).or_default() += 1);
        Self(tally)
    }

    pub fn has_majority(&self) -> bool {
        let all: usize = self.0.values().sum();
        self.0
            .iter()
            .any(|(k, times)| k.is_some() && 2 * times > all)
    }
}

/// `5 give 7 factors, 1 gives 6 and 9 give no number`.
impl fmt::Display for CountTally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut counts = Vec::from_iter(&self.0);
        counts.sort_by_key(|&(k, times)| (k.is_none(), std::cmp::Reverse(times)));
        let parts = counts.into_iter().enumerate().map(|(at, (k, &times))| {
            let what = match *k {
                Some(k) if at == 0 => counted(k, "factor"),
                Some(k) => k.to_string(),
                None => "no number".into(),
            };
            format!(
                "{times} {} {what}",
                if times == 1 { "gives" } else { "give" }
            )
        });
        f.write_str(&joined(&Vec::from_iter(parts)))
    }
}
