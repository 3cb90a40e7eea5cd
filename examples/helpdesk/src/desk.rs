//! What the tools share: the database, a ticket, and what can go wrong.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};
use rusqlite::{Connection, OptionalExtension, Row};
use toolrack::Stop;
use toolrack::prelude::*;
use uuid::Uuid;

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS tickets (
        id BLOB PRIMARY KEY, tenant TEXT NOT NULL, title TEXT NOT NULL,
        assignee TEXT, due TEXT, call_at TEXT, snoozed_until TEXT, resolution TEXT
    );
    CREATE TABLE IF NOT EXISTS refunds (ticket BLOB PRIMARY KEY, amount TEXT NOT NULL);";

#[derive(Debug, thiserror::Error)]
pub enum DeskError {
    #[error("There is no ticket {0}. Use list_tickets to find its id.")]
    NoTicket(Uuid),
    #[error("Ticket {0} has had its refund already.")]
    Refunded(Uuid),
    // This has a source, so the log gets it and the caller does not.
    #[error("the database failed")]
    Database(#[from] rusqlite::Error),
}

impl Refusal for DeskError {}
register!(error DeskError);

#[derive(Clone)]
pub struct Desk(Arc<Mutex<Connection>>);

impl Desk {
    pub fn open(path: &Path) -> Result<Self, DeskError> {
        let db = Connection::open(path)?;
        db.execute_batch(SCHEMA)?;
        Ok(Self(Arc::new(Mutex::new(db))))
    }
}

/// Any caller can send any header, so in production a proxy must set this one. Stdio has none.
pub fn tenant(context: &Context) -> &str {
    context.header("x-tenant").unwrap_or("default")
}

/// Runs `work` with the caller's tenant, on a thread where it may block. An error undoes it all.
pub async fn transaction<T: Send + 'static>(
    context: &Context,
    work: impl FnOnce(&Connection, &str, &Stop) -> Result<T> + Send + 'static,
) -> Result<T> {
    let desk = context.state::<Desk>()?.clone();
    let tenant = tenant(context).to_owned();
    let job = move |stop: &Stop| {
        // A panic rolls its transaction back, so the connection is still sound.
        let mut db = desk.0.lock().unwrap_or_else(PoisonError::into_inner);
        let transaction = db.transaction()?;
        let done = work(&transaction, &tenant, stop)?;
        // A caller who was told of a timeout expects that nothing changed.
        stop.check()?;
        transaction.commit()?;
        Ok(done)
    };
    context.blocking(job).await
}

#[derive(Serialize, JsonSchema)]
pub struct Ticket {
    pub id: Uuid,
    pub title: String,
    pub assignee: Option<String>,
    pub due: Option<NaiveDate>,
    /// When to phone, by the customer's clock.
    pub call_at: Option<NaiveDateTime>,
    pub snoozed_until: Option<DateTime<Utc>>,
    /// How it was closed. An open ticket has none.
    pub resolution: Option<String>,
}

impl Ticket {
    pub fn find(db: &Connection, tenant: &str, id: Uuid) -> Result<Self, DeskError> {
        let sql = "SELECT * FROM tickets WHERE tenant = ? AND id = ?";
        let found = db.query_row(sql, (tenant, id), Self::from_row).optional()?;
        found.ok_or(DeskError::NoTicket(id))
    }

    pub fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            title: row.get("title")?,
            assignee: row.get("assignee")?,
            due: row.get("due")?,
            call_at: row.get("call_at")?,
            snoozed_until: row.get("snoozed_until")?,
            resolution: row.get("resolution")?,
        })
    }
}
