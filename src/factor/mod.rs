//! The factor model: its estimator, and the procedure built on it.
