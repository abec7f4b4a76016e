//! Each person's attribute mastery under a G-DINA fit, and how reliable that is.

use ndarray::Array2;

use super::Fit;
use crate::response::posterior::Posterior;
use crate::response::{AttributeSet, Patterns, tiles};

/// Classifications by response pattern, with their accuracy and consistency over persons.
#[derive(Debug, Clone, PartialEq)]
pub struct Classification {
    /// The posterior probability of mastery, patterns × attributes. EAP takes those above one half.
    pub mastery: Array2<f64>,
    /// Each pattern's most probable class (MAP), the first in class order on a tie.
    pub likeliest: Vec<AttributeSet>,
    /// Each pattern's marginal log-likelihood.
    pub log_likelihoods: Vec<f64>,
    pub pattern_accuracy_map: f64,
    pub pattern_consistency: f64,
    /// By class: the share of all persons who are in it, and are classified there.
    pub hits: Vec<f64>,
    pub attribute_accuracy_map: Vec<f64>,
    pub attribute_accuracy_eap: Vec<f64>,
    pub attribute_consistency: Vec<f64>,
}

impl Fit<'_> {
    pub fn classification(&self) -> Classification {
        Classification::new(self.posterior(), self.q.attributes(), self.patterns)
    }
}

impl Classification {
    pub(super) fn new(mut posterior: Posterior, attributes: usize, patterns: &Patterns) -> Self {
        let classes = AttributeSet::all(attributes);
        let mut result = Self {
            mastery: Array2::zeros((patterns.distinct(), attributes)),
            likeliest: Vec::with_capacity(patterns.distinct()),
            log_likelihoods: Vec::with_capacity(patterns.distinct()),
            pattern_accuracy_map: 0.0,
            pattern_consistency: 0.0,
            hits: vec![0.0; classes.len()],
            attribute_accuracy_map: vec![0.0; attributes],
            attribute_accuracy_eap: vec![0.0; attributes],
            attribute_consistency: vec![0.0; attributes],
        };
        let persons = patterns.persons() as f64;
        let mut marginal = vec![0.0; classes.len()];
        for (pattern, frequency) in patterns.frequencies().iter().enumerate() {
            let weight = frequency / persons;
            let (shares, log_likelihood) = posterior.of_pattern(patterns, pattern);
            result.log_likelihoods.push(log_likelihood);
            let likelier = |best: AttributeSet, class: &AttributeSet| {
                if shares[class.index()] > shares[best.index()] {
                    *class
                } else {
                    best
                }
            };
            let likeliest = classes.iter().fold(AttributeSet::default(), likelier);
            result.likeliest.push(likeliest);
            result.pattern_accuracy_map += weight * shares[likeliest.index()];
            result.hits[likeliest.index()] += weight * shares[likeliest.index()];
            result.pattern_consistency += weight * tiles::dot(shares, shares);

            marginal.copy_from_slice(&shares[..classes.len()]);
            for attribute in (0..attributes).rev() {
                let (without, with) = marginal[..2 << attribute].split_at_mut(1 << attribute);
                tiles::add(without, with);
                let mastery = with.iter().sum::<f64>().min(1.0);
                let lack = 1.0 - mastery;
                result.mastery[(pattern, attribute)] = mastery;
                result.attribute_accuracy_map[attribute] += weight
                    * if likeliest.contains(attribute) {
                        mastery
                    } else {
                        lack
                    };
                result.attribute_accuracy_eap[attribute] += weight * mastery.max(lack);
                result.attribute_consistency[attribute] +=
                    weight * (mastery * mastery + lack * lack);
            }
        }
        result
    }
}
