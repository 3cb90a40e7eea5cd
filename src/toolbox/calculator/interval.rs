//! Bounds on a value that is not known exactly.

use std::f64::consts::PI;

use super::refuse;
use crate::Result;

/// Two finite floats with the true value between them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Interval {
    pub(super) low: f64,
    pub(super) high: f64,
}

pub(super) fn imprecise<T>() -> Result<T> {
    refuse(
        "The result cannot be trusted: irrational steps carry about 15 digits, and this expression \
         needs more. Simplify it by hand, or round the inexact part first.",
    )
}

impl Interval {
    /// An interval around the results of correctly rounded operations.
    pub(super) fn around(values: &[f64]) -> Result<Self> {
        let mut bounds = Self {
            low: f64::INFINITY,
            high: f64::NEG_INFINITY,
        };
        for value in values {
            if !value.abs().next_up().is_finite() {
                return refuse(
                    "A number is too large: exact ones may have 10000 digits, \
                     and inexact ones must stay below 1e308.",
                );
            }
            bounds.low = bounds.low.min(value.next_down());
            bounds.high = bounds.high.max(value.next_up());
        }
        Ok(bounds)
    }

    /// An interval around the results of library functions, which may be off by two ULPs.
    pub(super) fn loosely_around(values: &[f64]) -> Result<Self> {
        let bounds = Self::around(values)?;
        Self::around(&[bounds.low, bounds.high])
    }

    pub(super) fn holds_zero(self) -> bool {
        self.low <= 0.0 && self.high >= 0.0
    }

    /// `operation` at each pair of ends, where the extremes of a monotonic operation lie.
    pub(super) fn corners(self, other: Self, operation: fn(f64, f64) -> f64) -> [f64; 4] {
        [
            operation(self.low, other.low),
            operation(self.low, other.high),
            operation(self.high, other.low),
            operation(self.high, other.high),
        ]
    }

    /// The image under a monotonic function; `None` when the value is outside its domain.
    pub(super) fn map(self, function: fn(f64) -> f64) -> Result<Option<Self>> {
        let ends = [function(self.low), function(self.high)];
        match ends.map(f64::is_nan) {
            [true, true] if !self.holds_zero() => Ok(None),
            [false, false] => Self::loosely_around(&ends).map(Some),
            _ => imprecise(),
        }
    }

    /// The image under sine or cosine.
    pub(super) fn wave(self, function: fn(f64) -> f64) -> Result<Self> {
        let width = self.high - self.low;
        if width > PI {
            return imprecise();
        }
        let ends = [function(self.low), function(self.high)];
        // Between two points, a sine or cosine differs from its chord by at most width² / 8.
        let bulge = width * width / 8.0;
        let (low, high) = (ends[0].min(ends[1]) - bulge, ends[0].max(ends[1]) + bulge);
        Ok(Self::loosely_around(&[low, high])?.clamp(-1.0, 1.0))
    }

    pub(super) fn abs(self) -> Self {
        Self {
            low: self.low.max(-self.high).max(0.0),
            high: self.high.max(-self.low),
        }
    }

    /// Narrows the bounds to a range that the value is known to lie in.
    pub(super) fn clamp(self, min: f64, max: f64) -> Self {
        Self {
            low: self.low.clamp(min, max),
            high: self.high.clamp(min, max),
        }
    }
}
