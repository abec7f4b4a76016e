//! Repeats Hull's search from other starting values, to tell whether its Q recurs.

use std::cmp::Reverse;

use super::{Ending, Search, search};
use crate::response::gdina::Settings;
use crate::response::{Patterns, Requirements, ResponseError};

/// A result recurs once it has been reached this many more times than all others together.
const LEAD: usize = 3;
/// The lead that is enough where no fit met a second maximum.
const UNANIMOUS_LEAD: usize = 2;

/// Searches from one Q, which share no starting values.
pub struct Searches {
    /// Never empty.
    all: Vec<Search>,
    most: usize,
}

impl Searches {
    /// Searches until one result recurs or none can, and at most `most` times. To end without a Q is one result.
    pub fn run(
        patterns: &Patterns,
        q: &Requirements,
        settings: &Settings,
        max_steps: usize,
        most: usize,
    ) -> Result<Self, ResponseError> {
        let (all, mut settings) = (Vec::new(), settings.clone());
        let mut searches = Self { all, most };
        loop {
            searches
                .all
                .push(search(patterns, q, &settings, max_steps)?);
            settings.first_start += settings.starts;
            let (all, left) = (&searches.all, most.saturating_sub(searches.all.len()));
            let can_recur =
                |search| searches.is_enough(searches.times_reached(search) + left, most);
            if left == 0 || all.iter().any(|it| searches.recurs(it)) || !all.iter().any(can_recur) {
                return Ok(searches);
            }
        }
    }

    pub fn all(&self) -> &[Search] {
        &self.all
    }

    /// The first search with the most frequent of the settled Qs, or the very first if none settled.
    pub fn commonest(&self) -> &Search {
        let settled = self.all.iter().filter(|search| result(search).is_some());
        (settled.min_by_key(|search| Reverse(self.times_reached(search)))).unwrap_or(&self.all[0])
    }

    /// How many searches had the result of this one.
    pub fn times_reached(&self, search: &Search) -> usize {
        let is_alike = |other: &&Search| result(other) == result(search);
        self.all.iter().filter(is_alike).count()
    }

    /// Whether the commonest Q recurs. One search cannot tell.
    pub fn is_stable(&self) -> Option<bool> {
        (self.all.len() > 1).then(|| self.recurs(self.commonest()))
    }

    /// Whether the commonest Q stands: it recurs, or there was only one search.
    pub fn is_revision(&self) -> bool {
        self.is_stable() != Some(false)
    }

    /// How many searches' last Q has this membership.
    pub fn votes(&self, item: usize, attribute: usize) -> usize {
        let has = |search: &&Search| search.last().q.rows()[item].contains(attribute);
        self.all.iter().filter(has).count()
    }

    fn recurs(&self, search: &Search) -> bool {
        self.is_enough(self.times_reached(search), self.all.len())
    }

    /// Whether a result recurs that so many of these searches had.
    fn is_enough(&self, reached: usize, searches: usize) -> bool {
        let mut fits = self.all.iter().flat_map(Search::path);
        let lead = match fits.all(|fitted| fitted.is_unanimous) {
            true => UNANIMOUS_LEAD,
            false => LEAD,
        };
        2 * reached >= searches + lead.min(self.most)
    }
}

fn result(search: &Search) -> Option<&Requirements> {
    (search.ending == Ending::Settled).then(|| &search.last().q)
}
