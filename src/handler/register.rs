//! How a file announces what it defines.

use super::entry::Entry;
use super::state::State;
use crate::error::Result;

/// Adds a tool, prompt or resource to every server that this program builds.
///
/// Write `register!(Greeter)` for a [`Tool`](crate::Tool), `register!(prompt Review)` for a
/// [`Prompt`](crate::Prompt) and `register!(resource Notes)` for a [`Resource`](crate::Resource).
/// `register!(error Name)` is for a [`Refusal`](crate::Refusal).
#[macro_export]
macro_rules! register {
    (@$kind:ident $trait:ident $handler:ty) => {
        $crate::__private::inventory::submit! {
            $crate::__private::Registration {
                entry: || $crate::Entry::$kind::<$handler>(),
                available: <$handler as $crate::$trait>::available,
                program: ::std::option_env!("CARGO_BIN_NAME"),
                version: match ::std::option_env!("CARGO_PKG_VERSION") {
                    ::std::option::Option::Some(version) => version,
                    ::std::option::Option::None => "0.0.0",
                },
            }
        }
    };
    (error $error:ty) => {
        $crate::__private::inventory::submit! { $crate::__private::RefusalType::of::<$error>() }
    };
    (prompt $handler:ty) => {
        $crate::register!(@prompt Prompt $handler);
    };
    (resource $handler:ty) => {
        $crate::register!(@resource Resource $handler);
    };
    ($handler:ty) => {
        $crate::register!(@tool Tool $handler);
    };
}

/// What [`register!`] submits.
pub struct Registration {
    /// Builds the entry.
    pub entry: fn() -> Entry,
    /// Says whether it is served.
    pub available: fn(&State) -> Result<()>,
    /// The program that it is written in, unless it is in a library.
    pub program: Option<&'static str>,
    /// The version of its package.
    pub version: &'static str,
}

/// A mistake that `tools!` found, for the log.
pub struct Notice(pub &'static str);

inventory::collect!(Notice);

inventory::collect!(Registration);
