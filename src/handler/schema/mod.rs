//! JSON Schemas: deriving them from types, and publishing them in a form that every client takes.

mod derive;
mod issues;
mod merge;
mod mirrored;
mod portable;
mod probe;
mod prose;
mod root_choice;
mod validator;
mod violation;
mod walk;

pub(crate) use derive::{OutputShape, form_schema, input_schema};
pub(crate) use issues::{DECIMAL_PATTERN, MAX_ISSUES, form_of, push_key};
pub use merge::{any_of, merge_fields};
pub use mirrored::mirrored_params;
pub use portable::{is_standard_format, portable};
pub use prose::{add_sentence, list_choices, note_real_name};
pub use validator::{Validator, check_schema};
pub(crate) use walk::{ALIASES, BRANCHES, kind_of, referent, without_recursion};
pub use walk::{OPEN_OBJECTS, UNLISTED, for_each_child, is_unlisted, items};
