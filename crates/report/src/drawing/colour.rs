//! Colours that readers with any common colour blindness can tell apart, from the palette of Okabe and Ito.

use std::fmt;

#[derive(Clone, Copy, PartialEq)]
pub struct Colour([u8; 3]);

pub const BLUE: Colour = Colour([0, 114, 178]);
pub const VERMILION: Colour = Colour([213, 94, 0]);
pub const ORANGE: Colour = Colour([230, 159, 0]);
pub const GREY: Colour = Colour([110, 119, 129]);
pub const PALE: Colour = Colour([246, 248, 250]);
pub const SERIES: [Colour; 7] = [
    BLUE,
    VERMILION,
    Colour([0, 158, 115]),
    Colour([204, 121, 167]),
    ORANGE,
    Colour([86, 180, 233]),
    Colour([0, 0, 0]),
];

impl Colour {
    /// From next to white at 0 to the colour itself at 1.
    pub fn at(self, strength: f64) -> Self {
        let mixed = |at: usize| {
            f64::from(PALE.0[at])
                + (f64::from(self.0[at]) - f64::from(PALE.0[at])) * strength.clamp(0.0, 1.0)
        };
        Self([0, 1, 2].map(|at| mixed(at).round() as u8))
    }

    /// Blue for a positive value and vermilion for a negative one, in full at ±1.
    pub fn signed(value: f64) -> Self {
        if value < 0.0 { VERMILION } else { BLUE }.at(value.abs())
    }

    pub(super) fn is_dark(self) -> bool {
        let [red, green, blue] = self.0.map(f64::from);
        0.3 * red + 0.59 * green + 0.11 * blue < 128.0
    }
}

impl fmt::Display for Colour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [red, green, blue] = self.0;
        write!(f, "#{red:02x}{green:02x}{blue:02x}")
    }
}
