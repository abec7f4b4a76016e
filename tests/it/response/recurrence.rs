//! Hull's Q is stable only if it recurs from other starting values.

use super::case::{Case, number};
use crate::support::assert_says;

#[test]
fn only_a_q_that_recurs_reaches_later_stages() {
    let case = Case::simulated("small-k3");
    let study = "
        stage.s = { op = 'simulate', q = 'q.csv', guess = [0.2, 0.35], slip = [0.2, 0.35], each.persons = [40, 4000], each.seed = '1:6', publish = false }
        stage.hull = { op = 'hull', q = 'q.csv', responses = '@s', starts = 2 }
        stage.cdm = { op = 'gdina', q = '@hull', responses = '@s', starts = 1 }";
    let project = &case.project;
    project.write("p.toml", study);
    project.run(&["p.toml", "--out", "out"]);
    let (files, mut verdicts) = (project.files("out/hull"), Vec::new());
    for folder in files.keys().filter_map(|it| it.strip_suffix("summary.csv")) {
        let summary = project
            .rows(&format!("out/hull/{folder}summary.csv"))
            .remove(0);
        let [searches, reached, disputed] =
            ["searches", "times_reached", "disputed_cells"].map(|it| number(&summary[it]));
        let cells = project.rows(&format!("out/hull/{folder}agreement.csv"));
        let in_dispute = cells.iter().filter(|cell| number(&cell["agreement"]) < 1.0);
        assert_eq!((cells.len(), in_dispute.count() as f64), (45, disputed));
        let is_stable = summary["stable"] == "TRUE";
        assert_eq!(files.contains_key(&format!("{folder}q.csv")), is_stable);
        if is_stable {
            assert!(reached >= 2.0 && 2.0 * reached > searches);
        } else {
            let finding = project.read(&format!("out/hull/{folder}findings.txt"));
            let later = project.read(&format!("out/cdm/{folder}unavailable.txt"));
            [finding, later]
                .iter()
                .for_each(|text| assert_says(text, &["no stable Q"]));
        }
        verdicts.push(is_stable);
    }
    assert!(verdicts.contains(&true) && verdicts.contains(&false));
}
