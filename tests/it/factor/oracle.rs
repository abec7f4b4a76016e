//! Slow, literal versions of the estimator and the rank count, to check the fast ones against.

use ndarray::{Array1, Array2, Axis};
use numerics::factor::design::Constraint;
use numerics::factor::estimator::Settings;
use numerics::factor::map::Solution;
use numerics::linalg::{inverse_positive_definite, svd};

/// The loadings, before any change of sign, and the iterations of each stage. Forms the factor
/// scores and every residual at every iteration.
pub fn estimate(
    scores: &Array2<f64>,
    design: &Array2<Constraint>,
    oblique: bool,
    settings: &Settings,
) -> (Array2<f64>, Vec<usize>) {
    let z = (scores - scores.mean_axis(Axis(0)).unwrap()) / scores.std_axis(Axis(0), 1.0);
    let own_squares = z.pow2().sum_axis(Axis(0));
    let (n, (items, factors)) = (z.nrows() as f64, design.dim());
    let inverse = |matrix: Array2<f64>| inverse_positive_definite(matrix.view()).unwrap();
    let identity = Array2::<f64>::eye(factors);
    let mut means = design.mapv(|cell| [0.2, 0.0, 0.8][(i64::from(cell) + 1) as usize]);
    let mut variances = &means - means.pow2();
    let (mut precisions, mut factor_precision, mut rate) =
        (Array1::<f64>::ones(items), identity.clone(), 0.5_f64);
    let mut iterations = Vec::new();
    for &spike in &settings.spike_path {
        let mut previous: Option<Array2<f64>> = None;
        let mut iteration = 0;
        while iteration < settings.max_iterations {
            iteration += 1;
            let weighted = &means * &precisions.view().insert_axis(Axis(1));
            let covariance = inverse(
                means.t().dot(&weighted)
                    + Array2::from_diag(&variances.t().dot(&precisions))
                    + &factor_precision,
            );
            let factor_scores = z.dot(&weighted).dot(&covariance);
            let moments = factor_scores.t().dot(&factor_scores) + n * covariance;
            let scale = (&moments.diag() / n).sqrt();
            let (factor_scores, moments) = (
                factor_scores / &scale,
                moments / &scale / scale.view().insert_axis(Axis(1)),
            );
            if oblique {
                factor_precision = (n + factors as f64 + 2.0) * inverse(&moments + &identity);
            }
            let (mut included, mut free) = (0.0, 0.0);
            for item in 0..items {
                let (products, row) = (factor_scores.t().dot(&z.column(item)), means.row(item));
                let squares = own_squares[item] - 2.0 * row.dot(&products)
                    + row.dot(&moments.dot(&row))
                    + moments.diag().dot(&variances.row(item));
                precisions[item] = (n / 2.0 + 1.0) / (squares / 2.0 + 0.1);
                for k in (0..factors).filter(|&k| design[(item, k)] != Constraint::Zero) {
                    let mut prior = 1.0;
                    if design[(item, k)] == Constraint::Free {
                        let moment = means[(item, k)].powi(2) + variances[(item, k)];
                        let logit = spike.ln() / 2.0
                            + (rate / (1.0 - rate)).ln()
                            + moment / 2.0 * (1.0 / spike - 1.0);
                        let pip = 1.0 / (1.0 + (-logit.min(100.0)).exp());
                        (included, free, prior) =
                            (included + pip, free + 1.0, (1.0 - pip) / spike + pip);
                    }
                    variances[(item, k)] = (moments[(k, k)] * precisions[item] + prior)
                        .recip()
                        .clamp(1e-6, 1e6);
                    means[(item, k)] = 0.0;
                    let rest = products[k] - moments.row(k).dot(&means.row(item));
                    means[(item, k)] = variances[(item, k)] * precisions[item] * rest;
                }
            }
            rate = (1.0 + included) / (free + 2.0);
            let residuals = (&z - factor_scores.dot(&means.t())).abs() * &precisions;
            if previous.is_some_and(|previous| {
                (previous - &residuals)
                    .iter()
                    .all(|change| change.abs() < settings.tolerance)
            }) {
                break;
            }
            previous = Some(residuals);
        }
        iterations.push(iteration);
    }
    (means, iterations)
}

/// From the singular values of the whole Jacobian. Σ is quadratic in each parameter, so central differences are exact.
pub fn rank_count(solution: &Solution, oblique: bool, threshold: f64) -> usize {
    let (items, factors) = solution.loadings.dim();
    let kept = Solution {
        loadings: solution.selected_loadings(threshold),
        ..solution.clone()
    };
    let mut jacobian = Array2::zeros((0, items * (items + 1) / 2));
    let mut differentiate = |change: &dyn Fn(&mut Solution, f64)| {
        let [up, down] = [0.5, -0.5].map(|step| {
            let mut moved = kept.clone();
            change(&mut moved, step);
            moved.loadings.dot(&moved.phi).dot(&moved.loadings.t())
                + Array2::from_diag(&moved.uniqueness)
        });
        let vech: Array1<f64> = (up - down)
            .indexed_iter()
            .filter(|((i, j), _)| i >= j)
            .map(|(_, &slope)| slope)
            .collect();
        jacobian.push_row(vech.view()).unwrap();
    };
    for (cell, _) in solution
        .selected(threshold)
        .indexed_iter()
        .filter(|(_, selected)| **selected)
    {
        differentiate(&|moved, step| moved.loadings[cell] += step);
    }
    for item in 0..items {
        differentiate(&|moved, step| moved.uniqueness[item] += step);
    }
    for (k, l) in (0..factors)
        .flat_map(|k| (0..k).map(move |l| (k, l)))
        .filter(|_| oblique)
    {
        differentiate(&|moved, step| {
            moved.phi[(k, l)] += step;
            moved.phi[(l, k)] += step;
        });
    }
    let values = svd(jacobian.view()).unwrap().values;
    values
        .iter()
        .filter(|&&value| value > 1e-6 * values[0])
        .count()
}
