//! Monotone quasi-Newton acceleration of EM.
//!
//! Each move is the EM step plus a limited-memory BFGS correction, which learns the directions in which
//! EM crawls. A bounded parameter is extrapolated as an angle, low + (high − low) sin²φ: a maximum on the
//! boundary is then an ordinary one, and an overshoot bounces back where a clamp would stick.
//! A move that lowers the likelihood is shortened, and in the end replaced by the EM step.

use super::em::{Convergence, Domain, Model, StepResult};
use super::tiles::{self, add_scaled, dot};

/// Plain steps come first, so that the search sets out toward the maximum that EM would.
const PLAIN_STEPS: usize = 10;
/// The number of past moves that the correction draws on.
const MEMORY: usize = 20;
/// The most that an extrapolation changes one coordinate.
const LONGEST_MOVE: f64 = 0.3;
/// How many lengths of a move are tried.
const ATTEMPTS: usize = 3;
/// A move after which the likelihood still rises this steeply, relative to before, is repeated at `STRETCH` times the length.
const STILL_STEEP: f64 = 0.9;
const STRETCH: f64 = 3.0;
/// The relative rounding error of a log-likelihood.
const ROUNDING: f64 = 1e-15;

/// Moves `parameters` until a plain EM step changes less than `tolerance`, in at most `limit` E-steps.
pub fn maximise(
    model: &mut impl Model,
    parameters: &mut [f64],
    tolerance: f64,
    limit: usize,
) -> Convergence {
    if limit == 0 {
        return Convergence {
            iterations: 0,
            converged: false,
        };
    }
    let mut accelerator = Accelerator::new(model, parameters);
    let has_converged = |point: &Point| point.step.movement < tolerance;
    while !has_converged(&accelerator.current)
        && accelerator.current.step.log_likelihood.is_finite()
        && accelerator.iterations < limit
    {
        // The last E-step is kept for the plain step that a failed extrapolation falls back on.
        let attempts = ATTEMPTS.min(limit - accelerator.iterations - 1);
        if accelerator.iterations < PLAIN_STEPS || !accelerator.extrapolate(attempts) {
            accelerator.history.clear();
            accelerator
                .direction
                .copy_from_slice(&accelerator.current.em_direction);
            accelerator.try_direction();
        }
        std::mem::swap(&mut accelerator.current, &mut accelerator.trial);
    }
    parameters.copy_from_slice(&accelerator.current.em_values);
    Convergence {
        iterations: accelerator.iterations,
        converged: has_converged(&accelerator.current)
            && accelerator.current.step.log_likelihood.is_finite(),
    }
}

struct Accelerator<'a, M> {
    model: &'a mut M,
    domains: Vec<Domain>,
    current: Point,
    trial: Point,
    direction: Vec<f64>,
    history: History,
    should_stretch: bool,
    iterations: usize,
}

impl<'a, M: Model> Accelerator<'a, M> {
    fn new(model: &'a mut M, parameters: &[f64]) -> Self {
        let domains = model.domains();
        let size = parameters.len();
        let mut current = Point::new(size);
        for ((coordinate, domain), &value) in
            current.coordinates.iter_mut().zip(&domains).zip(parameters)
        {
            *coordinate = domain.coordinate(value);
        }
        current.evaluate(model, &domains);
        Self {
            model,
            domains,
            current,
            trial: Point::new(size),
            direction: vec![0.0; size],
            history: History::new(size),
            should_stretch: false,
            iterations: 1,
        }
    }

    /// Evaluates the point that `direction` leads to, and returns its gain in log-likelihood.
    fn try_direction(&mut self) -> f64 {
        self.trial
            .coordinates
            .copy_from_slice(&self.current.coordinates);
        tiles::add(&mut self.trial.coordinates, &self.direction);
        self.trial.evaluate(self.model, &self.domains);
        self.iterations += 1;
        self.trial.step.log_likelihood - self.current.step.log_likelihood
    }

    /// Tries up to `attempts` lengths of a quasi-Newton move. Returns whether one kept or raised the likelihood.
    fn extrapolate(&mut self, attempts: usize) -> bool {
        let was_cut = self.choose_direction();
        for attempt in 0..attempts {
            let slope = dot(&self.direction, &self.current.gradient);
            if slope.is_nan() || slope <= 0.0 {
                break;
            }
            let mut gain = self.try_direction();
            let slope_after = dot(&self.direction, &self.trial.gradient);
            // Near the maximum, rounding hides an overshoot from the likelihood, but not from its slopes.
            if gain.abs() <= ROUNDING * self.current.step.log_likelihood.abs() {
                gain = (slope + slope_after) / 2.0;
            }
            if gain >= 0.0 {
                self.should_stretch = attempt == 0 && !was_cut && slope_after > STILL_STEEP * slope;
                self.history.record(&self.current, &self.trial);
                return true;
            }
            // The peak of the parabola with this slope and gain.
            self.scale_direction((0.5 * slope / (slope - gain)).clamp(0.1, 0.5));
        }
        false
    }

    /// Sets the direction, and says whether it had to be cut to `LONGEST_MOVE`.
    fn choose_direction(&mut self) -> bool {
        if std::mem::take(&mut self.should_stretch) {
            self.scale_direction(STRETCH);
        } else {
            tiles::vectorised(
                #[inline(always)]
                || self.history.direction(&self.current, &mut self.direction),
            );
        }
        let extrapolated =
            (0..self.direction.len()).filter(|&index| !self.current.is_left_to_em(index));
        let longest = extrapolated
            .map(|index| self.direction[index].abs())
            .fold(0.0, f64::max);
        self.scale_direction((LONGEST_MOVE / longest).min(1.0));
        for index in (0..self.direction.len()).filter(|&index| self.current.is_left_to_em(index)) {
            self.direction[index] = self.current.em_direction[index];
        }
        longest >= LONGEST_MOVE
    }

    fn scale_direction(&mut self, factor: f64) {
        self.direction
            .iter_mut()
            .for_each(|change| *change *= factor);
    }
}

impl Domain {
    /// The angle in [0, π/2] of a bounded value; an unbounded value is its own coordinate.
    fn coordinate(self, value: f64) -> f64 {
        match self {
            Self::Unbounded => value,
            Self::Between(low, high) => {
                ((value - low) / (high - low)).clamp(0.0, 1.0).sqrt().asin()
            }
        }
    }

    /// The value at a coordinate, and its derivative.
    fn value(self, coordinate: f64) -> (f64, f64) {
        match self {
            Self::Unbounded => (coordinate, 1.0),
            Self::Between(low, high) => {
                let (sine, cosine) = coordinate.sin_cos();
                (
                    low + (high - low) * sine * sine,
                    2.0 * (high - low) * sine * cosine,
                )
            }
        }
    }
}

/// A point in the parameter space, with what an EM step from it showed.
struct Point {
    coordinates: Vec<f64>,
    values: Vec<f64>,
    /// The derivative of each value in its coordinate.
    rates: Vec<f64>,
    step: StepResult,
    /// Where the EM step leads, as values and as a change of coordinates.
    em_values: Vec<f64>,
    em_direction: Vec<f64>,
    gradient: Vec<f64>,
    information: Vec<f64>,
}

impl Point {
    fn new(size: usize) -> Self {
        let zeros = || vec![0.0; size];
        Self {
            coordinates: zeros(),
            values: zeros(),
            rates: zeros(),
            step: StepResult::default(),
            em_values: zeros(),
            em_direction: zeros(),
            gradient: zeros(),
            information: zeros(),
        }
    }

    /// Fills in everything else from the coordinates.
    fn evaluate(&mut self, model: &mut impl Model, domains: &[Domain]) {
        for (index, domain) in domains.iter().enumerate() {
            (self.values[index], self.rates[index]) = domain.value(self.coordinates[index]);
        }
        if model.is_restricted() {
            self.em_values.copy_from_slice(&self.values);
            model.restrict(&mut self.em_values);
            for (index, domain) in domains.iter().enumerate() {
                if self.em_values[index] != self.values[index] {
                    self.coordinates[index] += self.em_change(index, *domain);
                    (self.values[index], self.rates[index]) = domain.value(self.coordinates[index]);
                }
            }
        }
        self.step = model.step(&self.values, &mut self.em_values);
        model.derivatives(
            &self.values,
            &self.em_values,
            &mut self.gradient,
            &mut self.information,
        );
        for (index, domain) in domains.iter().enumerate() {
            self.gradient[index] *= self.rates[index];
            self.em_direction[index] = self.em_change(index, *domain);
        }
    }

    fn em_change(&self, index: usize, domain: Domain) -> f64 {
        let change =
            domain.coordinate(self.em_values[index]) - domain.coordinate(self.values[index]);
        // Past a bound the angle runs backwards.
        self.rates[index].signum() * change
    }

    #[inline(always)]
    fn is_left_to_em(&self, index: usize) -> bool {
        self.information[index].is_infinite()
    }
}

/// A past move, the fall in the gradient along it, and their inner product.
#[derive(Clone)]
struct Secant {
    change: Vec<f64>,
    fall: Vec<f64>,
    curvature: f64,
}

/// The latest moves, newest first. The entries past `kept` are room for the next.
struct History {
    secants: Vec<Secant>,
    kept: usize,
}

impl History {
    fn new(size: usize) -> Self {
        let empty = Secant {
            change: vec![0.0; size],
            fall: vec![0.0; size],
            curvature: 0.0,
        };
        Self {
            secants: vec![empty; MEMORY + 1],
            kept: 0,
        }
    }

    fn clear(&mut self) {
        self.kept = 0;
    }

    /// Keeps a move if the likelihood was concave along it.
    fn record(&mut self, from: &Point, to: &Point) {
        let secant = &mut self.secants[MEMORY];
        for index in 0..from.values.len() {
            let counts = f64::from(!from.is_left_to_em(index) && !to.is_left_to_em(index));
            secant.change[index] = counts * (to.coordinates[index] - from.coordinates[index]);
            secant.fall[index] = counts * (from.gradient[index] - to.gradient[index]);
        }
        secant.curvature = dot(&secant.change, &secant.fall);
        if secant.curvature > 0.0 {
            self.secants.rotate_right(1);
            self.kept = MEMORY.min(self.kept + 1);
        }
    }

    /// The EM step + (H − H₀) g, where g is the gradient, H₀ the inverse of the complete-data information,
    /// so that H₀ g is nearly the EM step, and H the BFGS estimate of the observed information's inverse.
    #[inline(always)]
    fn direction(&self, at: &Point, direction: &mut [f64]) {
        let secants = &self.secants[..self.kept];
        let mut weights = [0.0; MEMORY];
        direction.copy_from_slice(&at.gradient);
        for (secant, weight) in secants.iter().zip(&mut weights) {
            *weight = dot(&secant.change, direction) / secant.curvature;
            add_scaled(direction, -*weight, &secant.fall);
        }
        let scale = secants.first().map_or(1.0, |newest| {
            let falls = newest.fall.iter().zip(&at.information);
            newest.curvature
                / falls
                    .map(|(fall, information)| fall * fall / information)
                    .sum::<f64>()
        });
        for (change, information) in direction.iter_mut().zip(&at.information) {
            *change *= scale / information;
        }
        for (secant, weight) in secants.iter().zip(weights).rev() {
            let correction = weight - dot(&secant.fall, direction) / secant.curvature;
            add_scaled(direction, correction, &secant.change);
        }
        for (index, change) in direction.iter_mut().enumerate() {
            *change += at.em_direction[index] - at.gradient[index] / at.information[index];
        }
    }
}
