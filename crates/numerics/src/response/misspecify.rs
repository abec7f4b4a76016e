//! Seeded errors in a Q matrix.

use crate::statistics::random::{permutation, stream};

/// Flips up to `errors` of the `candidates`, each an item and an attribute, and gives those that it flipped.
///
/// They are taken in random order. A removal that would empty a row or a column waits for an addition that
/// allows it, so more errors under the same seed extend the list.
pub fn misspecify(
    rows: &mut [Vec<bool>],
    candidates: &[(usize, usize)],
    errors: usize,
    seed: u64,
) -> Vec<(usize, usize)> {
    let order = permutation(candidates.len(), stream("itemflow Q errors", seed, 0));
    let mut untried = order.into_iter().map(|place| candidates[place]);
    let count = |attribute: usize| rows.iter().filter(|row| row[attribute]).count();
    let mut items_of: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(count).collect();
    let (mut flipped, mut waiting) = (Vec::new(), Vec::new());
    while flipped.len() < errors {
        let may_flip = |&(item, attribute): &(usize, usize)| {
            let attributes = rows[item].iter().filter(|&&member| member).count();
            !rows[item][attribute] || (attributes > 1 && items_of[attribute] > 1)
        };
        let (item, attribute) = match waiting.iter().position(may_flip) {
            Some(place) => waiting.remove(place),
            None => match untried.next() {
                Some(cell) if may_flip(&cell) => cell,
                Some(cell) => {
                    waiting.push(cell);
                    continue;
                }
                None => break,
            },
        };
        rows[item][attribute] ^= true;
        if rows[item][attribute] {
            items_of[attribute] += 1;
        } else {
            items_of[attribute] -= 1;
        }
        flipped.push((item, attribute));
    }
    flipped
}
