//! Writing a value in decimal.

use num_bigint::{BigInt, Sign};
use num_rational::BigRational;
use num_traits::{Signed, Zero};

use super::Answer;
use super::interval::{Interval, imprecise};
use super::number::{MAX_DIGITS, Number, power_of_ten};
use crate::Result;

/// Shown after the point, and after any leading zeros, when a fraction's decimals never end.
const FRACTION_DIGITS: u32 = 20;
const FLOAT_DIGITS: usize = 15;
/// With fewer certain digits than this, a short result could be mistaken for a precise one.
const FEW_DIGITS: usize = 10;
/// The rounding error in a result that should be zero, such as `sin(pi)`, is far below this.
const NEAR_ZERO: f64 = 1e-9;

pub(super) fn answer(value: &Number) -> Result<Answer> {
    match value {
        Number::Exact(value) => Ok(from_fraction(value)),
        Number::Between(bounds) => from_interval(*bounds),
    }
}

fn from_fraction(value: &BigRational) -> Answer {
    let (size, denominator) = (value.numer().abs(), value.denom());
    // A denominator of 2^a * 5^b needs max(a, b) decimals, which is less than its bit count.
    let enough = (denominator.bits() as u32 - 1).min(MAX_DIGITS);
    let exact = (power_of_ten(enough) % denominator).is_zero();
    let decimals = if exact {
        enough
    } else {
        let leading_zeros = (denominator / &size).to_string().len() as u32 - 1;
        leading_zeros + FRACTION_DIGITS
    };
    let rounded: BigInt = (size * power_of_ten(decimals) * 2 + denominator) / (denominator * 2);
    let sign = if value.numer().sign() == Sign::Minus {
        "-"
    } else {
        ""
    };
    let digits = format!("{rounded:0width$}", width = decimals as usize + 1);
    let (whole, decimals) = digits.split_at(digits.len() - decimals as usize);
    Answer {
        result: trim_zeros(&format!("{sign}{whole}.{decimals}")).to_owned(),
        exact,
        fraction: (!exact).then(|| value.to_string()),
        note: None,
    }
}

fn from_interval(bounds: Interval) -> Result<Answer> {
    let rounded = |end: f64, digits: usize| format!("{end:.*e}", digits - 1);
    let certain = (1..=FLOAT_DIGITS)
        .rev()
        .find(|&digits| rounded(bounds.low, digits) == rounded(bounds.high, digits));
    let size = bounds.abs().high;
    let (result, note) = match certain {
        Some(digits) => (
            plain(&rounded(bounds.low, digits), digits)?,
            (digits < FEW_DIGITS).then(|| format!("Only {digits} significant digits are certain.")),
        ),
        None if size < NEAR_ZERO => (
            "0".into(),
            Some(format!("Zero, or within about {size:.0e} of it.")),
        ),
        None => return imprecise(),
    };
    Ok(Answer {
        result,
        exact: false,
        fraction: None,
        note,
    })
}

/// Drops the exponent, unless that would take many zeros or digits that are not certain.
fn plain(scientific: &str, digits: usize) -> Result<String> {
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((scientific, "0"));
    if (-7..digits as i32).contains(&exponent.parse()?) {
        return Ok(scientific.parse::<f64>()?.to_string());
    }
    Ok(format!("{}e{exponent}", trim_zeros(mantissa)))
}

fn trim_zeros(decimal: &str) -> &str {
    if !decimal.contains('.') {
        return decimal;
    }
    decimal.trim_end_matches('0').trim_end_matches('.')
}
