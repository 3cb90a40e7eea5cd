//! Importing Swagger 2.0 and OpenAPI 3 descriptions.
//!
//! Start-up only finds, vets and names the operations. An operation's arguments are worked out
//! when it is first listed, described or called.

mod access;
mod constraints;
mod document;
mod endpoint;
pub(super) mod fetch;
mod hints;
mod inputs;
mod names;
mod node;
mod parameter;
mod properties;
mod request_body;
mod schema;
mod variants;
mod view;
mod yaml;

use std::collections::HashSet;
use std::sync::Arc;

pub(super) use self::document::Document;
use self::endpoint::{Address, Endpoint};
use super::Upstream;
use super::operation::{Operation, Policy};
use super::plan::Plan;
use super::security::Security;
use crate::sources::Heading;

/// An operation that can be served.
pub(super) struct Found {
    pub heading: Heading,
    /// The operation's id as the description has it.
    pub id: String,
    document: Arc<Document>,
    address: Address,
}

/// An operation that cannot be served.
#[derive(Debug)]
pub(super) struct Skipped {
    pub endpoint: String,
    pub reason: String,
}

/// Every operation of `document`, named with `prefix` in front.
pub(super) fn import(document: &Arc<Document>, prefix: &str) -> (Vec<Found>, Vec<Skipped>) {
    let (addresses, unreadable) = endpoint::addresses(document);
    let mut skipped: Vec<_> = unreadable
        .into_iter()
        .map(|(endpoint, reason)| Skipped { endpoint, reason })
        .collect();
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for address in addresses {
        let endpoint = format!("{} {}", address.key.to_uppercase(), address.path);
        let heading = Endpoint::find(document, &address)
            .and_then(|found| found.vet().and_then(|()| found.heading(&address)));
        match heading {
            Ok(heading) if seen.insert(endpoint.clone()) => {
                found.push(Found {
                    id: heading.name.clone(),
                    heading,
                    document: Arc::clone(document),
                    address,
                });
            }
            Ok(_) => skipped.push(Skipped {
                endpoint,
                reason: "it is declared twice".to_owned(),
            }),
            Err(reason) => skipped.push(Skipped { endpoint, reason }),
        }
    }
    names::assign(
        &mut found
            .iter_mut()
            .map(|found| &mut found.heading)
            .collect::<Vec<_>>(),
        prefix,
    );
    let mut names = HashSet::new();
    for twin in found.extract_if(.., |found| !names.insert(found.heading.name.clone())) {
        let reason = format!(
            "another operation is named {} too; give it an operationId of its own",
            twin.heading.name
        );
        skipped.push(Skipped {
            endpoint: twin.heading.endpoint(),
            reason,
        });
    }
    (found, skipped)
}

impl Found {
    fn endpoint(&self) -> Endpoint<'_> {
        Endpoint::find(&self.document, &self.address)
            .expect("it was found at import, and the document does not change")
    }

    /// The servers that the description gives this operation in place of the API's own.
    pub fn own_servers(&self) -> Vec<String> {
        access::own_servers(&self.endpoint())
    }

    pub fn security(&self) -> Security {
        access::security(&self.endpoint())
    }

    pub fn into_operation(mut self, upstream: Arc<Upstream>, policy: Policy) -> Operation {
        let heading = std::mem::take(&mut self.heading);
        Operation::new(heading, policy, upstream, move |operation| {
            self.plan(operation)
        })
    }

    fn plan(&self, operation: &Operation) -> Plan {
        inputs::plan(
            &self.endpoint(),
            &operation.heading,
            &operation.upstream,
            operation.policy.confirm,
        )
    }
}

/// The name and published schema of every operation in `bytes`. It does no I/O, for fuzzing.
#[cfg(any(fuzzing, test))]
pub(crate) fn import_bytes(bytes: &[u8]) -> crate::Result<Vec<(String, serde_json::Value)>> {
    let document =
        Document::parse(bytes, "file:///openapi".parse()?).map_err(crate::Error::refuse)?;
    let upstream = Arc::new(Upstream::new("api", "http://localhost")?);
    let (found, _) = import(&Arc::new(document), "");
    let publish = |found: Found| {
        drop((found.own_servers(), found.security()));
        let operation = found.into_operation(Arc::clone(&upstream), Policy::default());
        (
            operation.heading.name.clone(),
            crate::extend::schema::portable(&operation.schema()),
        )
    };
    Ok(found.into_iter().map(publish).collect())
}

#[cfg(test)]
mod tests;
