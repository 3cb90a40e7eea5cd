//! Powers, roots and logarithms.

use std::cmp::Ordering;
use std::f64::consts::LN_2;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{One, Pow, Signed, ToPrimitive};

use super::interval::{Interval, imprecise};
use super::number::Number::{self, Between, Exact};
use super::number::{MAX_BITS, bits, compare};
use super::refuse;
use crate::Result;

pub(super) fn raise(base: &Number, exponent: &Number) -> Result<Number> {
    if exponent.is(0) || base.is(1) {
        return Ok(Number::whole(1));
    }
    match (base.sign(), exponent.sign()) {
        (Some(Ordering::Greater), _) => raise_positive(base, exponent),
        (Some(Ordering::Less), _) => raise_negative(base, exponent),
        (Some(Ordering::Equal), Some(Ordering::Greater)) => Ok(Number::whole(0)),
        (Some(Ordering::Equal), Some(_)) => Number::whole(1).divide(base),
        (None, Some(Ordering::Greater)) if exponent.as_whole().is_some() => {
            let size = base.interval()?.abs().high.powf(exponent.interval()?.low);
            Interval::loosely_around(&[-size, size]).map(Between)
        }
        _ => imprecise(),
    }
}

fn raise_negative(base: &Number, exponent: &Number) -> Result<Number> {
    match exponent {
        // Odd roots of negative numbers are real.
        Exact(fraction) if fraction.denom().bit(0) => {
            let size = raise(&base.negate(), exponent)?;
            let is_odd = fraction.numer().bit(0);
            Ok(if is_odd { size.negate() } else { size })
        }
        _ => refuse(
            "An even root or an inexact power of a negative number is not a real number, \
             and complex numbers are not supported.",
        ),
    }
}

fn raise_positive(base: &Number, exponent: &Number) -> Result<Number> {
    if let (Exact(base), Exact(exponent)) = (base, exponent)
        && let Some(value) = raise_exactly(base, exponent)
    {
        return Number::bounded(value);
    }
    let bounds = match base.interval() {
        Ok(bounds) if bounds.low >= f64::MIN_POSITIVE && base.excess_over_one().is_none() => {
            bounds.corners(exponent.interval()?, f64::powf)
        }
        // A float cannot represent this base accurately, but it can represent its logarithm.
        _ => {
            let logarithm = ln(base)?.multiply(exponent)?.interval()?;
            logarithm.corners(logarithm, |end, _| end.exp())
        }
    };
    Ok(Between(
        Interval::loosely_around(&bounds)?.clamp(0.0, f64::MAX),
    ))
}

/// `None` when the result is irrational or far past the size limit.
fn raise_exactly(base: &BigRational, exponent: &BigRational) -> Option<BigRational> {
    let degree = exponent.denom().to_u32()?;
    let root = |part: &BigInt| {
        let root = part.nth_root(degree);
        (Pow::pow(&root, degree) == *part).then_some(root)
    };
    let root = BigRational::new_raw(root(base.numer())?, root(base.denom())?);
    let times = exponent.numer().to_i32()?;
    let least_bits = (bits(&root) - 1) * u64::from(times.unsigned_abs());
    (least_bits <= MAX_BITS).then(|| Pow::pow(root, times))
}

pub(super) fn ln(value: &Number) -> Result<Number> {
    match value.sign() {
        Some(Ordering::Greater) if value.is(1) => return Ok(Number::whole(0)),
        Some(Ordering::Greater) => {}
        Some(_) => return refuse("A logarithm needs a number above zero."),
        None => return imprecise(),
    }
    if let Exact(exact) = value
        && let doublings = exact.numer().bits() as i32 - exact.denom().bits() as i32
        && doublings.abs() > 1000
    {
        // Beyond the range of floats: ln(x) = ln(x / 2^k) + k ln(2).
        let scaled = exact / Pow::pow(BigRational::from(BigInt::from(2)), doublings);
        let ln_2 = Between(Interval::around(&[LN_2])?);
        return ln(&Exact(scaled))?.add(&ln_2.multiply(&Number::whole(doublings))?);
    }
    let bounds = match value.excess_over_one() {
        Some(excess) => excess.map(f64::ln_1p)?,
        None => value.interval()?.map(f64::ln)?,
    };
    bounds.map_or_else(imprecise, |bounds| Ok(Between(bounds)))
}

pub(super) fn log(value: &Number, base: &Number) -> Result<Number> {
    if base.is(1) {
        return refuse("A logarithm's base cannot be 1.");
    }
    let estimate = ln(value)?.divide(&ln(base)?)?;
    if let (Exact(value), Exact(base), Between(bounds)) = (value, base, &estimate) {
        // The estimate points at the simple fractions that are worth checking exactly.
        for denominator in 1..=12 {
            let numerator = (bounds.low * f64::from(denominator)).round();
            if !(bounds.low..=bounds.high).contains(&(numerator / f64::from(denominator))) {
                continue;
            }
            let guess = BigRational::new((numerator as i64).into(), denominator.into());
            if raise_exactly(base, &guess).is_some_and(|power| compare(&power, value).is_eq()) {
                return Ok(Exact(guess));
            }
            break;
        }
    }
    Ok(estimate)
}

pub(super) fn root(value: &Number, degree: &Number) -> Result<Number> {
    raise(value, &Number::whole(1).divide(degree)?)
}

/// The product of the `count` whole numbers that end at `top`, over `count!` if `unordered`.
pub(super) fn arrangements(top: &BigInt, count: &BigInt, unordered: bool) -> Result<Number> {
    if top.is_negative() || count.is_negative() {
        return refuse("Factorials, comb and perm need whole numbers from 0 up.");
    }
    if count > top {
        return Ok(Number::whole(0));
    }
    let rest = top - count;
    let count = if unordered { count.min(&rest) } else { count };
    let mut product = BigInt::one();
    // The product at least doubles with each step but the last, so the size limit ends the loop.
    for step in 0..count.to_u64().unwrap_or(u64::MAX) {
        product *= top - step;
        if unordered {
            product /= step + 1;
        }
        if product.bits() > MAX_BITS {
            return super::number::too_large();
        }
    }
    Ok(Number::whole(product))
}
