//! Writes an event as one line, whatever its fields hold.

use std::cell::Cell;
use std::fmt::Debug;
use std::io::Write;

use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;

use super::writer;
use crate::protocol::{Timestamp, push_json_string};
use crate::settings::LogFormat;

/// Writes the events that `filter` chooses. Spans are not shown.
pub(super) struct Lines {
    pub format: LogFormat,
    pub filter: Targets,
}

thread_local! {
    static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

impl Subscriber for Lines {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        !metadata.is_span()
            && self
                .filter
                .would_enable(metadata.target(), metadata.level())
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Layer::<Self>::max_level_hint(&self.filter)
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}

    fn event(&self, event: &Event<'_>) {
        let mut line = Line {
            format: self.format,
            text: BUFFER.try_with(Cell::take).unwrap_or_default(),
        };
        let level = event.metadata().level().as_str();
        let (before_time, before_level, after_level, end) = match self.format {
            LogFormat::Text => ("", " ", "", "\n"),
            LogFormat::Json => (r#"{"time":""#, r#"","level":""#, "\"", "}\n"),
        };
        line.push(before_time);
        let _ = write!(line.text, "{}", Timestamp(std::time::SystemTime::now()));
        [before_level, level, after_level]
            .into_iter()
            .for_each(|part| line.push(part));
        event.record(&mut line);
        line.push(end);
        writer::write(&line.text);
        line.text.clear();
        let _ = BUFFER.try_with(|buffer| buffer.set(line.text));
    }
}

struct Line {
    format: LogFormat,
    text: Vec<u8>,
}

impl Line {
    fn push(&mut self, text: &str) {
        self.text.extend_from_slice(text.as_bytes());
    }

    fn key(&mut self, field: &Field) {
        let parts = match (self.format, field.name()) {
            (LogFormat::Text, "message") => [" ", "", ""],
            (LogFormat::Text, name) => [" ", name, "="],
            (LogFormat::Json, name) => [",\"", name, "\":"],
        };
        parts.into_iter().for_each(|part| self.push(part));
    }

    fn literal(&mut self, field: &Field, value: impl serde::Serialize) {
        self.key(field);
        let _ = serde_json::to_writer(&mut self.text, &value);
    }
}

impl Visit for Line {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.key(field);
        let is_bare = match field.name() {
            "message" => !value.contains(char::is_control),
            _ => value
                .bytes()
                .all(|byte| byte.is_ascii_graphic() && byte != b'"'),
        };
        match self.format {
            LogFormat::Json => push_json_string(&mut self.text, value),
            LogFormat::Text if is_bare => self.push(value),
            LogFormat::Text => drop(write!(self.text, "{value:?}")),
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.literal(field, value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.literal(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.literal(field, value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.literal(field, value);
    }
}
