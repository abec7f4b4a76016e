//! Knows the order of the words that rating scales commonly use.

/// Scales from their lowest step to their highest. Words that one step may have are parted by `/`.
const LADDERS: [&str; 15] = [
    "no/n/nein/non < yes/y/ja/oui/sí",
    "incorrect/wrong < correct/right",
    "never < almost never/very rarely/hardly ever < rarely/seldom < occasionally/once in a while < sometimes \
     < about half the time < fairly often/quite often < often/frequently < very often/very frequently \
     < usually/most of the time < almost always/nearly always < always/all the time/all of the time",
    "none of the time/at no time < a little of the time/rarely < some of the time < less than half of the time \
     < a good bit of the time/more than half of the time < often < most of the time < all of the time",
    "not at all < several days < more than half the days/over half the days < nearly every day",
    "not at all/none at all/none/very slightly or not at all < very little < a little/a little bit/slightly/mildly/mild \
     < somewhat/some < moderately/a moderate amount/moderate < quite a bit/fairly < a lot/much/severe/severely \
     < very/very much/very severe < a great deal/extremely/completely",
    "terrible < very poor < poor < below average < fair < average/acceptable < above average < good < very good < excellent",
    "very low < low < moderate/medium/average < high < very high",
    "not true < somewhat true < certainly true",
    "not at all like me/not like me at all < not like me/not much like me < a little like me < somewhat like me \
     < like me/mostly like me < very much like me",
    "stimme überhaupt nicht zu/stimme gar nicht zu/trifft überhaupt nicht zu/trifft gar nicht zu < stimme nicht zu/trifft nicht zu \
     < stimme eher nicht zu/trifft eher nicht zu < teils teils/weder noch/neutral < stimme eher zu/trifft eher zu \
     < stimme zu/trifft zu < stimme voll zu/stimme voll und ganz zu/stimme völlig zu/trifft voll zu/trifft voll und ganz zu/trifft völlig zu",
    "nie < selten < manchmal/gelegentlich < oft/häufig < sehr oft < immer",
    "totalmente en desacuerdo/muy en desacuerdo < en desacuerdo < ni de acuerdo ni en desacuerdo/neutral \
     < de acuerdo < muy de acuerdo/totalmente de acuerdo",
    "nunca < casi nunca/raramente < a veces/algunas veces < a menudo/frecuentemente < casi siempre < siempre",
    "pas du tout d'accord < pas d'accord < plutôt pas d'accord < ni d'accord ni pas d'accord/neutre \
     < plutôt d'accord < d'accord < tout à fait d'accord",
];

/// The two ends of scales whose steps are made by words of degree.
const POLES: [(&str, &str); 15] = [
    ("disagree", "agree"),
    ("dissatisfied", "satisfied"),
    ("unsatisfied", "satisfied"),
    ("inaccurate", "accurate"),
    ("unlikely", "likely"),
    ("untrue", "true"),
    ("false", "true"),
    ("unimportant", "important"),
    ("uncharacteristic", "characteristic"),
    ("uncomfortable", "comfortable"),
    ("unconfident", "confident"),
    ("unhappy", "happy"),
    ("difficult", "easy"),
    ("negative", "positive"),
    ("bad", "good"),
];
/// From weak to strong. `.` is the word alone.
const DEGREES: &str = "slightly/a little/mildly < somewhat/tend to/partly/partially < moderately/fairly < ./mostly/quite \
    < very < strongly < very strongly/extremely/completely/totally/definitely/absolutely";
const MIDDLES: [&str; 9] = [
    "neutral",
    "neutral no opinion",
    "undecided",
    "uncertain",
    "unsure",
    "not sure",
    "no opinion",
    "neither",
    "in between",
];

/// A text as answers are compared: in lower case, with single spaces and straight apostrophes.
pub fn folded(text: &str) -> String {
    let lower = text.to_lowercase().replace('’', "'");
    Vec::from_iter(lower.split_whitespace()).join(" ")
}

/// The point of each word, if all are steps of one scale. Steps that are not among them are not counted.
pub fn points(words: &[&str]) -> Option<Vec<i16>> {
    let plain = Vec::from_iter(words.iter().map(|word| {
        let spaced = word.replace(['/', '-', ',', ';', '.'], " ");
        folded(&spaced)
    }));
    let ranked = |rank: &dyn Fn(&str) -> Option<i16>| {
        let ranks = plain
            .iter()
            .map(|word| rank(word))
            .collect::<Option<Vec<_>>>()?;
        let below = |rank: &i16| ranks.iter().filter(|other| *other < rank).count() as i16;
        Some(Vec::from_iter(ranks.iter().map(|rank| 1 + below(rank)))).filter(|it| is_a_run(it))
    };
    let on_a_ladder = |(at, ladder): (usize, &&str)| {
        // No and yes, and wrong and right, are 0 and 1.
        let points = ranked(&|word| step(ladder, word))?.into_iter();
        Some(points.map(|point| point - i16::from(at < 2)).collect())
    };
    let numbered = words
        .iter()
        .map(|word| only_number(word))
        .collect::<Option<Vec<_>>>();
    (numbered.filter(|it| is_a_run(it)))
        .or_else(|| LADDERS.iter().enumerate().find_map(on_a_ladder))
        .or_else(|| {
            POLES
                .iter()
                .find_map(|&poles| ranked(&|word| between(poles, word)))
        })
}

/// Whether there are two or more, each once, with none skipped.
fn is_a_run(points: &[i16]) -> bool {
    let mut sorted = points.to_vec();
    sorted.sort_unstable();
    sorted.len() > 1
        && sorted
            .windows(2)
            .all(|pair| pair[0].checked_add(1) == Some(pair[1]))
}

fn step(ladder: &str, word: &str) -> Option<i16> {
    let has = |step: &str| step.split('/').any(|it| it.trim() == word);
    ladder.split('<').position(has).map(|at| at as i16)
}

fn between((low, high): (&str, &str), word: &str) -> Option<i16> {
    let word = word.trim_start_matches("i ").trim_end_matches(" of me");
    let names_both = word.contains(low) && [" nor ", " or "].iter().any(|it| word.contains(it));
    if names_both || MIDDLES.contains(&word) {
        return Some(0);
    }
    let degree = |pole: &str| {
        let (poles, others): (Vec<_>, Vec<_>) = word.split(' ').partition(|it| *it == pole);
        (poles.len() == 1).then(|| {
            if others.is_empty() {
                ".".into()
            } else {
                others.join(" ")
            }
        })
    };
    if let Some(degree) = degree(low) {
        return Some(-1 - step(DEGREES, &degree)?);
    }
    match degree(high)?.as_str() {
        "not at all" => Some(-9),
        "not very" | "not so" => Some(-2),
        "not" => Some(-4),
        degree => Some(1 + step(DEGREES, degree)?),
    }
}

/// The number in `5`, `1 - Never` or `Always (7)`.
fn only_number(word: &str) -> Option<i16> {
    let start = word.find(|it: char| it.is_ascii_digit())?;
    let (before, rest) = word.split_at(start);
    let (digits, after) = rest.split_at(
        rest.find(|it: char| !it.is_ascii_digit())
            .unwrap_or(rest.len()),
    );
    let sign = before
        .strip_suffix(['-', '−'])
        .filter(|it| !it.ends_with(char::is_alphanumeric));
    let number: i16 = digits
        .parse()
        .ok()
        .filter(|_| !after.contains(|it: char| it.is_ascii_digit()))?;
    Some(if sign.is_some() { -number } else { number })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_scales_are_ordered_from_any_order_and_others_are_not() {
        for (first, scale) in [
            (
                1,
                "Strongly disagree|Somewhat disagree|Neither agree nor disagree|Somewhat agree|Strongly agree",
            ),
            (
                1,
                "Strongly Disagree|Disagree|Slightly Disagree|Slightly Agree|Agree|Strongly Agree",
            ),
            (
                1,
                "Disagree strongly|Disagree a little|Neutral; no opinion|Agree a little|Agree strongly",
            ),
            (
                1,
                "Very Inaccurate|Moderately Inaccurate|Neither Accurate Nor Inaccurate|Moderately Accurate|Very Accurate",
            ),
            (
                1,
                "Not at all important|Slightly important|Moderately important|Very important|Extremely important",
            ),
            (1, "Never|Almost never|Sometimes|Fairly often|Very often"),
            (
                1,
                "Not at all|Several days|More than half the days|Nearly every day",
            ),
            (1, "Trifft nicht zu|Teils/teils|Trifft zu"),
            (0, "0 - Never|1|2|Always (3)"),
            (-1, "-1 (less)|0|+1 (more)"),
            (0, "No|Yes"),
        ] {
            let mut words = Vec::from_iter(scale.split('|').zip(first..));
            words.rotate_left(1);
            let (words, wanted): (Vec<_>, Vec<_>) = words.into_iter().unzip();
            assert_eq!(points(&words), Some(wanted), "{scale}");
        }
        for scale in [
            "Agree|Often",
            "Agree|Mostly agree",
            "Agree",
            "Male|Female",
            "0 times|1-2 times|3-4 times",
            "1|2|4",
        ] {
            assert_eq!(points(&Vec::from_iter(scale.split('|'))), None, "{scale}");
        }
    }
}
