//! What several ops use.

pub mod aligned_fits;
pub mod attribute_names;
pub mod bank_inputs;
pub mod convergence;
pub mod correlations;
pub mod count_tally;
pub mod em_controls;
pub mod exploratory;
pub mod fit_findings;
pub mod gathered_fits;
pub mod identification;
pub mod irt_models;
pub mod labelled;
pub mod map_agreement;
pub mod map_figure;
pub mod preflight;
pub mod ranking;
pub mod references;
pub mod relabelled;
pub mod response_fit;
pub mod sample;
pub mod sections;
pub mod stacked;
pub mod terms;
pub mod text_likeness;
pub mod unidentified;
