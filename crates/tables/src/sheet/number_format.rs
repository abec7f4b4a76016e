//! Shows a workbook's number as Excel does, where its format changes what it says: 25%, 1/3, $5.00, 007.

/// The first section of a format code (ECMA-376, 18.8.31).
#[derive(Clone)]
pub struct NumberFormat {
    before: String,
    digits: Digits,
    after: String,
    is_percent: bool,
}

#[derive(Clone, Copy)]
enum Digits {
    /// The fewest digits before the point, and the fewest and the most after it.
    Decimal {
        width: usize,
        fewest: usize,
        most: usize,
    },
    /// `mixed` sets the whole part apart. The denominator is fixed, or the best up to this one.
    Fraction {
        mixed: bool,
        denominator: u32,
        fixed: bool,
    },
}

impl NumberFormat {
    /// `None` for a format that only rounds or groups the digits, and for one that is not a number's.
    pub fn parse(code: &str) -> Option<Self> {
        let (mut before, mut pattern, mut after) = (String::new(), String::new(), String::new());
        let (mut chars, mut is_percent) = (code.chars(), false);
        while let Some(next) = chars.next() {
            let mut until = |end| String::from_iter(chars.by_ref().take_while(|&it| it != end));
            let literal = match next {
                ';' => break,
                '"' => until('"'),
                // A currency is written `[$€-407]`. Other brackets hold colours and conditions.
                '[' => (until(']').strip_prefix('$'))
                    .and_then(|currency| currency.split('-').next())
                    .unwrap_or_default()
                    .into(),
                '\\' => chars.next()?.into(),
                '_' | '*' => chars.next().map(|_| String::new())?,
                '0'..='9' | '#' | '?' | '.' | ',' | '/' if after.trim().is_empty() => {
                    pattern.extend([std::mem::take(&mut after), next.into()]);
                    continue;
                }
                _ if next.is_ascii_alphanumeric() || "#?@".contains(next) => return None,
                _ => next.into(),
            };
            is_percent |= next == '%';
            (if pattern.is_empty() {
                &mut before
            } else {
                &mut after
            })
            .push_str(&literal);
        }
        let digits = Digits::parse(&pattern)?;
        let format = Self {
            before,
            digits,
            after,
            is_percent,
        };
        let is_plain = format.is_bare() && matches!(digits, Digits::Decimal { width: ..2, .. });
        (!is_plain).then_some(format)
    }

    fn is_bare(&self) -> bool {
        self.before.trim().is_empty() && self.after.trim().is_empty()
    }

    /// Whether all that it does to a whole number is to put zeros in front.
    pub fn only_pads(&self) -> bool {
        self.is_bare() && matches!(self.digits, Digits::Decimal { most: 0, .. })
    }

    pub fn show(&self, number: f64) -> String {
        let size = number.abs() * if self.is_percent { 100.0 } else { 1.0 };
        let sign = if number < 0.0 { "-" } else { "" };
        let digits = self.digits.show(size);
        format!(
            "{sign}{}{digits}{}",
            self.before.trim_start(),
            self.after.trim_end()
        )
    }
}

impl Digits {
    fn parse(pattern: &str) -> Option<Self> {
        if let Some((above, below)) = pattern.split_once('/') {
            let fixed = below.parse().ok().filter(|&it: &u32| it > 0);
            return Some(Self::Fraction {
                mixed: above.contains(' '),
                denominator: fixed.unwrap_or(10_u32.pow(below.len().clamp(1, 3) as u32) - 1),
                fixed: fixed.is_some(),
            });
        }
        let (whole, part) = pattern.split_once('.').unwrap_or((pattern, ""));
        // A comma at the end divides by a thousand.
        let is_number = (1..=30).contains(&pattern.len()) && !pattern.ends_with(',');
        is_number.then(|| Self::Decimal {
            width: whole.matches('0').count(),
            fewest: part.matches('0').count(),
            most: part.len(),
        })
    }

    fn show(self, size: f64) -> String {
        match self {
            Self::Decimal {
                width,
                fewest,
                most,
            } => {
                // Excel keeps 15 digits, and rounds a half up.
                let scaled = (size * 10_f64.powi(most as i32) * (1.0 + 1e-15)).round();
                let digits = format!("{scaled:0>0$}", width + most);
                let (whole, part) = digits.split_at(digits.len() - most);
                match &part[..part.trim_end_matches('0').len().max(fewest)] {
                    "" => whole.into(),
                    part => format!("{whole}.{part}"),
                }
            }
            Self::Fraction {
                mixed,
                denominator,
                fixed,
            } => {
                let error = |below: &f64| ((size * below).round() / below - size).abs();
                let choices = (if fixed { denominator } else { 1 }..=denominator).map(f64::from);
                let below = choices
                    .min_by(|a, b| error(a).total_cmp(&error(b)))
                    .unwrap_or(1.0);
                let above = (size * below).round();
                match ((above / below).floor(), above % below) {
                    (whole, 0.0) if mixed => whole.to_string(),
                    (whole, rest) if mixed && whole > 0.0 => format!("{whole} {rest}/{below}"),
                    _ => format!("{above}/{below}"),
                }
            }
        }
    }
}
