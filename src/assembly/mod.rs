//! The one place that names every part and puts a server together from them.

mod assemble;
mod builder;
mod features;
mod settings;
#[cfg(all(test, feature = "api"))]
mod tests;

pub(crate) use self::assemble::Purpose;
pub use self::builder::Builder;
pub(crate) use self::features::missing_feature;
pub use self::settings::Settings;
pub(crate) use self::settings::{Scope, also_read, name_variable};
