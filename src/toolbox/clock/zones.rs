//! From a name to a time zone, or to the names that may have been meant.

use std::collections::BTreeMap;

use jiff::tz::{Offset, TimeZone, TimeZoneDatabase};
use jiff::{SignedDuration, Timestamp};

use crate::page::excerpt;
use crate::{Error, Result};

/// In the database these never change to summer time, but people say them all year.
const MISLEADING: [&str; 2] = ["EST", "MST"];

/// Named first among the dozens of zones that share an abbreviation.
const POPULOUS: [&str; 10] = [
    "America/New_York",
    "America/Chicago",
    "America/Denver",
    "America/Los_Angeles",
    "America/Halifax",
    "Asia/Shanghai",
    "Australia/Sydney",
    "Europe/Berlin",
    "Europe/London",
    "Europe/Athens",
];

/// The machine's zone, or UTC where it has none.
pub(super) fn local() -> TimeZone {
    let zone = TimeZone::try_system().unwrap_or(TimeZone::UTC);
    // The default zone must match the same zone given by name, so use our database even if the
    // machine's is older.
    zone.iana_name().and_then(named).unwrap_or(zone)
}

/// The zone that the input field `field` names.
pub(super) fn find(field: &str, name: &str) -> Result<TimeZone> {
    let name = name.trim();
    let upper = name.to_ascii_uppercase();
    let found = match upper.as_str() {
        "LOCAL" => Some(local()),
        "Z" => Some(TimeZone::UTC),
        upper if MISLEADING.contains(&upper) => None,
        upper => named(name).or_else(|| parse_offset(upper).map(TimeZone::fixed)),
    };
    found.ok_or_else(|| {
        let name = excerpt(name);
        let advice = "Use an IANA name such as Europe/Paris, or an offset such as +05:30.";
        let message = match (using_abbreviation(&upper), spelt_like(&upper)) {
            (zones, _) if !zones.is_empty() => format!(
                "{name} is an abbreviation, which does not identify a zone. Candidates: {}.",
                zones.join(", ")
            ),
            (_, zones) if !zones.is_empty() => format!(
                "{name} is not a time zone. Candidates: {}. {advice}",
                zones.join(", ")
            ),
            _ => format!("{name} is not a time zone. {advice}"),
        };
        Error::invalid(field, message)
    })
}

fn named(name: &str) -> Option<TimeZone> {
    let zone = TimeZoneDatabase::bundled().get(name).ok();
    zone.filter(|zone| !zone.is_unknown())
}

/// `+05:30`, `-0800`, `+2` or `UTC+2`.
fn parse_offset(text: &str) -> Option<Offset> {
    let signed = text.strip_prefix("UTC").or(text.strip_prefix("GMT"));
    let signed = signed.unwrap_or(text).trim_start();
    let size = signed.strip_prefix(['+', '-', '−'])?;
    let (hours, minutes) = match size.split_once(':') {
        Some(parts) => parts,
        None if size.len() > 2 => size.split_at_checked(size.len() - 2)?,
        None => (size, "00"),
    };
    if minutes.len() != 2 || !size.bytes().all(|b| b.is_ascii_digit() || b == b':') {
        return None;
    }
    let hours = hours.parse::<i32>().ok().filter(|&hours| hours < 24)?;
    let minutes = minutes
        .parse::<i32>()
        .ok()
        .filter(|&minutes| minutes < 60)?;
    let sign = if signed.starts_with('+') { 1 } else { -1 };
    Offset::from_seconds(sign * (hours * 3600 + minutes * 60)).ok()
}

/// Formats as `+05:30`, with seconds only for the historical offsets that have them.
pub(super) fn format_offset(offset: Offset) -> String {
    let sample = Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::fixed(offset));
    sample.strftime("%:z").to_string()
}

fn all_names() -> Vec<String> {
    let database = TimeZoneDatabase::bundled();
    let names = database.available().map(|name| name.as_str().to_owned());
    names.filter(|name| name.contains('/')).collect()
}

/// A few zones for each offset that `abbreviation` stands for this year.
fn using_abbreviation(abbreviation: &str) -> Vec<String> {
    if abbreviation.len() > 5 || !abbreviation.bytes().all(|b| b.is_ascii_alphabetic()) {
        return Vec::new();
    }
    // ET and PT are short for EST and PST.
    let standard = abbreviation
        .strip_suffix('T')
        .map(|start| format!("{start}ST"));
    let wanted = standard.filter(|_| abbreviation.len() == 2);
    let wanted = wanted.as_deref().unwrap_or(abbreviation);
    let now = Timestamp::now();
    let seasons = [0, 1, 2, 3].map(|quarter| now + SignedDuration::from_hours(quarter * 91 * 24));
    let mut names = all_names();
    names.sort_by_key(|name| !POPULOUS.contains(&name.as_str()));
    let mut by_offset = BTreeMap::<Offset, Vec<String>>::new();
    for name in names {
        let Some(zone) = named(&name).filter(TimeZone::is_primary) else {
            continue;
        };
        let mut states = seasons.iter().map(|&moment| zone.to_offset_info(moment));
        if let Some(state) = states.find(|state| state.abbreviation().eq_ignore_ascii_case(wanted))
        {
            let label = format!("{name} ({})", format_offset(state.offset()));
            by_offset.entry(state.offset()).or_default().push(label);
        }
    }
    let few = by_offset
        .into_values()
        .map(|zones| zones.into_iter().take(3));
    few.flatten().collect()
}

/// The zones whose name or city is closest to `name`.
fn spelt_like(name: &str) -> Vec<String> {
    let city = |name: &str| name.rsplit('/').next().unwrap_or(name).replace(' ', "_");
    let wanted = city(crate::page::split_chars(name, 64).0);
    let mut scored: Vec<_> = all_names()
        .into_iter()
        .map(|name| {
            (
                strsim::jaro_winkler(&wanted, &city(&name).to_ascii_uppercase()),
                name,
            )
        })
        .filter(|(likeness, _)| *likeness > 0.9)
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(5).map(|(_, name)| name).collect()
}
