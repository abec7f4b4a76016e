//! `init --responses` on survey programs' exports as they come, with no bank.

use super::{archive, fixture, init_refusal, utf16};
use crate::support::{Project, assert_says, repository};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

const ITEMS: [&str; 8] = [
    "I plan my week ahead.",
    "I finish what I start - always.",
    "I keep my desk \"tidy\", mostly.",
    "I am on time.",
    "I enjoy parties.",
    "I talk to strangers.",
    "I like a crowd.",
    "I start conversations.",
];
const STEM: &str = "How well does this fit you (1 - not at all)?";
const AGREE: [&str; 5] = [
    "Strongly disagree",
    "Somewhat disagree",
    "Neither agree nor disagree",
    "Somewhat agree",
    "Strongly agree",
];
const OFTEN: [&str; 5] = ["Never", "Rarely", "Sometimes", "Often", "Always"];
const NUMBERS: [&str; 5] = ["1", "2", "3", "4", "5"];
const PERSONS: usize = 60;

/// By person and item, from 0 to 4, on two traits.
fn ratings() -> Vec<[usize; 8]> {
    let random = &mut ChaCha8Rng::seed_from_u64(3);
    let mut normal = || random.sample::<f64, _>(StandardNormal);
    let person = |_| {
        let traits = [normal(), normal()];
        std::array::from_fn(|item| {
            (2.0 + traits[item / 4] + 0.7 * normal())
                .round()
                .clamp(0.0, 4.0) as usize
        })
    };
    (0..PERSONS).map(person).collect()
}

fn csv(rows: &[Vec<String>], delimiter: u8) -> String {
    let mut writer = csv::WriterBuilder::new()
        .delimiter(delimiter)
        .from_writer(Vec::new());
    rows.iter()
        .for_each(|row| writer.write_record(row).unwrap());
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

/// Columns parted by `|` before and after the items' own.
fn row(before: &str, item: impl Fn(usize) -> String, after: &str) -> Vec<String> {
    let cells = |text: &str| Vec::from_iter(text.split('|').map(String::from));
    [cells(before), (0..8).map(item).collect(), cells(after)].concat()
}

/// Two grids, among consent, a timer, a display order, a check of attention and demographics. The first row is a preview.
fn qualtrics(words: [[&str; 5]; 2]) -> Vec<Vec<String>> {
    let is_text = words[0] != NUMBERS;
    let mut rows = vec![
        row(
            "StartDate|EndDate|Status|IPAddress|Progress|Duration (in seconds)|Finished|RecordedDate|ResponseId|RecipientEmail|DistributionChannel|UserLanguage|Q1",
            |item| format!("Q{}_{}", 2 + item / 4, 1 + item % 4),
            "Q3_5|Q3_DO_1|Q3_DO_2|Q4_Click Count|Q5|Q5_3_TEXT|Q6|Q7|Q8",
        ),
        row(
            "Start Date|End Date|Response Type|IP Address|Progress|Duration (in seconds)|Finished|Recorded Date|Response ID|Recipient Email|Distribution Channel|User Language|Do you consent?",
            |item| {
                format!(
                    "{} - {}",
                    [STEM, "And these?\nThink of last month."][item / 4],
                    ITEMS[item]
                )
            },
            "And these?\nThink of last month. - Please select Strongly agree.|Display Order - a|Display Order - b|Timing - Click Count|Gender - Selected Choice|Gender - Other - Text|Age|Highest degree|Any comments?",
        ),
    ];
    rows.push(Vec::from_iter(
        (0..rows[0].len()).map(|at| format!("{{\"ImportId\":\"QID{at}\"}}")),
    ));
    for (n, answers) in [[4; 8]].iter().chain(&ratings()).enumerate() {
        let pick = |texts: &[&str], at: usize| {
            if is_text {
                texts[at % texts.len()].to_owned()
            } else {
                (1 + at % texts.len()).to_string()
            }
        };
        let status = [["0", "1"], ["IP Address", "Survey Preview"]][usize::from(is_text)]
            [usize::from(n == 0)];
        rows.push(row(
            &format!("2026-03-01 10:00:00|2026-03-01 10:09:00|{status}|192.0.2.{n}|100|{}|True|2026-03-01 10:09:01|R_{n}x||anonymous|EN|{}", 200 + n, pick(&["Yes"], 0)),
            |item| match (n, item) {
                (1, 0) => "-99".into(),
                (2, 1) if is_text => "Prefer not to say".into(),
                (2, 1) => String::new(),
                _ => words[item / 4][answers[item]].into(),
            },
            &format!(
                "{}|{}|{}|{}|{}||{}|{}|{}",
                words[1][4 - usize::from(n == 7)], 1 + n % 5, 5 - n % 5, 1 + n % 4, pick(&["Male", "Female", "Other"], n), 18 + n % 40,
                pick(&["School", "College", "Bachelor", "Master", "Doctor"], n), if n % 9 == 0 { "Nice, thanks" } else { "" }
            ),
        ));
    }
    rows
}

/// Runs `init` on the file and then the study, to its report. Gives what `init` said.
#[track_caller]
fn study(project: &Project, file: impl AsRef<[u8]>, flags: &[&str], only: &[&str]) -> String {
    project.write("export", file);
    let said = project.says(&[&["init", "s", "--responses", "export"], flags].concat());
    let model = format!(
        "model={}",
        repository("tests/fixtures/encoder/qwen3-tiny").display()
    );
    let sets = if project.read("s/study.toml").contains("${model}") {
        &["--set", &model][..]
    } else {
        &[]
    };
    project.run(&[&["s/study.toml", "--out", "out"], sets, only].concat());
    assert!(!only.is_empty() || project.path("out/report/report.html").exists());
    said
}

const ONLY_READ: [&str; 2] = ["--only", "responses"];

/// That the stage read every rating as its number from 1, but for those of `gaps`.
#[track_caller]
fn assert_ratings(project: &Project, gaps: &[(usize, usize)]) {
    let read = project.read("out/responses/scores.csv");
    let found = Vec::from_iter(
        read.lines()
            .skip(1)
            .map(|line| line.split_once(',').unwrap().1),
    );
    let wanted = ratings().into_iter().enumerate().map(|(person, answers)| {
        let cell = |item: usize| {
            if gaps.contains(&(person, item)) {
                String::new()
            } else {
                (answers[item] + 1).to_string()
            }
        };
        Vec::from_iter((0..8).map(cell)).join(",")
    });
    assert_eq!(found, Vec::from_iter(wanted));
}

#[track_caller]
fn assert_wording(project: &Project) {
    let bank = project.rows("out/items/items.csv");
    assert_eq!(Vec::from_iter(bank.iter().map(|it| &it["text"])), ITEMS);
}

#[test]
fn a_qualtrics_export_with_worded_ratings_goes_to_a_report() {
    let project = Project::new();
    let said = study(&project, csv(&qualtrics([AGREE, AGREE]), b','), &[], &[]);
    assert_says(
        &said,
        &[
            "Items: 8",
            "60 persons",
            "Strongly disagree = 1",
            "leaves out 1 row",
            "Q7 (Highest degree)",
        ],
    );
    assert_ratings(&project, &[(0, 0), (1, 1)]);
    assert_wording(&project);
    assert_eq!(
        project.rows("out/responses/scores.csv")[0]["person"],
        "R_1x"
    );
}

#[test]
fn so_does_each_way_that_qualtrics_saves_it() {
    let worded = qualtrics([AGREE, OFTEN]);
    let mut book = rust_xlsxwriter::Workbook::new();
    let mut translated = [&worded[..2], &worded[3..]].concat();
    translated[1]
        .iter_mut()
        .take(12)
        .for_each(|label| label.insert_str(0, "Das "));
    book.add_worksheet()
        .write_row_matrix(0, 0, &translated)
        .unwrap();
    for file in [
        csv(&qualtrics([NUMBERS, NUMBERS]), b',').into_bytes(),
        utf16(&csv(&worded, b'\t'), u16::to_le_bytes),
        archive(&[("Survey_March 1.csv", csv(&worded, b',').as_bytes())]),
        book.save_to_buffer().unwrap(),
    ] {
        let project = Project::new();
        study(&project, file, &[], &ONLY_READ);
        assert_ratings(&project, &[(0, 0), (1, 1)]);
        assert_wording(&project);
    }
}

#[test]
fn google_forms_and_limesurvey_have_the_wording_in_their_headers() {
    let codes = ["AO01", "AO02", "AO03", "AO04", "AO05"];
    let grid = |item: usize| format!("{STEM} [{}]", ITEMS[item]);
    let coded = |item: usize| format!("G1[SQ00{item}]. {}", grid(item));
    let headers: [(_, &dyn Fn(usize) -> String, _); 4] = [
        ("Timestamp|Username", &grid, AGREE),
        ("Timestamp|Username", &|item| ITEMS[item].into(), NUMBERS),
        ("Response ID|Date submitted", &grid, OFTEN),
        ("id. Response ID|submitdate. Date submitted", &coded, codes),
    ];
    for (before, heading, words) in headers {
        let mut rows = vec![row(before, heading, "What is your gender?")];
        for (n, answers) in ratings().iter().enumerate() {
            rows.push(row(
                &format!("{n}|p{n}@example.org"),
                |item| words[answers[item]].into(),
                ["1", "2", "3"][n % 3],
            ));
        }
        let project = Project::new();
        study(&project, csv(&rows, b','), &[], &ONLY_READ);
        assert_ratings(&project, &[]);
        assert_wording(&project);

        // A bank of one's own finds its columns by their wording, in any order.
        let bank = ITEMS
            .iter()
            .enumerate()
            .rev()
            .map(|(n, text)| vec![format!("x{n}"), (*text).into()]);
        let bank = Vec::from_iter([vec!["id".into(), "text".into()]].into_iter().chain(bank));
        let project = Project::with(&[("bank.csv", &csv(&bank, b','))]);
        study(
            &project,
            csv(&rows, b','),
            &["--items", "bank.csv"],
            &ONLY_READ,
        );
        assert_ratings(&project, &[]);
    }
}

#[test]
fn words_of_no_known_order_are_asked_about() {
    let words = ["Icy", "Cool, a bit", "Mild", "Warm", "Hot"];
    let (project, file) = (Project::new(), csv(&qualtrics([words, words]), b','));
    project.write("export", &file);
    assert_says(
        &init_refusal(&project, &["--responses", "export"]),
        &["order is not known", "`Cool, a bit`", "--scale"],
    );
    study(&project, file, &["--scale", &words.join("|")], &ONLY_READ);
    assert_ratings(&project, &[(0, 0), (1, 1)]);
}

#[test]
fn a_grid_on_another_scale_is_left_out_and_can_be_chosen() {
    for coarser in [
        [AGREE[0], AGREE[1], AGREE[3], AGREE[3], AGREE[4]],
        ["1", "2", "3", "3", "3"],
    ] {
        let first = if coarser[0] == "1" { NUMBERS } else { AGREE };
        let mut rows = qualtrics([first, coarser]);
        // One item fewer, so that the first grid is the larger.
        rows.iter_mut().for_each(|row| drop(row.remove(20)));
        let file = csv(&rows, b',');
        let project = Project::new();
        assert_says(
            &study(&project, &file, &[], &ONLY_READ),
            &["Items: 4, which are Q2_1", "Q3_1 (I enjoy parties.)"],
        );
        let project = Project::new();
        assert_says(
            &study(
                &project,
                &file,
                &["--select", "q3_*", "--drop", "Q3_5"],
                &ONLY_READ,
            ),
            &["Items: 3, which are Q3_1"],
        );
    }
}

#[test]
fn redcap_has_no_wording_and_a_row_for_each_event() {
    let mut rows = vec![row(
        "study_id|redcap_event_name|age",
        |item| format!("pq_{item}"),
        "pq_complete",
    )];
    for (n, answers) in ratings().iter().enumerate() {
        rows.push(row(
            &format!("{n}|enrol_arm_1|{}", 20 + n),
            |_| String::new(),
            "0",
        ));
        rows.push(row(
            &format!("{n}|pre_arm_1|"),
            |item| NUMBERS[answers[item]].into(),
            "2",
        ));
    }
    let project = Project::new();
    assert_says(
        &study(&project, csv(&rows, b','), &[], &[]),
        &["does not hold their wording"],
    );
    assert_ratings(&project, &[]);

    rows.push(row("7|post_arm_1|", |_| "3".into(), "2"));
    let project = Project::with(&[("export", &csv(&rows, b','))]);
    assert_says(
        &init_refusal(&project, &["--responses", "export"]),
        &["`7` is already", "--where"],
    );
    study(
        &project,
        csv(&rows, b','),
        &["--where", "redcap_event_name=pre_arm_1"],
        &ONLY_READ,
    );
    assert_ratings(&project, &[]);
    assert_eq!(
        project.rows("out/responses/summary.csv")[0]["filtered_rows"],
        "61"
    );
}

#[test]
fn a_quiz_is_scored_by_each_questions_full_marks() {
    let most = |item: usize| 1 + item % 2;
    let marks = |rating: usize, item: usize| [0.0, 0.0, 0.5, 1.0, 1.0][rating] * most(item) as f64;
    let mut moodle = vec![row(
        "Nachname|Status",
        |item| format!("F {} /{},00", item + 1, most(item)),
        "Bewertung/12,00",
    )];
    let mut forms = vec![row(
        "Timestamp|Total score",
        |item| format!("{} [Score]", ITEMS[item]),
        ITEMS[0],
    )];
    for answers in ratings() {
        moodle.push(row(
            "Muster|Beendet",
            |item| format!("{:.2}", marks(answers[item], item)).replace('.', ","),
            "6,00",
        ));
        forms.push(row(
            "2026/03/01|6.00 / 12",
            |item| format!("{:.2} / {}", marks(answers[item], item), most(item)),
            AGREE[answers[0]],
        ));
    }
    moodle.push(row("Muster|In Bearbeitung", |_| "-".into(), "-"));
    moodle.push(row("Gesamtdurchschnitt|", |_| "0,61".into(), "6,10"));
    for (rows, only) in [(moodle, &[][..]), (forms, &ONLY_READ)] {
        let project = Project::new();
        study(&project, csv(&rows, b','), &[], only);
        let found = project.rows("out/responses/items.csv");
        assert_eq!(found.len(), 8);
        for (item, found) in found.iter().enumerate() {
            let right = ratings().iter().filter(|it| it[item] > 2).count();
            let share: f64 = found["proportion_correct"].parse().unwrap();
            assert!(
                (share - right as f64 / PERSONS as f64).abs() < 1e-9,
                "{found:?}"
            );
        }
    }
}

#[test]
fn labels_give_the_wording_and_the_order_whatever_the_codes() {
    let mut weighted = fixture("labelled.sav");
    // The header's number of the weight variable.
    weighted[76] = 5;
    let read = [
        fixture("labelled-114.dta"),
        fixture("labelled.sav"),
        weighted.clone(),
    ]
    .map(|file| {
        let project = Project::new();
        let said = study(&project, &file, &[], &[]);
        assert_eq!(
            said.contains("the results are unweighted"),
            file == weighted
        );
        assert_eq!(project.rows("s/items.csv")[1]["text"], "I lose my keys.");
        project.read("out/responses/scores.csv")
    });
    assert_says(&read[0], &["é3,3,4,\n", "é4,4,3,5\n"]);
    assert!(read.iter().all(|it| *it == read[0]), "{read:?}");
}

#[test]
fn init_refuses_or_writes_a_study_that_runs() {
    let bank = "id,text\na,I plan ahead.\nb,I lose my keys.\nc,I am on time.\nd,I was not asked.\n";
    let rows = |cell: &dyn Fn(usize, usize) -> String| {
        let row = |n: usize| format!("{},{},{},{}\n", n % 28, cell(n, 0), cell(n, 1), cell(n, 2));
        format!("n,a,b,c\n{}", String::from_iter((0..30).map(row)))
    };
    let rating = |n: usize, item: usize| (1 + (n * (item + 1) + n / 7) % 5).to_string();
    let with = |other: &'static str, wanted: fn(usize, usize) -> bool| {
        rows(&|n, item| {
            if wanted(n, item) {
                other.into()
            } else {
                rating(n, item)
            }
        })
    };
    for (file, flags, refusal) in [
        (with("3", |_, item| item == 2), "", Some("--drop c")),
        (with("3", |_, item| item == 2), "--drop c", None),
        (with("", |_, item| item == 2), "", Some("--drop c")),
        (with("2.5", |n, _| n == 9), "", Some("`2.5`")),
        (with("", |_, item| item > 0), "", Some("no person has 2")),
        (with("", |n, _| n > 2), "--scale 1:5", None),
        (
            rows(&rating),
            "--missing 5 --scale 1:5",
            Some("a point of the scale"),
        ),
        (rows(&rating), "--drop c,d", Some("3 items or more")),
        (rows(&rating), "--no-credit 1", Some("--full-credit")),
        (rows(&rating), "--full-credit 4:5", None),
        (
            rows(&rating),
            "--full-credit 7",
            Some("no answer earns credit"),
        ),
        (rows(&rating), "--answers text", Some("needs a bank")),
        (rows(&rating), "--id-column n", Some("is already in row")),
        (rows(&|_, _| "0".into()), "", Some("no answer earns credit")),
    ] {
        let project = Project::with(&[("bank.csv", bank), ("export", &file)]);
        let flags = Vec::from_iter(
            ["--items", "bank.csv"]
                .into_iter()
                .chain(flags.split_whitespace()),
        );
        match refusal {
            Some(cause) => assert_says(
                &init_refusal(&project, &[&["--responses", "export"], &flags[..]].concat()),
                &[cause],
            ),
            None => drop(study(&project, &file, &flags, &[])),
        }
    }
}

#[test]
fn a_zip_of_essays_is_read_by_file() {
    let essays = Vec::from_iter((0..12).map(|n| {
        (
            format!("essays/{n}.txt"),
            format!("{}\n\n{}\n", ITEMS[n % 8], ITEMS[n / 2]),
        )
    }));
    let project = Project::with(&[("bank.csv", "id,text\na,One\nb,Two\nc,Six\n")]);
    project.write(
        "essays.zip",
        archive(&Vec::from_iter(
            essays
                .iter()
                .map(|(name, text)| (name.as_str(), text.as_bytes())),
        )),
    );
    assert_says(
        &project.says(&["init", "s", "--items", "bank.csv", "--corpus", "essays.zip"]),
        &["12 documents"],
    );
    project.run(&["s/study.toml", "--only", "corpus", "--out", "out"]);
    assert_eq!(project.rows("out/corpus/summary.csv")[0]["documents"], "12");
}
