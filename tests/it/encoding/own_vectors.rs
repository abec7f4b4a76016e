//! Scores from vectors, and vectors from occurrences, that users bring as files.

use super::fixtures::{assert_close, expected, reference_project};
use crate::support::{Project, assert_says};
use itemflow::values::vectors::Vectors;

const WORDS: &str = "word,a,b\nup,0,2\nslant,3,4\n";
const ITEMS: &str = "\"\",\"V1\",\"V2\"\n\"q1\",1,0\n\"q2\",0,-0.1\n";

fn project() -> Project {
    let pipeline = "stage.Y = { op = 'scores', words = 'words.csv', items = 'items.csv' }";
    Project::with(&[
        ("p.toml", pipeline),
        ("words.csv", WORDS),
        ("items.csv", ITEMS),
    ])
}

#[test]
fn vectors_alone_give_scores() {
    let project = project();
    let scores = |setting: &str| {
        project.run(&["p.toml", "--out", "out", "--set", setting]);
        project.read("out/Y/scores.csv")
    };
    assert_eq!(
        scores("Y.metric=cosine"),
        "word,q1,q2\nup,0,-1\nslant,0.6,-0.8\n"
    );
    assert_eq!(
        scores("Y.metric=dot"),
        "word,q1,q2\nup,0,-0.2\nslant,3,-0.4\n"
    );
    project.write("list.txt", "slant\n");
    assert_eq!(scores("Y.vocab=list.txt"), "word,q1,q2\nslant,0.6,-0.8\n");
}

#[test]
fn published_vectors_stand_for_their_stages_in_either_format() {
    let project = reference_project();
    project.run(&["study.toml", "--out", "out"]);
    for file in ["vectors.csv", "vectors.safetensors"] {
        let (words, items) = (
            "Y.words=out/embed/vectors.safetensors",
            format!("Y.items=out/embed_items/{file}"),
        );
        assert_eq!(
            project.run(&["study.toml", "--set", words, "--set", &items])["ran"],
            0
        );
    }
}

#[test]
fn vectors_that_give_no_score_are_explained() {
    let many: String = (0..2001).map(|n| format!("q{n},1,{n}\n")).collect();
    for (file, content, phrases) in [
        (
            "words.csv",
            "word,a,b\nup,0,0\n",
            ["`up` is zero", "words.csv"],
        ),
        (
            "words.csv",
            "word,a\nup,1\n",
            ["1 dimensions", "item vectors 2"],
        ),
        (
            "words.csv",
            "word,a,b\nup,1,2\nup,2,1\n",
            ["`up` has two vectors", "words.csv"],
        ),
        (
            "words.csv",
            "word,a,b\nup,1,NaN\n",
            ["line 2", "not a number"],
        ),
        (
            "words.csv",
            "up,1,2\ndown,2,1\n",
            ["no column named `word`", "words.csv"],
        ),
        ("items.csv", "id,a,b\n", ["no vectors", "items.csv"]),
        (
            "items.csv",
            &format!("id,a,b\n{many}"),
            ["limit of 2000", "items.csv"],
        ),
        (
            "list.txt",
            "up\nsideways\n",
            ["no vector for sideways", "words.csv"],
        ),
    ] {
        let project = project();
        project.write("list.txt", "up\n");
        project.write(file, content);
        let ended = project.itemflow(&["run", "p.toml", "--set", "Y.vocab=list.txt"]);
        assert_ne!(ended.status, 0);
        assert_says(&ended.stderr, &phrases);
    }
}

#[test]
fn occurrences_from_another_lemmatizer_are_embedded_and_checked() {
    let project = reference_project();
    let lines: String = (project.read("corpus.txt").lines())
        .filter_map(|text| {
            let start = text.find("hypotenuse")?;
            Some(format!(
                "{}\n",
                serde_json::json!({"text": text, "lemmas": {"side": [[start, start + 10]]}})
            ))
        })
        .collect();
    project.write("own.jsonl", lines);
    project.write(
        "p.toml",
        "stage.embed = { op = 'embed_words', model = './model', vocab = 'own.jsonl' }",
    );
    project.run(&["p.toml", "--out", "out"]);
    let vectors =
        Vectors::from_safetensors(&project.files("out")["embed/vectors.safetensors"]).unwrap();
    assert_close(
        vectors.values().iter().copied(),
        &expected("qwen3-tiny").word_vectors["hypotenuse"],
        "side",
    );

    project.write(
        "own.jsonl",
        r#"{"text": "café", "lemmas": {"café": [[0, 4]]}}"#,
    );
    assert_says(
        &project.itemflow(&["run", "p.toml"]).stderr,
        &["line 1", "bytes of UTF-8"],
    );
}

#[test]
fn vectors_in_every_type_of_number_are_read_as_candle_reads_them() {
    use candle_core::{DType::*, Device, Tensor};
    let numbers = Tensor::new(&[[0.004_f32, -1.5, 3.0], [96.0, -0.3, 7.0]], &Device::Cpu).unwrap();
    for dtype in [F64, F32, F16, BF16, F8E4M3, U8, U32, I16, I32, I64] {
        let matrix = numbers.to_dtype(dtype).unwrap();
        let labels = [("labels".to_owned(), r#"["a", "b"]"#.to_owned())];
        let bytes = safetensors::serialize([("vectors", &matrix)], Some(labels.into())).unwrap();
        // By way of f32, since candle's conversion from f8 to f64 never returns.
        let single = matrix.to_dtype(F32).unwrap();
        let wanted: Vec<Vec<f64>> = single.to_dtype(F64).unwrap().to_vec2().unwrap();
        let read = Vectors::from_safetensors(&bytes).unwrap();
        assert_eq!(
            read.values().as_slice().unwrap(),
            wanted.concat(),
            "{dtype:?}"
        );
        if dtype == F32 {
            let rewritten = Vectors::from_safetensors(&read.to_safetensors().unwrap()).unwrap();
            assert_eq!(rewritten.values(), read.values());
        }
    }
}
