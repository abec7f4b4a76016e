//! Whether responses can identify a model, as far as that can be told before it is fitted.

use std::collections::{BTreeMap, HashSet};

use petgraph::unionfind::UnionFind;

use super::gdina::{Distribution, Settings};
use super::{AttributeSet, Patterns, Requirements};

/// Fewer persons than this, or answers to an item, are few.
pub const FEW: usize = 30;

/// Why no fit would mean anything. Items and attributes are given by position.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unidentified {
    /// Few persons, and no more than there are parameters.
    TooFewPersons { persons: usize, parameters: usize },
    /// No more answers than parameters.
    TooFewAnswers { answers: usize, parameters: usize },
    /// No item has both right and wrong answers.
    NoVariation,
    /// These items' patterns of answers have fewer degrees of freedom than the model has parameters.
    TooFewItems {
        items: Vec<usize>,
        parameters: usize,
        freedom: usize,
    },
    /// No item that anyone answered requires this attribute.
    NoItem(usize),
    /// Only constant items require this attribute.
    OnlyConstantItems(usize),
    /// Only one item requires it. Under free class proportions, its guess and slip trade off against the attribute's prevalence.
    OneItem { attribute: usize, item: usize },
    /// The same items require both attributes.
    SameColumn([usize; 2]),
    /// Every slope of an IRT model has run away.
    NoFiniteSlope,
}

/// A part of a usable fit that the responses determine weakly or not at all.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Caution {
    /// Items that all or none got right.
    ConstantItems(Vec<usize>),
    /// Items with few answers.
    FewAnswers(Vec<usize>),
    MoreParametersThanPersons {
        parameters: usize,
        persons: usize,
    },
    /// Attributes that fewer than three items require.
    FewItems(Vec<usize>),
    /// Under DINA or DINO, attributes that no item requires alone, so that some classes answer alike.
    NeverAlone(Vec<usize>),
    /// Under free class proportions, two attributes whose items no one answered both of.
    NeverTogether([usize; 2]),
    /// A higher-order distribution of one or two attributes has more parameters than free proportions.
    HigherOrderOfFew,
    /// Items with a success probability along which the likelihood is flat.
    Undetermined(Vec<usize>),
    /// Items whose IRT slope has run away.
    RunawaySlopes(Vec<usize>),
    /// 3PL items whose difficulty has run away.
    OnlyGuessed(Vec<usize>),
    /// An IRT model's information is not positive definite.
    NoStandardErrors,
    /// Items whose slopes on several factors ran away, so that all slopes were given a prior.
    SlopePrior(Vec<usize>),
    /// An IRT model's factors that have fewer than three items.
    ThinFactors(Vec<usize>),
    /// Ordered items with a score that no one got, between two that someone did.
    UnusedScores(Vec<usize>),
}

/// Whatever their models, the trait needs three items in each part of the test, as the 2PL does.
pub fn irt(patterns: &Patterns, parameters: usize) -> Result<Vec<Caution>, Unidentified> {
    check_sample(patterns, parameters)?;
    for items in linked_items(patterns) {
        check_freedom(patterns, 2 * items.len(), items)?;
    }
    Ok(item_cautions(patterns))
}

pub fn gdina(
    patterns: &Patterns,
    q: &Requirements,
    settings: &Settings,
) -> Result<Vec<Caution>, Unidentified> {
    if let Some(attribute) = q.unmeasured_attribute(patterns) {
        return Err(Unidentified::NoItem(attribute));
    }
    let is_saturated = settings.distribution == Distribution::Saturated;
    let of_classes = match settings.distribution {
        Distribution::Saturated => settings.hierarchy.permitted(q.classes()).len() - 1,
        Distribution::HigherOrder => (q.classes() - 1).min(2 * q.attributes()),
    };
    let parameters_with = |items: &[usize]| {
        let of_item = |&item: &usize| settings.item_parameters(q, item);
        of_classes + items.iter().map(of_item).sum::<usize>()
    };
    let parameters = parameters_with(&items_where(patterns, |item| patterns.is_answered(item)));
    check_sample(patterns, parameters)?;

    let varying = items_where(patterns, |item| !patterns.is_constant(item));
    let column = |attribute| {
        let items = varying.iter().copied();
        Vec::from_iter(items.filter(|&item| q.rows()[item].contains(attribute)))
    };
    let columns: Vec<Vec<usize>> = (0..q.attributes()).map(column).collect();
    if let Some(attribute) = columns.iter().position(Vec::is_empty) {
        return Err(Unidentified::OnlyConstantItems(attribute));
    }
    if let Some(pair) = pairs(q).find(|&[one, other]| columns[one] == columns[other]) {
        return Err(Unidentified::SameColumn(pair));
    }
    check_freedom(patterns, parameters_with(&varying), varying.clone())?;
    // Checked last, since it is the only cause that a search for a better Q can mend.
    // R's model keeps R's result, with a caution.
    let is_strict = is_saturated && settings.form.monotone;
    if let Some(attribute) = columns.iter().position(|it| is_strict && it.len() == 1) {
        let item = columns[attribute][0];
        return Err(Unidentified::OneItem { attribute, item });
    }

    let attributes_where = |holds: &dyn Fn(&[usize]) -> bool| {
        Vec::from_iter((0..q.attributes()).filter(|&attribute| holds(&columns[attribute])))
    };
    let never_alone = attributes_where(&|items| {
        settings.hierarchy.is_empty()
            && items
                .iter()
                .all(|&item| settings.model_of(item).has_two_levels() && q.rows()[item].len() > 1)
    });
    let persons = patterns.persons();
    let cautions = [
        (parameters > persons).then_some(Caution::MoreParametersThanPersons {
            parameters,
            persons,
        }),
        any(attributes_where(&|items| items.len() < 3)).map(Caution::FewItems),
        any(never_alone).map(Caution::NeverAlone),
        (never_together(patterns, q).filter(|_| is_saturated)).map(Caution::NeverTogether),
        (!is_saturated && q.attributes() < 3).then_some(Caution::HigherOrderOfFew),
    ];
    let cautions = cautions.into_iter().flatten();
    Ok(cautions.chain(item_cautions(patterns)).collect())
}

fn check_sample(patterns: &Patterns, parameters: usize) -> Result<(), Unidentified> {
    let (persons, items) = (patterns.persons(), 0..patterns.items());
    let answers = items.clone().map(|item| patterns.answered(item)).sum();
    if persons < FEW && persons <= parameters {
        Err(Unidentified::TooFewPersons {
            persons,
            parameters,
        })
    } else if items.clone().all(|item| patterns.is_constant(item)) {
        Err(Unidentified::NoVariation)
    } else if answers <= parameters {
        Err(Unidentified::TooFewAnswers {
            answers,
            parameters,
        })
    } else {
        Ok(())
    }
}

/// The answers have a degree of freedom for each set of these items that someone answered together:
/// the chance of getting all of it right. That makes 2^J − 1 for J items without gaps.
fn check_freedom(
    patterns: &Patterns,
    parameters: usize,
    items: Vec<usize>,
) -> Result<(), Unidentified> {
    let mut sets = HashSet::<Vec<usize>>::new();
    for mut booklet in booklets(patterns) {
        booklet.retain(|item| items.binary_search(item).is_ok());
        if booklet.len() > parameters.ilog2() as usize {
            return Ok(());
        }
        sets.extend((1..1usize << booklet.len()).map(|bits| {
            let places = (0..booklet.len()).filter(|place| bits >> place & 1 == 1);
            places.map(|place| booklet[place]).collect()
        }));
        if sets.len() >= parameters {
            return Ok(());
        }
    }
    Err(Unidentified::TooFewItems {
        items,
        parameters,
        freedom: sets.len(),
    })
}

/// The items that vary, in groups that no person's answers join.
fn linked_items(patterns: &Patterns) -> impl Iterator<Item = Vec<usize>> {
    let mut links = UnionFind::new(patterns.items());
    for mut booklet in booklets(patterns) {
        booklet.retain(|&item| !patterns.is_constant(item));
        for pair in booklet.windows(2) {
            links.union(pair[0], pair[1]);
        }
    }
    let mut groups = BTreeMap::<usize, Vec<usize>>::new();
    for item in items_where(patterns, |item| !patterns.is_constant(item)) {
        groups.entry(links.find(item)).or_default().push(item);
    }
    groups.into_values()
}

fn never_together(patterns: &Patterns, q: &Requirements) -> Option<[usize; 2]> {
    let measured = |booklet: Vec<usize>| {
        let rows = booklet.into_iter().map(|item| q.rows()[item].index());
        AttributeSet::from_index(rows.fold(0, |all, row| all | row))
    };
    let sets: HashSet<AttributeSet> = booklets(patterns).map(measured).collect();
    pairs(q).find(|&[one, other]| !sets.iter().any(|it| it.contains(one) && it.contains(other)))
}

fn item_cautions(patterns: &Patterns) -> Vec<Caution> {
    let constant = items_where(patterns, |item| {
        patterns.is_answered(item) && patterns.is_constant(item)
    });
    let rare = items_where(patterns, |item| (1..FEW).contains(&patterns.answered(item)));
    let constant = any(constant).map(Caution::ConstantItems).into_iter();
    constant.chain(any(rare).map(Caution::FewAnswers)).collect()
}

/// The items of each set that someone answered.
fn booklets(patterns: &Patterns) -> impl Iterator<Item = Vec<usize>> {
    patterns
        .booklets()
        .iter()
        .map(|booklet| patterns.items_of(booklet.start).collect())
}

fn pairs(q: &Requirements) -> impl Iterator<Item = [usize; 2]> {
    (0..q.attributes()).flat_map(|other| (0..other).map(move |one| [one, other]))
}

fn items_where(patterns: &Patterns, holds: impl Fn(usize) -> bool) -> Vec<usize> {
    (0..patterns.items()).filter(|&item| holds(item)).collect()
}

fn any(places: Vec<usize>) -> Option<Vec<usize>> {
    (!places.is_empty()).then_some(places)
}
