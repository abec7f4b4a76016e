//! `calibrate` and `predict_correlations`.

use super::*;
use crate::support::assert_says;
use numerics::linalg::symmetric_eigenvalues;

/// Calibrates on so many banks, and predicts the bank `new`.
fn stages(banks: u64, reverse: bool) -> String {
    let of = |suffix: &str| {
        format!(
            "each.bank = {{ {} }}",
            Vec::from_iter((1..=banks).map(|at| format!("b{at} = {{ file = 'b{at}{suffix}' }}")))
                .join(", ")
        )
    };
    format!(
        "items = {{ op = 'items', {} }}
         vectors = {{ op = 'vectors', labels = 'labels.txt', {} }}
         ratings = {{ op = 'responses', items = '@items', scale = [1, 5], reverse = {reverse}, {} }}
         calibration = {{ op = 'calibrate', items = '@items[*]', vectors = '@vectors[*]', ratings = '@ratings[*]', framework = 'trait', duplicate_cosine = 0.95 }}
         predicted = {{ op = 'predict_correlations', vectors = 'new-vectors.csv', calibration = '@calibration', items = 'new.csv', framework = 'trait' }}",
        of(".csv"), of("-vectors.npy"), of("-ratings.csv"))
}

fn simulated_banks(count: u64) -> Project {
    let project = Project::new();
    simulate(&project, "new", 18, 0, |_| 0.7);
    project.write(
        "labels.txt",
        String::from_iter((1..=30).map(|at| format!("i{at}\n"))),
    );
    for seed in 1..=count {
        simulate(&project, &format!("b{seed}"), 30, seed, |_| 0.7);
        ndarray_npy::write_npy(
            project.path(&format!("b{seed}-vectors.npy")),
            &simulated_vectors(30, seed),
        )
        .unwrap();
    }
    project
}

#[test]
fn a_calibration_gives_unseen_items_their_signs_keying_and_reliability() {
    let project = simulated_banks(5);
    run(&project, 0, &stages(5, false));
    let held_out = project.rows("out/calibration/held_out.csv");
    assert!(
        held_out
            .iter()
            .all(|it| number(it, "r") > 0.85 && number(it, "cosine_r") < 0.5),
        "{held_out:?}"
    );
    assert!((0.85..0.95).contains(&column(&held_out, "coverage").mean().unwrap()));

    let (pairs, mut matrix) = (project.rows("out/predicted/pairs.csv"), Array2::eye(18));
    assert_eq!(pairs.len(), 18 * 17 / 2);
    for pair in &pairs {
        let ([one, other], r) = (
            ["item_1", "item_2"].map(|it| pair[it][1..].parse::<usize>().unwrap() - 1),
            number(pair, "r"),
        );
        (matrix[(one, other)], matrix[(other, one)]) = (r, r);
        assert!(number(pair, "lower") < r && r < number(pair, "upper"));
        assert!(
            planted(one).0 != planted(other).0 || r * planted(one).1 * planted(other).1 > 0.0,
            "{pair:?}"
        );
    }
    assert!(symmetric_eigenvalues(matrix.view()).unwrap()[0] > 0.0);
    assert!(
        project
            .rows("out/predicted/items.csv")
            .iter()
            .all(|it| it["keying"] == it["bank_keying"])
    );
    // Six items that correlate at .45, as ratings of loadings of .7 do, have an α of .83.
    assert!(
        column(&project.rows("out/predicted/scales.csv"), "alpha")
            .iter()
            .all(|it| (it - 0.83).abs() < 0.03)
    );
    assert!(
        column(&project.rows("out/predicted/overlap.csv"), "r")
            .iter()
            .all(|it| it.abs() < 0.25)
    );

    run(&project, 0, &stages(5, true));
    assert_eq!(
        project.rows("out/calibration/held_out.csv")[0]["came_keyed"],
        "TRUE"
    );
    assert!(
        (column(&project.rows("out/predicted/pairs.csv"), "r") - column(&pairs, "r"))
            .iter()
            .all(|it| it.abs() < 0.005)
    );
}

#[test]
fn one_bank_is_enough_and_other_encoders_are_refused() {
    let project = simulated_banks(1);
    assert_says(
        &run(&project, 0, &stages(1, false)),
        &["a fifth of the bank's items"],
    );
    let mut shuffled = simulated_vectors(18, 0);
    shuffled.invert_axis(ndarray::Axis(1));
    project.write("new-vectors.csv", matrix_csv("id", "i", shuffled.view()));
    assert_says(
        &run(&project, 1, &stages(1, false)),
        &["new-vectors.csv", "another encoder"],
    );

    for dimensions in [384, 768] {
        project.write(
            "v.csv",
            matrix_csv("id", "i", noise(5, dimensions, 1).view()),
        );
        let said = run(
            &project,
            1,
            "predicted = { op = 'predict_correlations', vectors = 'v.csv' }",
        );
        assert_says(&said, &["another encoder", "all-mpnet-base-v2"]);
    }
}

#[test]
fn a_damaged_calibration_is_refused() {
    let project = Project::with(&[("v.csv", "id,a,b\nx,1,0\ny,0,1\n")]);
    let whole = std::fs::read(repository(
        "pipelines/calibration/all-mpnet-base-v2.safetensors",
    ))
    .unwrap();
    let with_nan = [&whole[..whole.len() - 2], &[0xff, 0x7f]].concat();
    for bytes in [
        &whole[..0],
        &whole[..100],
        &whole[..whole.len() - 2],
        &with_nan,
    ] {
        project.write("c.safetensors", bytes);
        project.write("p.toml", "stage.p = { op = 'predict_correlations', vectors = 'v.csv', calibration = 'c.safetensors' }");
        assert_says(
            &project.itemflow(&["run", "p.toml"]).stderr,
            &["c.safetensors", "no calibration"],
        );
    }
}
