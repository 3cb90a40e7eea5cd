//! How a file announces what it defines.

use heck::ToSnakeCase;

use super::entry::Entry;
use super::error::Result;
use super::state::State;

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

/// The declared name, or else the type's own in snake case.
pub(crate) fn name_of<T>(declared: Option<&str>) -> String {
    fn from_path(path: &str) -> String {
        path.rsplit("::").next().unwrap_or(path).to_snake_case()
    }
    declared.map_or_else(|| from_path(std::any::type_name::<T>()), str::to_owned)
}
