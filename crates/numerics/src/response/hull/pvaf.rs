//! The proportion of an item's variance over classes that each candidate row accounts for.

/// PVAF for every set of attributes, by `AttributeSet::index`, rounded to eight decimals; `None` if
/// success does not vary over the classes. `shares` holds w_c, and the others the expected answers.
pub fn pvaf(shares: &[f64], wrong: &[f64], right: &[f64]) -> Option<Vec<f64>> {
    let success = |class: usize| (right[class] + 1e-10) / (right[class] + wrong[class] + 2e-10);
    let classes = shares.len();
    let mean: f64 = (0..classes)
        .map(|class| shares[class] * success(class))
        .sum();
    let mut groups: Vec<_> = (0..classes)
        .map(|class| Group {
            share: shares[class],
            excess: shares[class] * (success(class) - mean),
        })
        .collect();
    groups.resize(2 * classes, Group::default());

    let mut variances = vec![0.0; classes];
    visit(classes - 1, classes.ilog2(), &mut groups, &mut variances);
    let total = variances[classes - 1];
    (total > f64::EPSILON).then(|| {
        variances
            .iter()
            .map(|variance| (variance / total * 1e8).round() / 1e8)
            .collect()
    })
}

/// W_G, and W_G (E_G − the overall mean).
#[derive(Clone, Copy, Default)]
struct Group {
    share: f64,
    excess: f64,
}

/// Finds V for `candidate`, whose groups begin `room`, and for every subset that drops only attributes
/// below `droppable`. Each subset's groups are merged from its parent's, which makes 3^K steps in all.
fn visit(candidate: usize, droppable: u32, room: &mut [Group], variances: &mut [f64]) {
    let (groups, room) = room.split_at_mut(1 << candidate.count_ones());
    let populated = groups.iter().filter(|group| group.share > 0.0);
    variances[candidate] = populated
        .map(|group| group.excess * group.excess / group.share)
        .sum();
    // The candidate still has every attribute below `droppable`, so attribute k is bit k of a group.
    for attribute in 0..droppable {
        let half = 1 << attribute;
        for (merged, pair) in room.chunks_mut(half).zip(groups.chunks(2 * half)) {
            for (merged, (without, with)) in merged.iter_mut().zip(pair.iter().zip(&pair[half..])) {
                *merged = Group {
                    share: without.share + with.share,
                    excess: without.excess + with.excess,
                };
            }
        }
        visit(candidate ^ half, attribute, room, variances);
    }
}
