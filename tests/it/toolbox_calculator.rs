//! The calculator, through its library function.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Signed, Zero};
use toolrack::toolbox::calculator::evaluate;

fn result(expression: &str) -> (String, bool) {
    let answer = evaluate(expression).unwrap_or_else(|error| panic!("{expression}: {error}"));
    (answer.result, answer.exact)
}

/// Each line of `table` is `expression => expected`.
fn cases(table: &str) -> impl Iterator<Item = (&str, &str)> {
    table
        .lines()
        .map(|line| line.trim().split_once(" => ").unwrap())
}

fn assert_refused(expression: &str, expected: &str) {
    let error = evaluate(expression).unwrap_err().to_string();
    assert!(error.contains(expected), "{expression:.40}: {error}");
}

#[test]
fn results_are_exact_wherever_they_can_be() {
    let table = "1/2 => 0.5
        2**-2 => 0.25
        6 × 7 ÷ 4 − 1 => 9.5
        1 - 2 - 3 => -4
        1/3*3 => 1
        1.5e3 + 25E-2 + .5 => 1500.75
        1e-30 => 0.000000000000000000000000000001
        -3! => -6
        25! => 15511210043330985984000000
        0! + 0^0 => 2
        7 % -3 => -2
        5.5 mod 2 => 1.5
        9007199254740993 + 0 => 9007199254740993
        √2.25 + SQRT(1e40) => 100000000000000000001.5
        (-8)^(1/3) => -2
        (-1)^(10^50 + 1) => -1
        log(8, 4) + log2(1/1024) + log10(1e400) => 391.5
        round(-2.5) + round(1250, -2) => 1297
        round(pi, 4) => 3.1416
        floor(-e) + ceil(0.1) + trunc(-1.9) => -3
        min(3, pi, 7) + max(1,5) + abs(-2) + sign(-pi) => 9
        comb(52, 5) + perm(5, 2) + comb(2, 3) => 2598980
        gcd(12, -18, 27) + lcm(4, 6) + hypot(3, 4) => 20
        sin(0) + cos(0) + exp(0) + ln(1) + acos(1) + 0*pi => 2";
    for (expression, expected) in cases(table) {
        assert_eq!(result(expression), (expected.into(), true), "{expression}");
    }
    assert_eq!(result("10^9999").0.len(), 10_000);
}

#[test]
fn the_manuals_examples_hold() {
    let rows = include_str!("../../docs/built-in-tools.md").lines();
    let rows = rows.filter(|row| row.ends_with("| true |") || row.ends_with("| false |"));
    let rows: Vec<Vec<_>> = rows.map(|row| row.split('`').collect()).collect();
    assert!(!rows.is_empty());
    for row in rows {
        assert_eq!(result(row[1]), (row[3].into(), row[4].contains("true")));
    }
}

#[test]
fn inexact_results_show_only_true_digits() {
    // Each true value, to more digits than can be shown.
    let table = "pi => 3.14159265358979323846
        exp(1) => 2.71828182845904523536
        2^0.5 * 1e100 => 1.41421356237309504880e100
        atan2(-1, -1) => -2.35619449019234492885
        atan2(0, -1) => 3.14159265358979323846
        degrees(asin(0.5)) => 30
        tan(radians(45)) => 1
        cosh(-1) => 1.54308063481524377848
        ln(1000!) => 5912.12817848816334887813
        ln(1 + 1e-20) => 1e-20
        (1 + 1e-20)^1e20 => 2.71828182845904523536
        1.0001^100000 => 22015.45604855219864570146
        10 % pi => 0.57522203923062028461
        (1e9 + pi) - 1e9 => 3.14159265358979323846";
    for (expression, truth) in cases(table) {
        let (shown, exact) = result(expression);
        let (mantissa, exponent) = shown.split_once('e').unwrap_or((&shown, "0"));
        let (whole, decimals) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let last_place = 10f64.powi(exponent.parse::<i32>().unwrap() - decimals.len() as i32);
        let error = (shown.parse::<f64>().unwrap() - truth.parse::<f64>().unwrap()).abs();
        assert!(!exact && error <= last_place * 0.6, "{expression}: {shown}");
        assert!(
            whole.len() + decimals.len() > 5 || shown == truth,
            "{expression}: {shown}"
        );
    }
}

#[test]
fn lost_precision_is_told() {
    let note = |expression| evaluate(expression).unwrap().note.unwrap_or_default();
    assert!(note("(1e12 + pi) - 1e12").contains("digits are certain"));
    assert!(note("exp(-1000)").starts_with("Zero, or within"));
    assert_eq!(note("pi"), "");
}

#[test]
fn what_has_no_trustworthy_value_is_refused_with_its_cause() {
    let table = "1/0 => Division by zero
        5 % 0 => Division by zero
        0^-1 => Division by zero
        tan(pi/2) => too close to zero
        sqrt(-1) => not a real number
        ln(0) => above zero
        log(5, 1) => base cannot be 1
        asin(2) => from -1 to 1
        9^9^9 => too large
        1e99999999999999999999 => too large
        exp(1000) => too large
        100000000000! => too large
        comb(1e30, 1e29) => too large
        2.5! => whole numbers
        round(1, 9999) => at most 500
        (-1)! => from 0 up
        (1e20 + pi) - 1e20 => cannot be trusted
        sin(1e30) => cannot be trusted
        floor(sqrt(2)^2) => cannot be trusted
        1,5+1 => decimals with a point
        max(1,000, 2) => thousands
        sqrt(2,25) => one argument
        200 + 10% - 5 => remainder
        15% * 80 => remainder
        5!! => ambiguous
        2pi => multiplication with *
        1 000 => Expected an operator at character 3
        1.2.3 => not a number
        (1 + 2 => closing bracket at the end
        × 2 => Expected a number at character 1
        $5 => Unexpected '$'
        sine(1) => sin, cos
        sqrt 4 => with brackets";
    for (expression, expected) in cases(table) {
        assert_refused(expression, expected);
    }
}

#[test]
fn huge_expressions_end_in_an_error_not_a_crash() {
    assert_refused(
        &format!("{}1{}", "(".repeat(10_000), ")".repeat(10_000)),
        "levels deep",
    );
    for repeated in ["-", "2^", "abs(", "√"] {
        assert_refused(&(repeated.repeat(5_000) + "1"), "levels deep");
    }
    assert_refused(&"1+".repeat(20_000), "25000 characters");
    assert_refused(&("0*9e9999+".repeat(2_000) + "1"), "too many huge numbers");
    assert_refused(
        &format!("lcm(1e9999{})", ",7".repeat(9_000)),
        "too many huge numbers",
    );
    assert_eq!(result(&("1+".repeat(12_000) + "1")).0, "12001");
    assert_eq!(
        result(&format!("{}1{}", "(".repeat(100), ")".repeat(100))).0,
        "1"
    );
}

/// Text with only the brackets that precedence needs, how tightly it binds, and its value, which
/// is `None` after a division by zero.
fn random_expression(rng: &mut fastrand::Rng, depth: u32) -> (String, u8, Option<BigRational>) {
    if depth == 0 {
        let (whole, cents) = (rng.i64(0..50), rng.i64(0..4) * rng.i64(0..34));
        let value = BigRational::new((whole * 100 + cents).into(), 100.into());
        return (format!("{whole}.{cents:02}"), 4, Some(value));
    }
    let operand = |rng: &mut fastrand::Rng, needs: u8| {
        let depth = rng.u32(0..depth);
        let (text, binds, value) = random_expression(rng, depth);
        (
            if binds < needs {
                format!("({text})")
            } else {
                text
            },
            value,
        )
    };
    let (symbol, binds) = [
        ("+", 0),
        ("-", 0),
        ("*", 1),
        ("/", 1),
        ("%", 1),
        ("neg", 2),
        ("^", 3),
    ][rng.usize(0..7)];
    let (left, a) = operand(rng, binds + u8::from(symbol == "^"));
    if symbol == "neg" {
        return (format!("-{left}"), binds, a.map(|a| -a));
    }
    if symbol == "^" {
        let power = rng.i32(-2..4);
        let value = a
            .filter(|a| power >= 0 || !a.is_zero())
            .map(|a| a.pow(power));
        return (format!("{left}^{power}"), binds, value);
    }
    let (right, b) = operand(rng, binds + 1);
    let value = a.zip(b).and_then(|(a, b)| match symbol {
        "+" => Some(a + b),
        "-" => Some(a - b),
        "*" => Some(a * b),
        _ if b.is_zero() => None,
        "/" => Some(a / b),
        _ => Some((a % &b + &b) % b),
    });
    (format!("{left} {symbol} {right}"), binds, value)
}

#[test]
fn random_arithmetic_agrees_with_exact_fractions() {
    let mut rng = fastrand::Rng::with_seed(4);
    for _ in 0..2_000 {
        let (text, _, expected) = random_expression(&mut rng, 5);
        let Some(expected) = expected else {
            assert_refused(&text, "Division by zero");
            continue;
        };
        let answer = evaluate(&text).unwrap_or_else(|error| panic!("{text}: {error}"));
        let decimals = answer
            .result
            .split_once('.')
            .map_or(0, |(_, decimals)| decimals.len());
        let digits = answer.result.replace('.', "").parse().unwrap();
        let shown = BigRational::new(digits, BigInt::from(10).pow(decimals as u32));
        assert_eq!(answer.exact, shown == expected, "{text}");
        if !answer.exact {
            assert_eq!(answer.fraction, Some(expected.to_string()), "{text}");
            assert!(
                (shown - &expected).abs() * BigInt::from(10).pow(19) < expected.abs(),
                "{text}"
            );
        }
    }
}

#[test]
fn random_token_soup_never_panics_or_shows_a_non_number() {
    let pieces: Vec<_> =
        "0 1 2 .5 9 1e308 1e-320 pi e + - * / % ^ ! ( ) ) , √ é sin( tan( ln( log( \
        asin( exp( round( root( atan2( cosh( max( comb( lcm("
            .split(' ')
            .collect();
    let mut rng = fastrand::Rng::with_seed(4);
    let mut answered = 0;
    for _ in 0..30_000 {
        let length = rng.usize(1..9);
        let text: String = (0..length)
            .map(|_| pieces[rng.usize(..pieces.len())])
            .collect();
        if let Ok(answer) = evaluate(&text) {
            answered += 1;
            let numeric = |c: char| c.is_ascii_digit() || "-.e".contains(c);
            assert!(
                answer.result.chars().all(numeric),
                "{text}: {}",
                answer.result
            );
        }
    }
    assert!(answered > 1_000, "only {answered} were well formed");
}
