//! Spells sets of attributes for the outputs of the response models.

use indexmap::IndexMap;
use numerics::response::AttributeSet;

/// Values by attribute, or by a set's digits.
pub type Keyed<T = f64> = IndexMap<String, T>;

/// The names of a set's members, out of all the attributes' names.
pub fn names(set: AttributeSet, attributes: &[String]) -> Vec<String> {
    set.members()
        .map(|attribute| attributes[attribute].clone())
        .collect()
}

/// A set as one cell of a table.
pub fn listed(set: AttributeSet, attributes: &[String]) -> String {
    names(set, attributes).join("; ")
}

pub fn by_name(values: &[f64], attributes: &[String]) -> Keyed {
    attributes
        .iter()
        .cloned()
        .zip(values.iter().copied())
        .collect()
}

/// A table over all the sets of some attributes, keyed by their digits, in class order.
pub fn by_digits<T: Copy>(values: &[T]) -> Keyed<T> {
    let attributes = values.len().ilog2() as usize;
    let sets = AttributeSet::all(attributes).into_iter();
    sets.map(|set| (set.digits(attributes), values[set.index()]))
        .collect()
}
