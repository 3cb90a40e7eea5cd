//! How a file announces what it defines.

use super::entry::Entry;
use super::state::State;
use crate::error::Result;

/// Adds a tool, prompt or resource to every server that this program builds.
///
/// Write `register!(Greeter)` for a [`Tool`](crate::Tool), `register!(prompt Review)` for a
/// [`Prompt`](crate::Prompt) and `register!(resource Notes)` for a [`Resource`](crate::Resource).
#[macro_export]
macro_rules! register {
    (@$kind:ident $trait:ident $handler:ty) => {
        $crate::__private::inventory::submit! {
            $crate::__private::Registration {
                entry: || $crate::Entry::$kind::<$handler>(),
                available: <$handler as $crate::$trait>::available,
            }
        }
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
}

inventory::collect!(Registration);
