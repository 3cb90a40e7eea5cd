//! Tools that `toolrack.toml` describes, and that change while the server runs.
//!
//! A [`Source`] turns its tables of the file into tools. The rest is the same for every source:
//! reading the file and pointing at its mistakes, reloading, [`Filter`]s, the [`Input`] language, the
//! search menu, and the report that `check` prints.

#[cfg(feature = "api")]
pub mod api;
mod config_file;
pub mod confirm;
mod files;
mod filter;
mod heading;
mod input;
mod introduction;
mod keys;
mod loader;
mod menu;
#[cfg(feature = "mount")]
pub(crate) mod mount;
mod others;
mod problem;
mod reload;
mod restrictions;
#[cfg(feature = "scripts")]
pub mod scripts;
mod search;
mod settings;
mod shorten;
mod source;
mod status;
mod tables;
pub mod values;
pub mod words;

pub use self::files::MAX_FILE_BYTES;
pub use self::filter::Filter;
pub use self::heading::Heading;
pub use self::input::{Input, file_schema};
pub use self::loader::{Loader, Notifier};
pub use self::problem::Problem;
pub(crate) use self::reload::{Running, start};
pub use self::search::TOOL_NAMES as SEARCH_TOOL_NAMES;
pub use self::settings::{MenuMode, Settings};
pub use self::source::{DryRun, Group, Offer, Source};
pub(crate) use self::tables::AnySource;

/// The environment variables that the config file needs.
#[cfg(feature = "install")]
pub(crate) fn variables(
    settings: &Settings,
    sources: &[Box<dyn AnySource>],
) -> Result<Vec<String>, crate::StartError> {
    let file = tables::read_config(settings, sources, &mut files::Files::default())?;
    let of_each: Result<Vec<_>, _> = sources
        .iter()
        .map(|source| source.variables(file.as_ref()))
        .collect();
    Ok(of_each?.concat())
}
