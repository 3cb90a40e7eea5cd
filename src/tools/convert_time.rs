#![cfg(feature = "toolbox")]

use toolrack::prelude::*;
use toolrack::toolbox::clock::{self, Conversion};

/// Converts a time from one time zone to another. A time that a daylight saving change skips or
/// repeats is reported, never guessed.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {
    /// The time on the clocks of `from`: `2027-03-14 15:30`, or `15:30` or `3:30pm` for today
    /// there. To pick one of a time that happens twice, add its offset: `2027-11-07 01:30-04:00`.
    #[garde(length(chars, min = 1))]
    time: String,
    /// The zone that `time` is in: an IANA name such as `America/New_York`, an offset such as
    /// `+05:30`, or `local` for the server's machine.
    #[garde(length(chars, min = 1))]
    from: String,
    /// The zone to convert to, written like `from`.
    #[garde(length(chars, min = 1))]
    to: String,
}

struct ConvertTime;
register!(ConvertTime);

impl Tool for ConvertTime {
    type Input = Input;
    type Output = Conversion;

    const TITLE: Option<&str> = Some("Convert a time");
    const ANNOTATIONS: Annotations = Annotations::READ_ONLY;

    async fn call(input: Input, _: &Context) -> Result<Conversion> {
        clock::convert(&input.time, &input.from, &input.to)
    }
}
