//! Named constants and functions.

use std::cmp::Ordering;
use std::f64::consts::{E, PI, TAU};

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Signed, Zero};

use super::interval::{Interval, imprecise};
use super::number::Budget;
use super::number::Number::{self, Between};
use super::power::{arrangements, ln, log, raise, root};
use super::refuse;
use crate::Result;
use crate::page::excerpt;

const MAX_DECIMALS: u32 = 500;

enum Function {
    One(fn(&Number) -> Result<Number>),
    Two(fn(&Number, &Number) -> Result<Number>),
    /// The second argument has this default.
    OneOrTwo(fn(&Number, &Number) -> Result<Number>, i32),
    /// Folded over any number of arguments.
    Many(fn(&Number, &Number) -> Result<Number>),
    /// A monotonic function, and the one whole argument at which it has a whole value.
    Monotonic(fn(f64) -> f64, (i32, i32)),
}

use Function::{Many, Monotonic, One, OneOrTwo, Two};

const FUNCTIONS: &[(&str, Function)] = &[
    ("abs", One(|x| Ok(x.abs()))),
    ("sign", One(sign)),
    ("floor", One(|x| x.step(BigRational::floor))),
    ("ceil", One(|x| x.step(BigRational::ceil))),
    ("trunc", One(|x| x.step(BigRational::trunc))),
    ("round", OneOrTwo(round, 0)),
    (
        "min",
        Many(|a, b| Ok(a.negate().max(&b.negate())?.negate())),
    ),
    ("max", Many(Number::max)),
    ("sqrt", One(|x| root(x, &Number::whole(2)))),
    ("cbrt", One(|x| root(x, &Number::whole(3)))),
    ("root", Two(root)),
    ("pow", Two(raise)),
    ("hypot", Two(hypot)),
    ("exp", Monotonic(f64::exp, (0, 1))),
    ("ln", One(ln)),
    ("log", OneOrTwo(log, 10)),
    ("log2", One(|x| log(x, &Number::whole(2)))),
    ("log10", One(|x| log(x, &Number::whole(10)))),
    ("sin", One(sin)),
    ("cos", One(cos)),
    ("tan", One(|x| sin(x)?.divide(&cos(x)?))),
    ("asin", Monotonic(f64::asin, (0, 0))),
    ("acos", Monotonic(f64::acos, (1, 0))),
    ("atan", Monotonic(f64::atan, (0, 0))),
    ("atan2", Two(atan2)),
    ("sinh", Monotonic(f64::sinh, (0, 0))),
    (
        "cosh",
        One(|x| monotonic("cosh", f64::cosh, (0, 1), &x.abs())),
    ),
    ("tanh", Monotonic(f64::tanh, (0, 0))),
    ("radians", One(|x| x.multiply(&degree()?))),
    ("degrees", One(|x| x.divide(&degree()?))),
    ("factorial", One(factorial)),
    ("comb", Two(|n, k| arrangements(whole(n)?, whole(k)?, true))),
    (
        "perm",
        Two(|n, k| arrangements(whole(n)?, whole(k)?, false)),
    ),
    ("gcd", Many(gcd)),
    ("lcm", Many(lcm)),
];

pub(super) fn constant(name: &str) -> Result<Number> {
    let value = match name {
        "pi" => PI,
        "tau" => TAU,
        "e" => E,
        _ if find(name).is_some() => return refuse(format!("Write {name}(x), with brackets.")),
        _ => return unknown(name),
    };
    Interval::around(&[value]).map(Between)
}

pub(super) fn call(name: &str, arguments: &[Number], budget: &mut Budget) -> Result<Number> {
    let Some(function) = find(name) else {
        return unknown(name);
    };
    match (function, arguments) {
        (One(function), [x]) => function(x),
        (Monotonic(function, exact), [x]) => monotonic(name, *function, *exact, x),
        (Two(function) | OneOrTwo(function, _), [a, b]) => function(a, b),
        (OneOrTwo(function, default), [x]) => function(x, &Number::whole(*default)),
        (Many(function), [first, rest @ ..]) => rest
            .iter()
            .try_fold(first.clone(), |a, b| budget.admit(function(&a, b)?)),
        (Two(_), _) => refuse(format!("{name} takes two arguments.")),
        (OneOrTwo(..), _) => refuse(format!("{name} takes one or two arguments.")),
        _ => refuse(format!(
            "{name} takes one argument. Write decimals with a point, as in 1.5."
        )),
    }
}

fn find(name: &str) -> Option<&'static Function> {
    let found = FUNCTIONS.iter().find(|(known, _)| *known == name);
    found.map(|(_, function)| function)
}

fn unknown<T>(name: &str) -> Result<T> {
    let names: Vec<_> = FUNCTIONS.iter().map(|(name, _)| *name).collect();
    refuse(format!(
        "{} is not known here. The constants are pi, tau and e; the functions are {}.",
        excerpt(name),
        names.join(", ")
    ))
}

fn monotonic(
    name: &str,
    function: fn(f64) -> f64,
    exact: (i32, i32),
    x: &Number,
) -> Result<Number> {
    if x.is(exact.0) {
        return Ok(Number::whole(exact.1));
    }
    match x.interval()?.map(function)? {
        Some(bounds) => Ok(Between(bounds)),
        None => refuse(format!("{name} needs a number from -1 to 1.")),
    }
}

fn sin(x: &Number) -> Result<Number> {
    if x.is(0) {
        return Ok(Number::whole(0));
    }
    x.interval()?.wave(f64::sin).map(Between)
}

fn cos(x: &Number) -> Result<Number> {
    if x.is(0) {
        return Ok(Number::whole(1));
    }
    x.interval()?.wave(f64::cos).map(Between)
}

fn atan2(y: &Number, x: &Number) -> Result<Number> {
    match (y.sign(), x.sign()) {
        (Some(Ordering::Equal), Some(Ordering::Equal)) => refuse("atan2(0, 0) has no value."),
        (Some(Ordering::Equal), Some(Ordering::Greater)) => Ok(Number::whole(0)),
        // The angle jumps from pi to -pi across the negative x axis.
        (None, None | Some(Ordering::Less | Ordering::Equal)) | (Some(Ordering::Equal), None) => {
            imprecise()
        }
        _ => {
            Interval::loosely_around(&y.interval()?.corners(x.interval()?, f64::atan2)).map(Between)
        }
    }
}

pub(super) fn factorial(n: &Number) -> Result<Number> {
    arrangements(whole(n)?, whole(n)?, false)
}

fn degree() -> Result<Number> {
    constant("pi")?.divide(&Number::whole(180))
}

fn hypot(a: &Number, b: &Number) -> Result<Number> {
    root(&a.multiply(a)?.add(&b.multiply(b)?)?, &Number::whole(2))
}

fn sign(x: &Number) -> Result<Number> {
    x.sign()
        .map_or_else(imprecise, |sign| Ok(Number::whole(sign as i8)))
}

/// Halves go away from zero.
fn round(x: &Number, decimals: &Number) -> Result<Number> {
    if whole(decimals)?.abs() > MAX_DECIMALS.into() {
        return refuse(format!("round takes at most {MAX_DECIMALS} decimals."));
    }
    let scale = raise(&Number::whole(10), decimals)?;
    x.multiply(&scale)?.step(BigRational::round)?.divide(&scale)
}

fn gcd(a: &Number, b: &Number) -> Result<Number> {
    let (mut a, mut b) = (whole(a)?.abs(), whole(b)?.abs());
    while !b.is_zero() {
        (b, a) = (a % &b, b);
    }
    Ok(Number::whole(a))
}

fn lcm(a: &Number, b: &Number) -> Result<Number> {
    match gcd(a, b)? {
        common if common.is(0) => Ok(common),
        common => Ok(b.divide(&common)?.multiply(a)?.abs()),
    }
}

fn whole(value: &Number) -> Result<&BigInt> {
    value.as_whole().map_or_else(
        || refuse("Factorials, comb, perm, gcd, lcm and round's decimals need whole numbers."),
        Ok,
    )
}
