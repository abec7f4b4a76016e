//! Tables as people save them.

use flow::engine::Format;
use itemflow::values::items::ItemBank;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tables::table::{Cell, Table};

const CLEAN: &str = "id,text,key,content\na,\"Add 2, 3; then stop\",5,number\nb,Solve x,,algebra\n";

#[test]
fn other_ways_of_saving_give_the_same_bank() {
    let clean = ItemBank::read(CLEAN.as_bytes(), "csv").unwrap();
    for saved in [
        "\u{feff}ID;Text;KEY;Content\r\na;\"Add 2, 3; then stop\";5;number\r\nb;Solve x;;algebra\r\n",
        "id\ttext\tkey\tcontent\na\tAdd 2, 3; then stop\t5\tnumber\nb\tSolve x\t\talgebra",
        "Bank, autumn\n\ncontent , key,id,text\n\n number,5 , a,\"Add 2, 3; then stop\"\n,,,\nalgebra,,b,Solve x\n",
        "Bank,,,,\nid,text,key,content,\na,\"Add 2, 3; then stop\",5,number,\nb,Solve x,,algebra,\n",
        "\"\",\"id\",\"text\",\"key\",\"content\"\n\"1\",\"a\",\"Add 2, 3; then stop\",5,\"number\"\n\"2\",\"b\",\"Solve x\",NA,\"algebra\"\n",
        "text\tkey\tcontent\na\tAdd 2, 3; then stop\t5\tnumber\nb\tSolve x\tNA\talgebra\n",
    ] {
        assert_eq!(
            ItemBank::read(saved.as_bytes(), "csv").unwrap(),
            clean,
            "{saved}"
        );
    }
}

#[test]
fn a_faulty_bank_is_explained() {
    for (saved, phrase) in [
        (&b""[..], "empty"),
        (b"id,text\n", "no items"),
        (b"id,wording\na,One\n", "no column named `text`"),
        (b"id,text\na,One\nA,Two\n", "appears twice"),
        (
            b"id,text\na,One\nb,Two, three\nc,Four\n",
            "line 3: the row has 3 cells",
        ),
        (
            b"id,text\na,One\nb,\"Two\nc,Three\n",
            "line 3: a cell starts with a quote",
        ),
        (
            b"id\ttext\na\t\"One\nb\tTwo\nc\tsaid \"three\nd\tFour\n",
            "line 2: a cell starts with a quote",
        ),
        (
            b"id,text\n1,a,One\n1,b,Two\n",
            "line 2: the row has 3 cells",
        ),
        (b"id,text\na,One\nb,\n", "line 3: column `text`"),
        (b"id,text\na,Caf\xe9\n", "line 2: the text is not UTF-8"),
    ] {
        crate::support::assert_says(
            &ItemBank::read(saved, "csv").unwrap_err().to_string(),
            &[phrase],
        );
    }
}

#[test]
fn text_that_a_spreadsheet_would_run_is_guarded_and_numbers_are_not() {
    let table = Table::single([
        ("=a", Cell::from("=1+1")),
        ("b", "-0.5".into()),
        ("c", (-2.5).into()),
    ]);
    assert_eq!(table.to_csv().unwrap(), b"'=a,b,c\n'=1+1,-0.5,-2.5\n");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn what_is_written_reads_back(
        width in 1..4_usize,
        texts in prop::collection::vec("[a=+'@\";,-]([a;,\t\n\" ]{0,5}[a;,])?", 12),
    ) {
        let mut table = Table::new((0..width).map(|column| format!("c{column}")));
        texts.chunks_exact(width).for_each(|row| table.push(row.iter().map(Cell::from).collect()));
        prop_assert_eq!(Table::read(&table.to_csv().unwrap()).unwrap(), table);
    }
}

#[test]
fn na_among_categories_is_not_taken_for_missing_in_silence() {
    let bank = ItemBank::read(b"id,text,scale,stem\na,Glad,PA,NA\nb,Upset,NA,s\n", "csv").unwrap();
    crate::support::assert_says(
        &bank.framework("scale").err().unwrap().to_string(),
        &["`scale` holds `NA`"],
    );
    assert_eq!(bank.framework("stem").unwrap().category_of, [None, Some(0)]);
}
