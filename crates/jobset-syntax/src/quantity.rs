//! Kubernetes quantities: their value, and the spelling that the API server gives them.

use serde_json::Value;

const NANO: u128 = 1_000_000_000;
const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// From 10^-9 up, in steps of a thousand.
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Notation {
    Binary,
    Decimal,
    Exponent,
}

/// A parsed quantity. It prints in canonical form.
#[derive(Clone, Copy, Debug)]
pub struct Quantity {
    negative: bool,
    nanos: u128,
    notation: Notation,
}

impl Quantity {
    /// Reads a JSON string or number.
    pub fn from_json(value: &Value) -> Option<Self> {
        match value {
            Value::String(text) => Self::parse(text.trim()),
            // Go writes a float in plain notation between these bounds, and it has been through Go.
            Value::Number(number) => match number.as_f64() {
                Some(float) if number.is_f64() && (1e-6..1e21).contains(&float.abs()) => {
                    Self::parse(&float.to_string())
                }
                _ => Self::parse(&number.to_string()),
            },
            _ => None,
        }
    }

    /// `None` for bad syntax, and for a value too long to hold, which is then left as it was spelt.
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let number_end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
        let (number, suffix) = unsigned.split_at(number_end);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let mut digits: u128 = format!("{whole}{fraction}").parse().ok()?;

        let step_of =
            |suffixes: &[&str]| (0u8..).zip(suffixes).find(|(_, each)| **each == suffix).map(|(step, _)| step);
        let (notation, exponent) = if let Some(step) = step_of(&DECIMAL) {
            (Notation::Decimal, 3 * i64::from(step) - 9)
        } else if let Some(step) = step_of(&BINARY) {
            digits = digits.checked_mul(1 << (10 * step))?;
            (Notation::Binary, 0)
        } else {
            (Notation::Exponent, suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into())
        };
        let shift = exponent + 9 - i64::try_from(fraction.len()).ok()?;
        let scale = 10u128.checked_pow(u32::try_from(shift.abs()).ok()?)?;
        let nanos = if shift >= 0 { digits.checked_mul(scale)? } else { digits.div_ceil(scale) };
        (nanos <= i128::MAX.unsigned_abs()).then_some(Self { negative: text.starts_with('-'), nanos, notation })
    }

    /// The sum of two sizes, in the notation of the first.
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        Self { nanos: self.nanos.saturating_add(other.nanos), ..self }
    }

    /// This much, `count` times.
    #[must_use]
    pub fn times(self, count: u64) -> Self {
        Self { nanos: self.nanos.saturating_mul(count.into()), ..self }
    }

    /// The value in billionths, for comparing.
    pub fn nanos(self) -> i128 {
        let size = i128::try_from(self.nanos).unwrap_or(i128::MAX);
        if self.negative { -size } else { size }
    }
}

impl std::fmt::Display for Quantity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.nanos == 0 {
            return f.write_str("0");
        }
        let sign = if self.negative { "-" } else { "" };
        if self.notation == Notation::Binary && self.nanos.is_multiple_of(NANO) && self.nanos >= 1024 * NANO {
            let (count, step) = divide_out(self.nanos / NANO, 1024, BINARY.len() - 1);
            return write!(f, "{sign}{count}{}", BINARY[step]);
        }
        match divide_out(self.nanos, 1000, DECIMAL.len() - 1) {
            (count, step) if self.notation != Notation::Exponent || step == 3 => {
                write!(f, "{sign}{count}{}", DECIMAL[step])
            }
            (count, step) => write!(f, "{sign}{count}e{}", (3 * step).cast_signed() - 9),
        }
    }
}

/// Divides by `base` while that is exact, at most `limit` times, and says how often it did.
fn divide_out(mut count: u128, base: u128, limit: usize) -> (u128, usize) {
    let mut steps = 0;
    while steps < limit && count.is_multiple_of(base) {
        count /= base;
        steps += 1;
    }
    (count, steps)
}
