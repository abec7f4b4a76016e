//! Words, stop words and lemmas.

use encoder::text::{BUILT_IN_LEMMAS, Lemmatizer, built_in_stop_words};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Each occurrence as `lemma=spelling`, in the order of the text.
fn read(lemmatizer: &mut Lemmatizer, text: &str) -> String {
    let mut found = Vec::new();
    for (lemma, spans) in lemmatizer.analyze(text.to_owned()).lemmas {
        for (start, end) in spans {
            found.push((start, format!("{lemma}={}", &text[start..end])));
        }
    }
    found.sort();
    found
        .into_iter()
        .map(|(_, word)| word)
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn words_become_lemmas_and_keep_their_places() {
    let mut english = Lemmatizer::english();
    for (text, wanted) in [
        (
            "The Children bought mice",
            "child=Children buy=bought mouse=mice",
        ),
        ("a number of liters", "number=number liter=liters"),
        ("area, half, mean", "area=area half=half mean=mean"),
        ("It was done", ""),
        ("3 + 2.50 = 1,000 ⅓ Ⅷ 10% ___ 3x", "3x=3x"),
        (
            "Zoë’s cat's dogs' bowls",
            "zoë=Zoë cat=cat dog=dogs bowl=bowls",
        ),
        ("He doesn’t; IT'S; who'll", ""),
        ("two-digit km/hr", "two=two digit=digit km=km hr=hr"),
        ("café cafe\u{301}", "café=café café=cafe\u{301}"),
    ] {
        assert_eq!(read(&mut english, text), wanted);
    }
}

#[test]
fn the_lists_can_be_replaced() {
    let mut own_stops = Lemmatizer::english().with_stop_words(["Cat"]);
    assert_eq!(
        read(&mut own_stops, "the cats cat dogs"),
        "the=the dog=dogs"
    );
    let mut own_lemmas = Lemmatizer::english().with_lemmas([("Häuser", "Haus")]);
    assert_eq!(
        read(&mut own_lemmas, "the HÄUSER dogs"),
        "haus=HÄUSER dogs=dogs"
    );
}

#[test]
fn the_built_in_lists_are_the_ones_that_keys_name() {
    assert_eq!(built_in_stop_words().len(), 198);
    let lock: toml::Table = include_str!("../../../Cargo.lock").parse().unwrap();
    let packages = lock["package"].as_array().unwrap();
    let moult = packages
        .iter()
        .find(|p| p["name"].as_str() == Some("moult"))
        .unwrap();
    let fields = ["name", "version", "checksum"].map(|key| moult[key].as_str().unwrap());
    assert_eq!(BUILT_IN_LEMMAS, fields.join(" "));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn spans_are_whole_characters_and_never_overlap(text in "(\\PC|[ '’sİ]){0,60}") {
        let document = Lemmatizer::english().analyze(text.clone());
        let mut spans: Vec<_> = document.lemmas.into_values().flatten().map(|(start, end)| start..end).collect();
        spans.sort_by_key(|span| span.start);
        prop_assert!(spans.iter().all(|span| text.get(span.clone()).is_some_and(|word| !word.is_empty())));
        prop_assert!(spans.windows(2).all(|pair| pair[0].end <= pair[1].start));
    }
}
