//! The server's own log: one line an event, on stderr.

mod line;
mod writer;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;

pub(crate) use self::writer::flush;
use crate::cli::{Failure, Result};
use crate::settings::LogFormat;

/// Starts logging what `RUST_LOG` chooses, or else everything from `level` up. A program that has
/// set a subscriber of its own keeps it.
pub(crate) fn start(format: LogFormat, level: LevelFilter) -> Result<()> {
    let chosen = match std::env::var("RUST_LOG") {
        Ok(filter) if !filter.is_empty() => (filter.parse::<Targets>())
            .map_err(|error| Failure::from(format!("RUST_LOG: {error}")))?,
        _ => Targets::new().with_default(level),
    };
    // Errors hold the references that callers are given, so naming one target must not hide them.
    let default = chosen.default_level().unwrap_or(LevelFilter::WARN);
    let quiet = [
        ("actix_server", default.min(LevelFilter::WARN)),
        // It logs each malformed request as an error, and anyone can send one.
        ("actix_http::h1::dispatcher", LevelFilter::OFF),
    ];
    let filter = Targets::new()
        .with_targets(quiet)
        .with_targets(chosen)
        .with_default(default);
    let subscriber = line::Lines { format, filter };
    if tracing::subscriber::set_global_default(subscriber).is_ok() {
        std::panic::set_hook(Box::new(log_panic));
    }
    Ok(())
}

/// A panic's message may hold a caller's text, so it is escaped like any other line.
fn log_panic(panic: &std::panic::PanicHookInfo<'_>) {
    let backtrace = std::backtrace::Backtrace::capture();
    let has_backtrace = backtrace.status() == std::backtrace::BacktraceStatus::Captured;
    tracing::error!(
        at = panic.location().map(tracing::field::display),
        backtrace = has_backtrace.then(|| tracing::field::display(backtrace)),
        "panic: {}",
        panic.payload_as_str().unwrap_or("no message")
    );
}
