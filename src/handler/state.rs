//! Values that every handler shares, found by their type.

use std::any::{Any, type_name};

use crate::error::Result;

/// The values given to [`Builder::state`](crate::Builder::state), and the server's own.
#[derive(Default)]
pub struct State(Vec<Box<dyn Any + Send + Sync>>);

impl State {
    pub(crate) fn insert<T: Send + Sync + 'static>(&mut self, value: T) {
        self.0.retain(|earlier| !earlier.is::<T>());
        self.0.push(Box::new(value));
    }

    /// The shared value of type `T`.
    ///
    /// # Errors
    /// If the server was given none.
    pub fn get<T: 'static>(&self) -> Result<&T> {
        self.0
            .iter()
            .find_map(|value| value.downcast_ref())
            .ok_or_else(|| {
                let name = type_name::<T>();
                format!("no shared state of type {name}; pass one to Server::builder().state(..)")
                    .into()
            })
    }
}
