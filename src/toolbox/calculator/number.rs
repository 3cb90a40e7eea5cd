//! Values, and the four operations on them.

use std::cmp::Ordering;
use std::ops::{Add, Div, Mul};

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, Signed, ToPrimitive, Zero};

use super::interval::{Interval, imprecise};
use super::refuse;
use crate::page::excerpt;
use crate::{Result, Stop};

pub(super) const MAX_DIGITS: u32 = 10_000;
/// Enough for any number of `MAX_DIGITS` digits.
pub(super) const MAX_BITS: u64 = 33_220;

#[derive(Clone, Debug)]
pub(super) enum Number {
    Exact(BigRational),
    Between(Interval),
}

use Number::{Between, Exact};

/// Bounds the time that one expression can take.
pub(super) struct Budget {
    spent: u64,
    stop: Stop,
}

impl Budget {
    /// Room for a few dozen numbers of the largest size.
    const LIMIT: u64 = 8_000_000;

    pub(super) fn until(stop: Stop) -> Self {
        Self { spent: 0, stop }
    }

    /// Counts a value against the budget before it is used. An operation's time is at most
    /// quadratic in the length of its operands.
    pub(super) fn admit(&mut self, value: Number) -> Result<Number> {
        self.stop.check()?;
        if let Exact(value) = &value {
            self.spent += (bits(value) / 64).pow(2);
        }
        if self.spent > Self::LIMIT {
            return refuse("The expression has too many huge numbers. Split it into steps.");
        }
        Ok(value)
    }
}

pub(super) fn too_large<T>() -> Result<T> {
    refuse(format!(
        "A number is too large: the limit is {MAX_DIGITS} digits."
    ))
}

pub(super) fn power_of_ten(exponent: u32) -> BigInt {
    BigInt::from(10).pow(exponent)
}

/// The size of the larger of a fraction's two parts.
pub(super) fn bits(value: &BigRational) -> u64 {
    value.numer().bits().max(value.denom().bits())
}

/// The library's own comparison recurses once for each term of a continued fraction, which
/// overflows the stack on large ones.
pub(super) fn compare(left: &BigRational, right: &BigRational) -> Ordering {
    (left.numer() * right.denom()).cmp(&(right.numer() * left.denom()))
}

impl Number {
    pub(super) fn whole(value: impl Into<BigInt>) -> Self {
        Exact(BigRational::from_integer(value.into()))
    }

    /// A literal such as `1.5e-3`.
    pub(super) fn parse(text: &str) -> Result<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, decimals) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let Ok(digits) = format!("{whole}{decimals}").parse::<BigInt>() else {
            return refuse(format!(
                "{} is not a number. Write numbers like 1500, 1.5 or 1.5e3.",
                excerpt(text)
            ));
        };
        let shift = exponent.parse::<i32>().map(i64::from);
        let shift = shift.map_or(i64::MAX, |shift| shift - decimals.len() as i64);
        if shift.abs() > MAX_DIGITS.into() || digits.bits() > MAX_BITS {
            return too_large();
        }
        let scale = power_of_ten(shift.unsigned_abs() as u32);
        Self::bounded(match shift {
            0.. => BigRational::from_integer(digits * scale),
            _ => BigRational::new(digits, scale),
        })
    }

    /// Keeps `value` exact if it is within the size limit, and approximates it otherwise.
    pub(super) fn bounded(value: BigRational) -> Result<Self> {
        if bits(&value) <= MAX_BITS {
            return Ok(Exact(value));
        }
        Exact(value).interval().map(Between)
    }

    pub(super) fn interval(&self) -> Result<Interval> {
        match self {
            Between(bounds) => Ok(*bounds),
            Exact(value) => {
                let float = value.to_f64().unwrap_or(f64::INFINITY);
                if BigRational::from_float(float).is_some_and(|back| compare(&back, value).is_eq())
                {
                    let (low, high) = (float, float);
                    return Ok(Interval { low, high });
                }
                Interval::around(&[float])
            }
        }
    }

    pub(super) fn as_whole(&self) -> Option<&BigInt> {
        match self {
            Exact(value) if value.is_integer() => Some(value.numer()),
            _ => None,
        }
    }

    pub(super) fn is(&self, whole: i32) -> bool {
        self.as_whole().and_then(BigInt::to_i32) == Some(whole)
    }

    /// How the value compares with zero; `None` when it is too close to tell.
    pub(super) fn sign(&self) -> Option<Ordering> {
        match self {
            Exact(value) => Some(value.numer().cmp(&BigInt::zero())),
            Between(bounds) if bounds.holds_zero() => None,
            Between(bounds) => Some(bounds.low.total_cmp(&0.0)),
        }
    }

    pub(super) fn negate(&self) -> Self {
        match self {
            Exact(value) => Exact(-value),
            Between(bounds) => Between(Interval {
                low: -bounds.high,
                high: -bounds.low,
            }),
        }
    }

    pub(super) fn abs(&self) -> Self {
        match self {
            Exact(value) => Exact(value.abs()),
            Between(bounds) => Between(bounds.abs()),
        }
    }

    pub(super) fn add(&self, other: &Self) -> Result<Self> {
        self.combine(other, |a, b| a + b, f64::add)
    }

    pub(super) fn multiply(&self, other: &Self) -> Result<Self> {
        if self.is(0) || other.is(0) {
            return Ok(Self::whole(0));
        }
        self.combine(other, |a, b| a * b, f64::mul)
    }

    pub(super) fn divide(&self, other: &Self) -> Result<Self> {
        match other.sign() {
            Some(Ordering::Equal) => refuse("Division by zero has no value."),
            None => refuse("Division by zero, or by a number too close to zero to tell."),
            Some(_) if self.is(0) => Ok(Self::whole(0)),
            Some(_) => self.combine(other, |a, b| a / b, f64::div),
        }
    }

    /// Takes the sign of the divisor, as in mathematics and Python.
    pub(super) fn remainder(&self, other: &Self) -> Result<Self> {
        let times = self.divide(other)?.step(BigRational::floor)?;
        self.add(&times.multiply(other)?.negate())
    }

    /// Applies a step function such as `floor`, which is exact if both bounds land on one step.
    pub(super) fn step(&self, function: fn(&BigRational) -> BigRational) -> Result<Self> {
        let at = |end| BigRational::from_float(end).map(|end| function(&end));
        match self {
            Exact(value) => Ok(Exact(function(value))),
            Between(bounds) => match (at(bounds.low), at(bounds.high)) {
                (Some(low), Some(high)) if compare(&low, &high).is_eq() => Ok(Exact(low)),
                _ => imprecise(),
            },
        }
    }

    pub(super) fn max(&self, other: &Self) -> Result<Self> {
        if let (Exact(left), Exact(right)) = (self, other) {
            return Ok(Exact(
                std::cmp::max_by(left, right, |a, b| compare(a, b)).clone(),
            ));
        }
        let (left, right) = (self.interval()?, other.interval()?);
        Ok(match () {
            () if left.low >= right.high => self.clone(),
            () if right.low >= left.high => other.clone(),
            () => Between(Interval {
                low: left.low.max(right.low),
                high: left.high.max(right.high),
            }),
        })
    }

    /// The distance from one, if the value is exact and so near one that a float would blur it.
    pub(super) fn excess_over_one(&self) -> Option<Interval> {
        let Exact(value) = self else { return None };
        let excess = Exact(value - BigInt::one()).interval().ok()?;
        (excess.abs().high < 0.5).then_some(excess)
    }

    fn combine(
        &self,
        other: &Self,
        exactly: fn(&BigRational, &BigRational) -> BigRational,
        roughly: fn(f64, f64) -> f64,
    ) -> Result<Self> {
        if let (Exact(left), Exact(right)) = (self, other) {
            return Self::bounded(exactly(left, right));
        }
        Interval::around(&self.interval()?.corners(other.interval()?, roughly)).map(Between)
    }
}
