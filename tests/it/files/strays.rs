//! Codes, rows and columns that are no data, in every reader.

use super::{refusal, run};
use crate::support::{Project, assert_says, repository};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use rust_xlsxwriter::{Format, Workbook};

const BANK: &str = "id,text\na,I plan ahead.\nb,I lose my keys.\n";

fn stage(parameters: &str) -> String {
    format!(
        "stage.i = {{ op = 'items', file = 'i.csv' }}\n\
         [stage.r]\nop = 'responses'\nfile = 'r.csv'\nitems = '@i'\nmin_answers = 1\n{parameters}"
    )
}

fn with(bank: &str, responses: &str) -> Project {
    Project::with(&[("i.csv", bank), ("r.csv", responses)])
}

#[track_caller]
fn read(bank: &str, responses: &str, parameters: &str) -> String {
    let project = with(bank, responses);
    run(&project, &stage(parameters));
    project.read("out/r/responses.csv")
}

/// Ratings of one trait around `mean`, every other item reversed. A share of the cells holds `code`.
fn survey((low, high): (i32, i32), mean: f64, code: i32, share: f64) -> Project {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut file = String::from("person,a,b,c,d,e,f\n");
    for person in 0..400 {
        let level: f64 = random.sample(StandardNormal);
        file += &person.to_string();
        for sign in [1.0, -1.0].repeat(3) {
            let z = 0.8 * sign * level + 0.6 * random.sample::<f64, _>(StandardNormal);
            let rating = ((mean + z * f64::from(high - low) / 4.0).round() as i32).clamp(low, high);
            file += &format!(
                ",{}",
                if random.random_bool(share) {
                    code
                } else {
                    rating
                }
            );
        }
        file += "\n";
    }
    with("id,text\na,A\nb,B\nc,C\nd,D\ne,E\nf,F\n", &file)
}

const INIT: [&str; 6] = ["init", "s", "--items", "i.csv", "--responses", "r.csv"];
const AS_SCORES: &str =
    "stage.n = { op = 'parallel_analysis', scores = 'r.csv', replications = 2 }";

#[track_caller]
fn question(project: &Project) -> String {
    let said = project.itemflow(&INIT).expect(2).stderr.replace('│', " ");
    Vec::from_iter(said.split_whitespace()).join(" ")
}

#[test]
fn a_code_next_to_the_scale_is_asked_about() {
    for (scale, code, share) in [
        ((1, 4), 0, 0.005),
        ((1, 5), 0, 0.12),
        ((0, 4), -1, 0.01),
        ((1, 5), 6, 0.1),
        ((1, 8), 9, 0.004),
    ] {
        let project = survey(scale, f64::from(scale.0 + scale.1) / 2.0, code, share);
        let (low, high) = scale;
        assert_says(
            &question(&project),
            &[&format!("is {low} to {high}, add --missing {code}")],
        );
        assert_says(
            &refusal(&project, AS_SCORES),
            &[&format!("`missing = [{code}]`")],
        );
        let said = project.says(&[&INIT[..], &["--missing", &code.to_string()]].concat());
        assert_says(
            &said,
            &[&format!("from {low} to {high}. The codes [{code}]")],
        );
    }
}

#[test]
fn the_rare_end_of_a_long_scale_is_no_code() {
    let random = &mut ChaCha8Rng::seed_from_u64(1);
    let mut normal = || random.sample::<f64, _>(StandardNormal);
    let rows = (0..120).map(|person| {
        let level = 5.0 + 1.3 * normal();
        let ratings =
            (0..6).map(|_| format!(",{}", (level + 0.9 * normal()).round().clamp(1.0, 9.0)));
        format!("{person}{}\n", String::from_iter(ratings))
    });
    let ratings = format!("person,a,b,c,d,e,f\n{}", String::from_iter(rows));
    // Rare: under a fifth of an even share of the 720 ratings.
    assert!(
        (1..16).contains(&ratings.matches(",9").count()),
        "{ratings}"
    );
    run(&with("", &ratings), AS_SCORES);
}

#[test]
fn a_usual_code_apart_from_the_scale_is_never_a_rating() {
    for code in [-1, 9, 99, 999, -9, -77] {
        let project = survey((1, 5), 3.0, code, 0.02);
        assert_says(
            &project.says(&INIT),
            &[&format!("from 1 to 5. The codes [{code}]")],
        );
        assert_says(
            &refusal(&project, AS_SCORES),
            &[&format!("`missing = [{code}]`")],
        );
    }
    assert_says(
        &question(&survey((1, 5), 3.0, 7, 0.02)),
        &["some are 7", "--scale"],
    );
    let measures = String::from_iter((0..20).map(|n| format!("{n},{}.5,{}.25\n", n % 3, n % 7)));
    let project = with("", &format!("person,a,b\nx,999,1\n{measures}"));
    assert_says(&refusal(&project, AS_SCORES), &["the item a has 999"]);
}

#[test]
fn true_scales_pass_whatever_their_ends() {
    for (scale, mean) in [
        ((0, 3), 0.6),
        ((0, 4), 2.0),
        ((0, 4), 2.6),
        ((-3, 3), 1.0),
        ((1, 5), 4.0),
        ((1, 9), 5.0),
        ((0, 10), 6.0),
    ] {
        let project = survey(scale, mean, 0, 0.0);
        assert_says(
            &project.says(&INIT),
            &[&format!("ratings from {} to {}.", scale.0, scale.1)],
        );
        run(&project, AS_SCORES);
    }
    // What was declared is not asked about again.
    let project = survey((1, 4), 2.5, 0, 0.005);
    assert_says(
        &project.says(&[&INIT[..], &["--scale", "0:4"]].concat()),
        &["from 0 to 4."],
    );
    run(
        &project,
        &format!(
            "{}\n{}",
            AS_SCORES.replace("r.csv", "@r"),
            stage("scale = [0, 4]")
        ),
    );
}

#[test]
fn ages_are_no_item() {
    let project = survey((1, 5), 3.0, 0, 0.0);
    let file = project.read("r.csv");
    let aged = file.lines().enumerate().map(|(n, line)| match n {
        0 => format!("{line},age\n"),
        _ => format!("{line},{}\n", 9 + n % 60),
    });
    project.write("r.csv", String::from_iter(aged));
    project.write("i.csv", project.read("i.csv") + "age,How old are you?\n");
    assert_says(&question(&project), &["`age` holds 9 to 68", "--drop age"]);
    assert_says(&refusal(&project, AS_SCORES), &["`age` holds 9 to 68"]);
    project.says(&[&INIT[..], &["--drop", "age"]].concat());
    project.run(&["s/study.toml", "--only", "responses", "--out", "out"]);
    let summary = &project.rows("out/responses/summary.csv")[0];
    assert_eq!([&summary["items"], &summary["scale"]], ["6", "1 to 5"]);
}

#[test]
fn codes_are_not_scored_as_wrong_answers() {
    let bank = "id,text,key\na,A,2\nb,B,3\n";
    for (code, parameters) in [
        ("-9", "key = 'bank'"),
        (".", "key = 'bank'"),
        ("B", "key = 'bank'"),
        ("9", "key = { a = 2, b = 3 }"),
        ("-1", "full_credit = [2, 3]"),
        ("99", "full_credit = [2, 3]"),
    ] {
        let long = format!("person,item,answer\n1,a,2\n1,b,3\n2,b,1\n2,a,{code}\n");
        for file in [format!("a,b\n2,3\n{code},1\n"), long] {
            assert_says(
                &refusal(&with(bank, &file), &stage(parameters)),
                &[&format!("{code:?} would count as wrong")],
            );
            let declared = format!("{parameters}\nmissing = [{code:?}]");
            assert_eq!(read(bank, &file, &declared), "person,a,b\n1,1,1\n2,,0\n");
        }
    }
    assert_says(
        &read(bank, "a,b\n2,3\n99,1\n", "key = 'bank'\nno_credit = [99]"),
        &["2,0,0"],
    );
    let sums = "id,text,key\na,A,12\nb,B,0.4\n";
    assert_says(
        &read(sums, "a,b\n12,0.4\n9,0\n", "key = 'bank'"),
        &["2,0,0"],
    );
}

#[test]
fn an_answer_that_may_be_a_text_or_a_position_is_asked_about() {
    let answers = "a\n1\n2\n3\n";
    for key in ["A", "3"] {
        let bank = format!("id,text,options,key\na,One,A) 3 | B) 1 | C) 2,{key}\n");
        assert_says(
            &refusal(&with(&bank, answers), &stage("key = 'bank'")),
            &["text or its position"],
        );
        assert_eq!(
            read(&bank, answers, "key = 'bank'\nanswers = 'text'"),
            "person,a\n1,0\n2,0\n3,1\n"
        );
    }
    let bank = "id,text,options,key\na,One,A) 3 | B) 1 | C) 2,A\n";
    assert_eq!(
        read(bank, answers, "key = 'bank'\nanswers = 'position'"),
        "person,a\n1,1\n2,0\n3,0\n"
    );
    let bank = format!("{bank}b,Two,Lyon | Paris,B\n");
    assert_says(
        &read(&bank, "a,b\n1,2\n3,1\n", "key = 'bank'"),
        &["1,1,1\n2,0,0\n"],
    );
    assert_says(&read(&bank, "a,b\n1,Paris\n", "key = 'bank'"), &["1,0,1\n"]);
}

#[test]
fn labels_below_the_header_and_its_repeats_are_no_persons() {
    let (header, labels) = ("ResponseId,a,b\n", "Response ID,First,Second\n");
    let ids = "\"{\"\"ImportId\"\":\"\"_recordId\"\"}\",x,y\n";
    let (one, two) = ("R_1,Paris,Lyon\n", "R_2,Lyon,Lyon\n");
    let parameters = "id_column = 'ResponseId'\nkey = { a = 'Paris', b = 'Lyon' }";
    for lines in [
        &[header, labels, ids, one, two][..],
        &[header, labels, one, two],
        &[header, "Who,First,Second\n", ids, one, two],
        &[header, labels, ids, one, header, labels, ids, two],
        &[header, one, header, two, "Overall average,0.5,1\n"],
    ] {
        assert_eq!(
            read(BANK, &lines.concat(), parameters),
            "person,a,b\nR_1,1,1\nR_2,0,1\n"
        );
    }
    for (row, cause) in [
        (",I plan ahead.,I lose my keys.\n", "second header"),
        ("KEY,Paris,Lyon\n", "holds the key"),
    ] {
        assert_says(
            &refusal(
                &with(BANK, &[header, row, one].concat()),
                &stage(parameters),
            ),
            &[cause],
        );
    }
}

#[test]
fn a_row_of_means_or_totals_is_known_under_any_name() {
    let persons = String::from_iter(
        (0..12).map(|n| format!("p{n},{},{}\n", u8::from(n < 4), u8::from(n < 8))),
    );
    for (row, cause) in [
        ("Moyenne,0.33,0.67", "the means"),
        (",4,8", "the totals"),
        ("Median,0,1", "is no person"),
    ] {
        let project = with(BANK, &format!("name,a,b\n{persons}{row}\n"));
        for parameters in ["", "full_credit = [1]", "scale = [0, 1]"] {
            let said = refusal(
                &project,
                &stage(&format!("ignore_others = true\n{parameters}")),
            );
            assert!(said.contains(cause) && !said.contains("missing"), "{said}");
        }
    }
    let project = with(BANK, &format!("person,a,b\n{persons}Moyenne,0.33,0.67\n"));
    assert_says(&refusal(&project, AS_SCORES), &["`Moyenne`", "means"]);
}

#[test]
fn a_file_that_spss_weights_is_not_read_as_unweighted() {
    let mut file = std::fs::read(repository("tests/fixtures/files/survey.sav")).unwrap();
    let sheet = tables::sheet::Sheet::open(&file[..]).unwrap();
    let column = sheet.require(&["totwgt"]).unwrap();
    drop(sheet);
    // The header's number of the weight variable.
    file[76] = column as u8 + 1;
    let project = with("id,text\nM000002,A\nM000003,B\n", "");
    project.write("r.csv", file);
    let scored = |more: &str| {
        stage(&format!(
            "ignore_others = true\nfull_credit = ['10:19']\nmissing = ['90:99']\n{more}"
        ))
    };
    assert_says(
        &refusal(&project, &scored("")),
        &["SPSS weights this file by `TOTWGT`"],
    );
    for (more, is_weighted) in [
        ("weight_column = 'totwgt'", true),
        ("ignore = ['totwgt']", false),
    ] {
        run(&project, &scored(more));
        assert_eq!(
            project.read("out/r/responses.csv").contains("[weight]"),
            is_weighted
        );
    }
    project.write("i.csv", project.read("i.csv") + "M9,C\n");
    let flags = ["--full-credit", "10:19", "--missing", "90:99"];
    assert_says(
        &project.says(&[&INIT[..], &flags].concat()),
        &["weighted by `TOTWGT`"],
    );
    project.run(&["s/study.toml", "--only", "irt", "--out", "out"]);
    assert_says(&project.read("out/responses/responses.csv"), &["[weight]"]);
}

#[test]
fn a_number_that_stands_for_text_is_read_as_the_workbook_shows_it() {
    let cells = [
        (0.25, "0%", "25%"),
        (0.125, "0.0%", "12.5%"),
        (1.0 / 3.0, "# ?/?", "1/3"),
        (-2.5, "# ??/??", "-2 1/2"),
        (0.5, "?/8", "4/8"),
        (5.0, "\"$\"#,##0.00_);[Red]\\(\"$\"#,##0.00\\)", "$5.00"),
        (1.5, "0.00\\ [$€-407]", "1.50 €"),
        (12.0, "0\" m\"", "12 m"),
        (7.0, "000", "007"),
        (0.125, "0.00", "0.125"),
    ];
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    sheet.write_row(0, 0, ["id", "text", "key"]).unwrap();
    for (row, (number, format, _)) in (1..).zip(cells) {
        sheet
            .write_with_format(row, 0, row, &Format::new().set_num_format("00"))
            .unwrap();
        sheet.write(row, 1, "Text").unwrap();
        sheet
            .write_with_format(row, 2, number, &Format::new().set_num_format(format))
            .unwrap();
    }
    let project = Project::new();
    project.write("i.csv", book.save_to_buffer().unwrap());
    run(&project, "stage.i = { op = 'items', file = 'i.csv' }");
    let rows = project.rows("out/i/items.csv");
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| &*row["key"])),
        cells.map(|it| it.2)
    );
    assert_eq!(rows[0]["id"], "01");

    let project = with("id,text,key\na,A,25%\n", "a\n0.25\n0.5\n");
    assert_says(
        &refusal(&project, &stage("key = 'bank'")),
        &["has the same value"],
    );
    let mut book = Workbook::new();
    let sheet = book.add_worksheet().write(0, 0, "a").unwrap();
    sheet
        .write_column_with_format(1, 0, [0.25, 0.5], &Format::new().set_num_format("0%"))
        .unwrap();
    project.write("r.csv", book.save_to_buffer().unwrap());
    run(&project, &stage("key = 'bank'"));
    assert_eq!(project.read("out/r/responses.csv"), "person,a\n1,1\n2,0\n");
}

#[test]
fn a_formula_that_failed_is_no_document_key_or_category() {
    let project = Project::with(&[(
        "c.csv",
        "id,text\n1,apple\n2,#NAME?\n3,#SPILL!\n4,#1 pear\n",
    )]);
    run(&project, "stage.c = { op = 'corpus', files = 'c.csv' }");
    assert_says(&project.read("out/c/summary.csv"), &["\n2,2,"]);
    for bank in [
        "id,text,key,topic\na,A,#REF!,x\n",
        "id,text,topic\na,A,#N/A\nb,B,x\n",
    ] {
        let pipeline = "stage.q = { op = 'q_matrix', items = 'i.csv', framework = 'topic' }";
        assert_says(
            &refusal(&with(bank, ""), pipeline),
            &["a formula that failed"],
        );
    }
}

#[cfg(unix)]
#[test]
fn each_file_is_read_once_however_many_ways_lead_to_it() {
    let project = Project::with(&[
        ("t/b.txt", "one"),
        ("t/sub/c.txt", "two"),
        ("far/d.txt", "six"),
        ("beside.txt", "no"),
    ]);
    for (link, target) in [
        ("self", "."),
        ("again", "."),
        ("up", ".."),
        ("a.txt", "b.txt"),
        ("alias", "sub"),
        ("sub/far", "../../far"),
        ("sub/back", ".."),
    ] {
        std::os::unix::fs::symlink(target, project.path(&format!("t/{link}"))).unwrap();
    }
    for files in ["'t'", "'t/**/*.txt'", "['t', 't/b.txt', 'far/*']"] {
        run(
            &project,
            &format!("stage.c = {{ op = 'corpus', files = {files} }}"),
        );
        assert_eq!(
            project.rows("out/c/summary.csv")[0]["documents"],
            "3",
            "{files}"
        );
    }
}
