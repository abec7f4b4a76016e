//! Cuts a text that is longer than the model's window into windows that overlap by half.

use std::ops::Range;

pub(super) struct Windowing {
    /// Tokens of text in a window; at least 2.
    pub length: usize,
    /// Whether a token sees only what comes before it.
    pub causal: bool,
}

#[derive(Debug, PartialEq)]
pub(super) struct Window {
    /// The tokens that the model sees.
    pub seen: Range<usize>,
    /// The tokens that have more context here than in any other window. These ranges tile the text.
    pub owned: Range<usize>,
}

impl Windowing {
    pub fn cut(&self, tokens: usize) -> Vec<Window> {
        let last_start = tokens.saturating_sub(self.length);
        let mut windows = Vec::new();
        let (mut start, mut owned_start) = (0, 0);
        while start < last_start {
            let end = start + self.length;
            let next = (start + self.length / 2).min(last_start);
            let owned_end = if self.causal { end } else { (next + end) / 2 };
            windows.push(Window {
                seen: start..end,
                owned: owned_start..owned_end,
            });
            (start, owned_start) = (next, owned_end);
        }
        windows.push(Window {
            seen: start..tokens,
            owned: owned_start..tokens,
        });
        windows
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_token_is_owned_once_by_a_full_window_that_gives_it_context() {
        for (length, causal) in (2..20).flat_map(|length| [(length, false), (length, true)]) {
            for tokens in 1..70 {
                let windows = Windowing { length, causal }.cut(tokens);
                let owned = windows.iter().flat_map(|window| window.owned.clone());
                assert!(owned.eq(0..tokens));
                for Window { seen, owned } in windows {
                    assert_eq!(seen.len(), length.min(tokens));
                    let (before, after) = match causal {
                        true => (length / 2, 0),
                        false => (length / 4, length / 4),
                    };
                    assert!(seen.start <= owned.start.saturating_sub(before));
                    assert!(seen.end >= (owned.end + after).min(tokens));
                }
            }
        }
    }
}
