//! The time in any zone, from a zone database built into the binary.

mod zones;

use jiff::civil::{Date, DateTime};
use jiff::fmt::temporal::Pieces;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use jiff::{Timestamp, ZonedDateTime};
use schemars::JsonSchema;
use serde::Serialize;

use crate::page::excerpt;
use crate::{Error, Result};
use zones::format_offset;

/// A moment as the clocks of one zone show it.
#[derive(Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct LocalTime {
    /// ISO 8601, with the offset.
    pub time: String,
    /// The zone's IANA name, or its offset if it has no name.
    #[schemars(description = "")]
    pub timezone: String,
    /// The offset from UTC, such as `+05:30`.
    #[schemars(description = "")]
    pub utc_offset: String,
    /// The day of the week, in English.
    #[schemars(description = "")]
    pub weekday: String,
    /// Whether daylight saving time is in force.
    pub is_dst: bool,
}

/// One moment in two zones.
#[derive(Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Conversion {
    /// The time that was given.
    pub from: LocalTime,
    /// The same moment in the other zone.
    pub to: LocalTime,
    /// How far the clocks of `to` are ahead of those of `from`.
    pub difference_hours: f64,
}

/// The time now in `timezone`: an IANA name in any letter case, an offset, or by default the
/// machine's zone.
///
/// # Errors
/// The zone is unknown or ambiguous; the message lists candidates.
pub fn now(timezone: Option<&str>) -> Result<LocalTime> {
    let zone = match timezone.filter(|name| !name.trim().is_empty()) {
        Some(name) => zones::find("timezone", name)?,
        None => zones::local(),
    };
    let now = Timestamp::from_second(Timestamp::now().as_second())?;
    Ok(describe(&now.to_zoned_datetime(zone)))
}

/// Converts a clock reading in the zone `from` to the zone `to`.
///
/// # Errors
/// A zone is unknown, or `time` is malformed, skipped or repeated in `from`.
pub fn convert(time: &str, from: &str, to: &str) -> Result<Conversion> {
    let (from, to) = (zones::find("from", from)?, zones::find("to", to)?);
    let today = from.to_datetime(Timestamp::now()).date();
    let (reading, offset) = parse(time.trim(), today).ok_or_else(|| {
        bad_time(format!(
            "{} is not a valid time. Write 2027-03-14 15:30, or 15:30 for today.",
            excerpt(time)
        ))
    })?;
    let moment = choose_offset(reading, offset, &from, &to)?.to_timestamp(reading);
    let moment = moment.map_err(|_| bad_time("is too far from the present".into()))?;
    let (from, to) = (moment.to_zoned_datetime(from), moment.to_zoned_datetime(to));
    Ok(Conversion {
        difference_hours: f64::from(to.offset().seconds() - from.offset().seconds()) / 3600.0,
        from: describe(&from),
        to: describe(&to),
    })
}

/// The one offset that `reading` can have in `from`.
fn choose_offset(
    reading: DateTime,
    given: Option<Offset>,
    from: &TimeZone,
    to: &TimeZone,
) -> Result<Offset> {
    let zone = from.iana_name().unwrap_or("that zone");
    match (from.to_ambiguous_timestamp(reading).offset(), given) {
        (AmbiguousOffset::Unambiguous { offset }, None) => Ok(offset),
        (AmbiguousOffset::Unambiguous { offset }, Some(given)) if given == offset => Ok(offset),
        (AmbiguousOffset::Unambiguous { offset }, Some(given)) => Err(bad_time(format!(
            "has the offset {}, but {zone} is at {} then. Drop the offset, or give it as `from`.",
            format_offset(given),
            format_offset(offset)
        ))),
        (AmbiguousOffset::Gap { before, after }, _) => Err(bad_time(format!(
            "{reading} does not exist in {zone}: the clocks skip it as they go forward from {} to {}. \
             Choose a time before or after the change.",
            format_offset(before),
            format_offset(after)
        ))),
        (AmbiguousOffset::Fold { before, after }, Some(given))
            if [before, after].contains(&given) =>
        {
            Ok(given)
        }
        (AmbiguousOffset::Fold { before, after }, _) => {
            let choice = |offset: Offset| -> Result<String> {
                let converted =
                    describe(&offset.to_timestamp(reading)?.to_zoned_datetime(to.clone()));
                Ok(format!(
                    "{reading}{} (which converts to {})",
                    format_offset(offset),
                    converted.time
                ))
            };
            Err(bad_time(format!(
                "{reading} happens twice in {zone}, as the clocks go back. \
                 Give the first as {}, or the second as {}.",
                choice(before)?,
                choice(after)?
            )))
        }
    }
}

/// ISO 8601, and also with no date, a one-digit hour or am/pm.
fn parse(text: &str, today: Date) -> Option<(DateTime, Option<Offset>)> {
    let text = text.to_ascii_uppercase();
    let dated = text.split_at_checked(10).and_then(|(date, clock)| {
        Some((date.parse::<Date>().ok()?, clock.strip_prefix(['T', ' '])?))
    });
    let (date, clock) = dated.unwrap_or((today, &text));
    let (clock, noon) = match (clock.strip_suffix("AM"), clock.strip_suffix("PM")) {
        (Some(clock), _) => (clock, Some(0)),
        (_, Some(clock)) => (clock, Some(12)),
        _ => (clock, None),
    };
    let clock = clock.trim();
    let (hour, rest) = clock.split_once(':').or(noon.map(|_| (clock, "00")))?;
    let hour = match (hour.parse::<u8>().ok()?, noon) {
        (hour, None) => hour,
        (hour @ 1..=12, Some(noon)) => hour % 12 + noon,
        _ => return None,
    };
    let iso = format!("{date}T{hour:02}:{rest}")
        .replace(" +", "+")
        .replace(" -", "-");
    let pieces = Pieces::parse(&iso).ok()?;
    let time = pieces
        .time()
        .filter(|_| pieces.time_zone_annotation().is_none())?;
    Some((date.to_datetime(time), pieces.to_numeric_offset()))
}

fn describe(moment: &ZonedDateTime) -> LocalTime {
    let zone = moment.time_zone();
    let utc_offset = moment.strftime("%:z").to_string();
    LocalTime {
        time: moment.strftime("%Y-%m-%dT%H:%M:%S%.f%:z").to_string(),
        timezone: zone.iana_name().unwrap_or(&utc_offset).to_owned(),
        utc_offset,
        weekday: moment.strftime("%A").to_string(),
        is_dst: zone.to_offset_info(moment.timestamp()).dst().is_dst(),
    }
}

fn bad_time(message: String) -> Error {
    Error::invalid("time", message)
}
