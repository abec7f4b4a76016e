//! Compares a `result.json` with R's, key by key.

use serde_json::Value;

/// How far a number under these keys may be from R's; `None` passes over it.
pub type Allowance = fn(&[&str], f64) -> Option<f64>;

/// Both must have the same keys, but for R's person-level ones.
#[track_caller]
pub fn assert_agrees(ours: &Value, theirs: &Value, allowance: Allowance) {
    let mut differences = Vec::new();
    compare(ours, theirs, &[], allowance, &mut differences);
    let shown = &differences[..differences.len().min(20)];
    assert!(
        differences.is_empty(),
        "{} differences:\n{}",
        differences.len(),
        shown.join("\n")
    );
}

fn compare(
    ours: &Value,
    theirs: &Value,
    path: &[&str],
    allowance: Allowance,
    differences: &mut Vec<String>,
) {
    let agrees = match (ours, theirs) {
        (Value::Object(ours), Value::Object(theirs)) => {
            let keys: Vec<_> = theirs
                .keys()
                .filter(|key| *key != "mastery_first_10_persons")
                .collect();
            let shared: Vec<_> = keys.iter().filter(|key| ours.contains_key(**key)).collect();
            for &&key in &shared {
                compare(
                    &ours[key],
                    &theirs[key],
                    &[path, &[key]].concat(),
                    allowance,
                    differences,
                );
            }
            shared.len() == keys.len() && keys.len() == ours.len()
        }
        (Value::Array(ours), Value::Array(theirs)) => {
            // Edits are matched by item, since R lists them in its file's order.
            let by_item = |list: &[Value]| {
                let mut list = list.to_vec();
                list.sort_by_key(|entry| entry["item"].to_string());
                list
            };
            for (ours, theirs) in by_item(ours).iter().zip(&by_item(theirs)) {
                compare(ours, theirs, path, allowance, differences);
            }
            ours.len() == theirs.len()
        }
        (Value::Number(ours), Value::Number(theirs)) => {
            let (ours, theirs) = (ours.as_f64().unwrap(), theirs.as_f64().unwrap());
            allowance(path, theirs).is_none_or(|allowed| (ours - theirs).abs() <= allowed)
        }
        // R gives a number for what the data do not determine. `errors.rs` tests which those are.
        (Value::Null, Value::Number(_)) => matches!(path, [.., "se" | "se_itemwise", _]),
        _ => ours == theirs,
    };
    if !agrees {
        differences.push(format!(
            "{}: {:.200} is not {:.200}",
            path.join("."),
            ours.to_string(),
            theirs.to_string()
        ));
    }
}

/// For the same maximum, reached by other steps.
pub fn same_maximum(path: &[&str], theirs: f64) -> Option<f64> {
    let under = |keys: &[&str]| path.iter().any(|key| keys.contains(key));
    match () {
        () if under(&["iterations", "tolerance", "refit_tolerance"]) => None,
        () if under(&["AIC", "BIC"]) => Some(2e-3),
        () if under(&[
            "se",
            "se_itemwise",
            "expected_n",
            "st_by_size",
            "slope",
            "intercept",
            "b",
            "se_b",
        ]) =>
        {
            Some(1e-3 + 1e-2 * theirs.abs())
        }
        () if under(&["item_rms", "pair_rms"]) => Some(1e-5),
        () => Some(1e-3),
    }
}

/// For the same steps: plain saturated EM from the fixed start.
pub fn same_steps(path: &[&str], theirs: f64) -> Option<f64> {
    match path {
        [.., "logL" | "AIC" | "BIC"] => Some(1e-5),
        // A ratio of differences between numbers that were rounded to eight decimals.
        [.., "st_by_size"] => Some(1e-3 * theirs.abs()),
        _ => Some(1e-6 * (1.0 + theirs.abs())),
    }
}
