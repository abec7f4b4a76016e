//! The caveats that values carry.

use flow::engine::present::Caveat;

pub const K_BY_HAND: Caveat = Caveat {
    column: "k_by_hand",
    sentence: "The number of factors was set by hand, not found by persistence.",
};

pub const CAVEATS: [Caveat; 1] = [K_BY_HAND];
