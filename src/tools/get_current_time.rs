#![cfg(feature = "toolbox")]

use toolrack::prelude::*;
use toolrack::toolbox::clock::{self, LocalTime};

/// Gives the current date and time in a time zone, with its UTC offset, the weekday and whether
/// daylight saving time is in force.
#[derive(Deserialize, JsonSchema, Validate)]
struct Input {
    /// An IANA name such as `Europe/Paris`, or an offset such as `+05:30`. Default: the zone of the
    /// server's machine.
    #[garde(skip)]
    timezone: Option<String>,
}

struct GetCurrentTime;
register!(GetCurrentTime);

impl Tool for GetCurrentTime {
    type Input = Input;
    type Output = LocalTime;

    const TITLE: Option<&str> = Some("Get the current time");
    const ANNOTATIONS: Annotations = Annotations::READ_ONLY;

    async fn call(input: Input, _: &Context) -> Result<LocalTime> {
        clock::now(input.timezone.as_deref())
    }
}
