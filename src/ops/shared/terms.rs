//! The field's terms in plain words. A report explains each one where it occurs.

use report::terms::Term;

pub const TERMS: &[Term] = &[
    Term(&["G"], "the general factor, on which every item loads"),
    Term(
        &["group factor", "group factors"],
        "a factor that some items share beyond the general one",
    ),
    Term(&["K"], "the number of group factors"),
    Term(
        &["bifactor"],
        "one general factor, and group factors that do not correlate",
    ),
    Term(
        &["oblique"],
        "factors that may correlate, with no general one",
    ),
    Term(
        &["PIP", "PIPs", "pip"],
        "posterior inclusion probability, the chance under the model that a loading is not zero",
    ),
    Term(
        &["imposed"],
        "set to be there by the design, not found in the data",
    ),
    Term(
        &["anchor", "anchors", "anchored"],
        "an item that is imposed on its category's factor",
    ),
    Term(
        &["marker", "markers"],
        "an item that is imposed on a factor that the search added",
    ),
    Term(
        &["overlap"],
        "the marker rule under which factors may share markers",
    ),
    Term(
        &["disjoint"],
        "the marker rule under which no item marks two factors",
    ),
    Term(
        &["AO"],
        "anchors only: an anchor may load on other factors too",
    ),
    Term(
        &["AZ"],
        "anchors and zeros: an anchor is fixed at zero on the other categories",
    ),
    Term(&["depth"], "the number of anchors of each category"),
    Term(
        &["persists", "persist", "persistent"],
        "its factors come back when more are fitted",
    ),
    Term(
        &["profile", "profiles", "horizon"],
        "a test of persistence, with a least congruence (cutoff) that must hold in so many wider fits (horizon)",
    ),
    Term(
        &["specification", "specifications"],
        "one choice of corpus, categories and anchors for the search",
    ),
    Term(
        &["K_p", "k_p"],
        "the largest number of factors that persists",
    ),
    Term(
        &["g_CP", "g_cp"],
        "the distance from that number to the nearer of ELBO's and BIC's",
    ),
    Term(&["L1"], "a number persists, and ELBO or BIC gives the same"),
    Term(
        &["L2"],
        "a number persists, but neither ELBO nor BIC gives it",
    ),
    Term(&["L3"], "no number persists"),
    Term(
        &["ELBO", "elbo"],
        "evidence lower bound, a measure of fit for which higher is better",
    ),
    Term(
        &["BIC", "bic"],
        "Bayesian information criterion, misfit with a charge for parameters; lower is better",
    ),
    Term(
        &["AIC", "aic"],
        "Akaike's criterion, like BIC with a smaller charge",
    ),
    Term(
        &["congruence", "Congruence", "congruences"],
        "how alike two factors' loadings are, from 0 to 1 (Tucker's φ)",
    ),
    Term(
        &["collision"],
        "two factors are nearest to the same partner",
    ),
    Term(
        &["cosine", "cosines"],
        "how alike two texts are to the encoder, up to 1",
    ),
    Term(
        &["PCFA", "pcfa"],
        "partially confirmatory factor analysis: each item is imposed on its category, and free on the others",
    ),
    Term(
        &["Q"],
        "the matrix of which attributes (skills) each item requires",
    ),
    Term(
        &["Hull", "Hull's"],
        "a method that revises a Q matrix by the responses",
    ),
    Term(
        &["PVAF", "pvaf"],
        "the share of an item's variance between classes that a row of Q accounts for",
    ),
    Term(
        &["CDM", "CDMs"],
        "cognitive diagnostic model, in which a person masters each attribute or does not",
    ),
    Term(
        &["G-DINA"],
        "the CDM in which each mix of an item's attributes has its own chance of success",
    ),
    Term(
        &["2PL"],
        "the two-parameter logistic model, with one continuous ability",
    ),
    Term(
        &["saturated"],
        "any mix of attributes may have any share of the persons",
    ),
    Term(
        &["higher_order"],
        "the attributes go together through one underlying ability",
    ),
    Term(
        &["monotone"],
        "mastering one more attribute never lowers the chance of success",
    ),
    Term(
        &["keying", "keyed"],
        "whether an item is worded with its trait or against it",
    ),
    Term(
        &["srmr", "SRMR"],
        "the root mean square of the residual correlations",
    ),
    Term(
        &["rmsea", "RMSEA"],
        "misfit for each degree of freedom; under .06 is usually called good",
    ),
    Term(
        &["cfi", "CFI", "tli"],
        "fit against a model of unrelated items; over .95 is usually called good",
    ),
    Term(&["logL"], "log-likelihood; higher is better"),
];
