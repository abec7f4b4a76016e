//! Seeded responses that the `simulate` op cannot draw.

use numerics::response::Requirements;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

/// A row of answers for each person.
pub type Answers = Vec<Vec<Option<bool>>>;

pub fn logistic(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}

/// From a 2PL with one slope, whose difficulties are spread evenly over [−1.5, 1.5].
pub fn two_pl(persons: usize, items: usize, slope: f64) -> Answers {
    seeded_two_pl(persons, items, slope, 1)
}

pub fn seeded_two_pl(persons: usize, items: usize, slope: f64, seed: u64) -> Answers {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let person = |_| {
        let ability: f64 = random.sample(StandardNormal);
        let answer = |item| {
            let difficulty = 3.0 * item as f64 / items as f64 - 1.5;
            Some(random.random_bool(logistic(slope * (ability - difficulty))))
        };
        (0..items).map(answer).collect()
    };
    (0..persons).map(person).collect()
}

/// With the items `I1`, `I2` and so on, and the persons `P1`, `P2` and so on.
pub fn responses_csv(answers: &[Vec<Option<bool>>]) -> String {
    let mut text = "person".to_owned();
    text.extend((1..=answers[0].len()).map(|item| format!(",I{item}")));
    for (person, row) in (1..).zip(answers) {
        text += &format!("\nP{person}");
        text.extend(row.iter().map(|answer| match answer {
            None => ",",
            Some(false) => ",0",
            Some(true) => ",1",
        }));
    }
    text + "\n"
}

/// From a row of digits for each item, with the attributes `A1`, `A2` and so on.
pub fn q_csv(rows: &[&str]) -> String {
    let mut text = "item".to_owned();
    text.extend((1..=rows[0].len()).map(|attribute| format!(",A{attribute}")));
    for (item, row) in (1..).zip(rows) {
        text += &format!("\nI{item}");
        text.extend(row.chars().flat_map(|digit| [',', digit]));
    }
    text + "\n"
}

/// From a row of digits for each item.
pub fn requirements(rows: &[&str]) -> Requirements {
    let cells = |row: &&str| Vec::from_iter(row.chars().map(|digit| digit == '1'));
    Requirements::new(rows[0].len(), rows.iter().map(cells)).unwrap()
}

/// Sampling weights that leave about 40% of the persons' information.
pub fn weights(persons: usize, seed: u64) -> Vec<f64> {
    let mut random = ChaCha8Rng::seed_from_u64(!seed);
    let weight = |_| if random.random_bool(0.2) { 8.0 } else { 1.0 };
    (0..persons).map(weight).collect()
}
