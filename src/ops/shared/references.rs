//! The works that a report's methods paragraph cites.

use report::methods::{Journal, Reference};

pub const BOCK: Reference = Reference {
    key: "bock1981",
    authors: &["Bock, R. D.", "Aitkin, M."],
    year: 1981,
    title: "Marginal maximum likelihood estimation of item parameters: Application of an EM algorithm",
    journal: Some(Journal {
        name: "Psychometrika",
        volume: 46,
        pages: [443, 459],
    }),
};
pub const CHEN: Reference = Reference {
    key: "chen2026",
    authors: &["Chen", "Chen"],
    year: 2026,
    title: "Toward embedding-based psychometrics: Structural modeling of assessment-item semantics with contextual scores",
    journal: None,
};
pub const DE_LA_TORRE: Reference = Reference {
    key: "delatorre2011",
    authors: &["de la Torre, J."],
    year: 2011,
    title: "The generalized DINA model framework",
    journal: Some(Journal {
        name: "Psychometrika",
        volume: 76,
        pages: [179, 199],
    }),
};
pub const HORN: Reference = Reference {
    key: "horn1965",
    authors: &["Horn, J. L."],
    year: 1965,
    title: "A rationale and test for the number of factors in factor analysis",
    journal: Some(Journal {
        name: "Psychometrika",
        volume: 30,
        pages: [179, 185],
    }),
};
pub const JIN: Reference = Reference {
    key: "jin2025",
    authors: &["Jin, Y.", "Chen, J."],
    year: 2025,
    title: "Regularized variational approximation for partially confirmatory factor analysis",
    journal: Some(Journal {
        name: "Structural Equation Modeling",
        volume: 32,
        pages: [437, 449],
    }),
};
pub const MANTEL: Reference = Reference {
    key: "mantel1967",
    authors: &["Mantel, N."],
    year: 1967,
    title: "The detection of disease clustering and a generalized regression approach",
    journal: Some(Journal {
        name: "Cancer Research",
        volume: 27,
        pages: [209, 220],
    }),
};
pub const NAJERA: Reference = Reference {
    key: "najera2021",
    authors: &[
        "Nájera, P.",
        "Sorrel, M. A.",
        "de la Torre, J.",
        "Abad, F. J.",
    ],
    year: 2021,
    title: "Balancing fit and parsimony to improve Q-matrix validation",
    journal: Some(Journal {
        name: "British Journal of Mathematical and Statistical Psychology",
        volume: 74,
        pages: [110, 130],
    }),
};
