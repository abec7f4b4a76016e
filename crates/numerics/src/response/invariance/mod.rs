//! Whether items work alike in several groups of persons, by likelihood-ratio tests between multiple-group models.

mod joint;

use std::cmp::Reverse;

use petgraph::unionfind::UnionFind;
use rayon::prelude::*;

pub(super) use joint::Member;

use super::identification::FEW;
use super::{Controls, Patterns, gdina, irt, tiles};
use crate::statistics::significance::{chi_square_tail, holm};
use joint::{Joint, Sharing, Solution};

/// The level at which an item is flagged, after Holm's correction.
pub const LEVEL: f64 = 0.05;
/// The most times that the items are tested.
const MOST_ROUNDS: usize = 4;
/// An item's refit starts near its maximum, and the error of its log-likelihood is of the order of this one's square.
const REFIT_TOLERANCE: f64 = 1e-4;

/// A fit to all the persons, which says what the model is and where to start.
pub enum Pooled {
    Irt(irt::Grouped),
    Gdina(gdina::Estimates),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoComparison {
    /// A group shares no item with the first, even through others.
    Unlinked,
    NotConverged,
}

/// A likelihood-ratio test.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Test {
    pub statistic: f64,
    pub freedom: usize,
    pub p: f64,
}

/// One item's differential functioning.
#[derive(Debug, Clone, PartialEq)]
pub struct Dif {
    pub test: Test,
    pub p_holm: f64,
    /// For each group that was tested but the first, against that one.
    pub effects: Vec<Effect>,
}

/// The mean over a group's persons of their expected score on an item, less what the other group's parameters would give them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Effect {
    pub group: usize,
    pub against: usize,
    pub signed: f64,
    /// The mean of the absolute difference, which does not cancel where the curves cross.
    pub unsigned: f64,
}

pub struct Invariance {
    /// Of the model in which all items work alike.
    pub log_likelihood: f64,
    pub same_items: Option<Test>,
    pub same_distribution: Option<Test>,
    /// `None` for an item that cannot be tested.
    pub dif: Vec<Option<Dif>>,
    /// The items that have each group's own parameters in the final model.
    pub is_free: Vec<bool>,
    /// The final model, by group: each item's parameters, then the distribution's; and the class proportions.
    pub parameters: Vec<Vec<Vec<f64>>>,
    pub proportions: Vec<Vec<f64>>,
}

impl Pooled {
    fn member<'a>(&self, patterns: &'a Patterns) -> Box<dyn Member<'a> + 'a> {
        match self {
            Self::Irt(model) => Box::new(model.member(patterns)),
            Self::Gdina(model) => Box::new(model.member(patterns)),
        }
    }

    pub(super) fn start(&self) -> Vec<f64> {
        match self {
            Self::Irt(model) => model.start(),
            Self::Gdina(model) => model.start(),
        }
    }

    /// The item's free parameters. One on the boundary is not estimated again.
    fn item_parameters(&self, item: usize) -> usize {
        match self {
            Self::Irt(model) => model.item_parameters(item),
            Self::Gdina(model) => model
                .hierarchy
                .parameters(model.items[item].model, model.items[item].required),
        }
    }

    pub(super) fn classes(&self) -> usize {
        match self {
            Self::Irt(model) => model.nodes(),
            Self::Gdina(model) => model.class_proportions.len(),
        }
    }

    fn distribution_parameters(&self) -> usize {
        match self {
            Self::Irt(_) => 2,
            Self::Gdina(model) => {
                let saturated = model.class_proportions.len() - 1;
                (model.higher_order.as_ref())
                    .map_or(saturated, |it| saturated.min(2 * it.slopes.len()))
            }
        }
    }

    /// θ has no origin or unit but what one group's distribution gives it.
    fn needs_scale(&self) -> bool {
        matches!(self, Self::Irt(_))
    }
}

struct Comparison<'a> {
    pooled: Pooled,
    groups: &'a [Patterns],
    /// By item, the groups whose answers can determine it by themselves.
    testable: Vec<Vec<usize>>,
}

/// The first group is the reference. Each item is tested with the others as anchors. With `purify`, the flagged ones
/// are then freed and all are tested again, since their difference would otherwise spread to the rest.
pub fn compare(
    pooled: Pooled,
    groups: &[Patterns],
    purify: bool,
) -> Result<Invariance, NoComparison> {
    let can_tell = |group: &Patterns, item: usize| {
        group.answered(item) >= FEW && group.weighted_counts(item).all(|count| count > 0.0)
    };
    let testable = |item: usize| {
        let able = Vec::from_iter((0..groups.len()).filter(|&it| can_tell(&groups[it], item)));
        Some(able)
            .filter(|it| it.len() > 1 && pooled.item_parameters(item) > 0)
            .unwrap_or_default()
    };
    let items = groups[0].items();
    let mut comparison = Comparison {
        testable: (0..items).map(testable).collect(),
        pooled,
        groups,
    };
    let mut is_free = vec![false; items];
    if unlinked(groups, &comparison.sharing(&is_free))[1..].contains(&true) {
        return Err(NoComparison::Unlinked);
    }
    let start = vec![comparison.pooled.start(); groups.len()];
    let mut alike = comparison.fit(comparison.sharing(&is_free), &start)?;
    if let Pooled::Irt(model) = &mut comparison.pooled {
        model.regrid(&alike.parameters, groups);
        alike = comparison.fit(comparison.sharing(&is_free), &alike.parameters)?;
    }

    let (mut base, mut dif) = (alike.clone(), comparison.test_items(&is_free, &alike));
    for _ in (1..MOST_ROUNDS).filter(|_| purify) {
        let to_free = comparison.to_free(&dif);
        if to_free == is_free {
            break;
        }
        is_free = to_free;
        base = comparison.fit(comparison.sharing(&is_free), &base.parameters)?;
        dif = comparison.test_items(&is_free, &base);
    }

    let mut joint = comparison.joint(comparison.sharing(&is_free));
    let (mut parameters, mut proportions) = (Vec::new(), Vec::new());
    for (member, own) in joint.members.iter_mut().zip(&base.parameters) {
        member.expect(own);
        proportions.push(member.expectation().prior.clone());
        let places = (0..items).map(|item| member.item_places(item));
        let places = places.chain(std::iter::once(
            member.item_places(items - 1).end..own.len(),
        ));
        parameters.push(places.map(|places| own[places].to_vec()).collect());
    }
    Ok(Invariance {
        log_likelihood: alike.log_likelihood,
        same_items: comparison.test_all_items(&alike),
        same_distribution: comparison.test_distributions(&is_free, &base),
        dif,
        is_free,
        parameters,
        proportions,
    })
}

/// By group, whether no chain of shared items leads from it to an earlier one.
fn unlinked(groups: &[Patterns], sharing: &Sharing) -> Vec<bool> {
    let mut links = UnionFind::new(groups.len());
    for (item, sets) in sharing.items.iter().enumerate() {
        let having = Vec::from_iter(sets[0].iter().filter(|&&it| !groups[it].is_constant(item)));
        for pair in having.windows(2) {
            links.union(*pair[0], *pair[1]);
        }
    }
    let is_apart = |group: usize| (0..group).all(|earlier| !links.equiv(earlier, group));
    (0..groups.len()).map(is_apart).collect()
}

impl Test {
    fn between(smaller: &Solution, larger: &Solution, freedom: usize) -> Option<Self> {
        let statistic = (2.0 * (larger.log_likelihood - smaller.log_likelihood)).max(0.0);
        let p = chi_square_tail(statistic, freedom);
        (freedom > 0).then_some(Self {
            statistic,
            freedom,
            p,
        })
    }
}

impl<'a> Comparison<'a> {
    /// A group that cannot determine a free item shares the first that can.
    fn sharing(&self, is_free: &[bool]) -> Sharing {
        let all = || 0..self.groups.len();
        let sets = |(testable, &is_free): (&Vec<usize>, &bool)| {
            let apart = testable.get(1..).filter(|_| is_free).unwrap_or_default();
            let mut together = Vec::from_iter(all().filter(|it| !apart.contains(it)));
            together.sort_by_key(|it| !testable.contains(it));
            [together]
                .into_iter()
                .chain(apart.iter().map(|&it| vec![it]))
                .collect()
        };
        Sharing {
            items: self.testable.iter().zip(is_free).map(sets).collect(),
            is_held: all()
                .map(|group| group == 0 && self.pooled.needs_scale())
                .collect(),
            has_one_distribution: false,
        }
    }

    fn joint(&self, sharing: Sharing) -> Joint<'a> {
        Joint {
            members: self
                .groups
                .iter()
                .map(|group| self.pooled.member(group))
                .collect(),
            groups: self.groups,
            sharing,
        }
    }

    fn fit(&self, sharing: Sharing, start: &[Vec<f64>]) -> Result<Solution, NoComparison> {
        self.fit_to(Controls::default().tolerance, sharing, start)
    }

    fn fit_to(
        &self,
        tolerance: f64,
        sharing: Sharing,
        start: &[Vec<f64>],
    ) -> Result<Solution, NoComparison> {
        let controls = Controls {
            tolerance,
            longer_run: false,
            ..Controls::default()
        };
        let solution = self.joint(sharing).solve(start, &controls);
        solution
            .converged
            .then_some(solution)
            .ok_or(NoComparison::NotConverged)
    }

    fn freedom(&self, item: usize) -> usize {
        self.pooled.item_parameters(item) * self.testable[item].len().saturating_sub(1)
    }

    /// Each item by freeing it in `base`, or by tying it if it is free there.
    fn test_items(&self, is_free: &[bool], base: &Solution) -> Vec<Option<Dif>> {
        let test = |item: usize| {
            self.testable[item].first()?;
            let mut changed = is_free.to_vec();
            changed[item] ^= true;
            let other = self
                .fit_to(REFIT_TOLERANCE, self.sharing(&changed), &base.parameters)
                .ok()?;
            let (tied, free) = if is_free[item] {
                (&other, base)
            } else {
                (base, &other)
            };
            Some(Dif {
                test: Test::between(tied, free, self.freedom(item))?,
                p_holm: 1.0,
                effects: self.effects(item, free),
            })
        };
        let mut dif: Vec<Option<Dif>> = (0..is_free.len()).into_par_iter().map(test).collect();
        let adjusted = holm(&Vec::from_iter(dif.iter().flatten().map(|it| it.test.p)));
        (dif.iter_mut().flatten().zip(adjusted)).for_each(|(dif, p)| dif.p_holm = p);
        dif
    }

    fn effects(&self, item: usize, solution: &Solution) -> Vec<Effect> {
        let curve = |group: usize| {
            let mut member = self.pooled.member(&self.groups[group]);
            member.expect(&solution.parameters[group]);
            let expectation = member.expectation();
            (expectation.expected_scores(item), expectation.prior.clone())
        };
        let against = self.testable[item][0];
        let (theirs, _) = curve(against);
        let effect = |&group: &usize| {
            let (mut differences, prior) = curve(group);
            tiles::add_scaled(&mut differences, -1.0, &theirs);
            let sizes = Vec::from_iter(differences.iter().map(|it| it.abs()));
            let (signed, unsigned) = (tiles::dot(&differences, &prior), tiles::dot(&sizes, &prior));
            Effect {
                group,
                against,
                signed,
                unsigned,
            }
        };
        self.testable[item][1..].iter().map(effect).collect()
    }

    /// The flagged items, worst first, as far as each group keeps half of its tested items as anchors.
    fn to_free(&self, dif: &[Option<Dif>]) -> Vec<bool> {
        let tested = || {
            dif.iter()
                .enumerate()
                .filter_map(|(item, it)| Some((item, it.as_ref()?)))
        };
        let count = |group: usize| {
            tested()
                .filter(|(item, _)| self.testable[*item].contains(&group))
                .count()
        };
        let mut spare = Vec::from_iter((0..self.groups.len()).map(|group| count(group) / 2));
        let mut flagged = Vec::from_iter(tested().filter(|(_, it)| it.p_holm < LEVEL));
        // The bits of numbers that are not negative are in their order.
        flagged.sort_by_key(|(_, it)| (it.test.p.to_bits(), Reverse(it.test.statistic.to_bits())));
        let mut is_free = vec![false; dif.len()];
        for (item, _) in flagged {
            is_free[item] = self.testable[item].iter().all(|&group| spare[group] > 0);
            (self.testable[item].iter())
                .for_each(|&group| spare[group] -= usize::from(is_free[item]));
        }
        is_free
    }

    /// Against the model in which every item is free. A group that then shares no item needs a scale of its own.
    fn test_all_items(&self, alike: &Solution) -> Option<Test> {
        let mut sharing = self.sharing(&vec![true; self.testable.len()]);
        let mut freedom: usize = (0..self.testable.len())
            .map(|item| self.freedom(item))
            .sum();
        if self.pooled.needs_scale() {
            sharing.is_held = unlinked(self.groups, &sharing);
            let scales = sharing.is_held[1..].iter().filter(|it| **it).count();
            freedom = freedom.saturating_sub(scales * self.pooled.distribution_parameters());
        }
        Test::between(alike, &self.fit(sharing, &alike.parameters).ok()?, freedom)
    }

    fn test_distributions(&self, is_free: &[bool], base: &Solution) -> Option<Test> {
        let sharing = Sharing {
            is_held: vec![self.pooled.needs_scale(); self.groups.len()],
            has_one_distribution: true,
            ..self.sharing(is_free)
        };
        let same = self
            .fit(sharing, &vec![self.pooled.start(); self.groups.len()])
            .ok()?;
        Test::between(
            &same,
            base,
            self.pooled.distribution_parameters() * (self.groups.len() - 1),
        )
    }
}
