//! General statistics, which know nothing of items or models.

pub mod communities;
pub mod concentration;
pub mod correlation;
pub mod f_distribution;
pub mod kmeans;
pub mod mantel;
pub mod moments;
pub mod partitions;
pub mod permutation_test;
pub mod random;
pub mod ridge;
pub mod significance;
