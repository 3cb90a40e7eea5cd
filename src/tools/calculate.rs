#![cfg(feature = "toolbox")]

use toolrack::prelude::*;
use toolrack::toolbox::calculator::{self, Answer};

/// Evaluates an arithmetic expression, exactly wherever possible, and says whether the result is
/// exact. Use it instead of doing sums in your head.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {
    /// For example `(1.5e3 + 2^10) / sqrt(16)`. Operators: + - * / ^ (or **), % (remainder, not
    /// percent) and ! (factorial). Constants: pi, tau, e. Functions: abs sign floor ceil trunc
    /// round(x, decimals) min max sqrt cbrt root(x, n) pow hypot exp ln log (base 10, or
    /// log(x, base)) log2 log10 sin cos tan asin acos atan atan2 sinh cosh tanh radians degrees
    /// factorial comb perm gcd lcm. Angles are in radians. Write decimals with a point and no
    /// thousands separators. At most 25000 characters, 100 levels of brackets and 10000 digits.
    #[garde(length(chars, min = 1))]
    expression: String,
}

struct Calculate;
register!(Calculate);

impl Tool for Calculate {
    type Input = Input;
    type Output = Answer;

    const TITLE: Option<&str> = Some("Calculate");
    const ANNOTATIONS: Annotations = Annotations::READ_ONLY;

    async fn call(input: Input, ctx: &Context) -> Result<Answer> {
        ctx.compute(move |stop| calculator::evaluate_until(&input.expression, stop))
            .await
    }
}
