use std::sync::mpsc;

use serde_json::Value;
use toolrack::prelude::*;
use toolrack::testing::Client;

use crate::desk::Desk;

/// A new desk that holds one ticket, and that ticket's id.
async fn desk() -> Result<(Client, String)> {
    let client = Client::new(crate::server().state(Desk::open(":memory:".as_ref())?)).await?;
    let id = open(&client, "No sound").await?;
    Ok((client, id))
}

async fn open(client: &Client, title: &str) -> Result<String> {
    let ticket = client
        .call("open_ticket", json!({ "title": title }))
        .await?;
    Ok(ticket["id"].as_str().unwrap().to_owned())
}

async fn titles(client: &Client, input: Value) -> Result<Value> {
    let page = client.call("list_tickets", input).await?;
    let tickets = page["tickets"].as_array().unwrap();
    Ok(tickets.iter().map(|one| one["title"].clone()).collect())
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T>, code: &str, text: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.code(), code, "{error}");
    assert!(error.to_string().contains(text), "{error}");
}

#[tokio::test]
async fn tickets_are_opened_and_listed_in_pages() -> Result<()> {
    let (client, _) = desk().await?;
    let input = json!({ "subject": "No picture", "due": "2030-01-31" });
    assert_eq!(
        client.call("open_ticket", input).await?["due"],
        "2030-01-31"
    );
    let first = client.call("list_tickets", json!({ "limit": "1" })).await?;
    assert_eq!(first["tickets"].as_array().unwrap().len(), 1);
    let rest = json!({ "offset": first["next_offset"] });
    assert_eq!(titles(&client, rest).await?, json!(["No picture"]));
    let due = json!({ "due_by": "2030-01-31" });
    assert_eq!(titles(&client, due).await?, json!(["No picture"]));
    Ok(())
}

#[tokio::test]
async fn an_assignee_is_set_kept_and_cleared() -> Result<()> {
    let (client, id) = desk().await?;
    let update = async |input| client.call("update_ticket", input).await;
    let at = "2030-01-31T09:30:00";
    let set =
        update(json!({ "id": id, "step": "call", "at": at, "assignee": "night-shift" })).await?;
    assert_eq!(set["call_at"], at);
    let kept =
        update(json!({ "id": id, "step": "snooze", "until": "2030-01-31T09:30:00+01:00" })).await?;
    assert_eq!(kept["snoozed_until"], "2030-01-31T08:30:00Z");
    let theirs = json!({ "assignee": "night-shift" });
    assert_eq!(titles(&client, theirs.clone()).await?, json!(["No sound"]));
    update(json!({ "id": id, "step": "reopen", "assignee": null })).await?;
    assert_eq!(titles(&client, theirs).await?, json!([]));
    Ok(())
}

#[tokio::test]
async fn closing_reports_progress_and_is_all_or_nothing() -> Result<()> {
    let (client, id) = desk().await?;
    let close = async |ids| {
        client
            .call(
                "close_tickets",
                json!({ "ids": ids, "resolution": "Fixed" }),
            )
            .await
    };
    assert_fails(
        close(json!([id, uuid::Uuid::nil()])).await,
        "refused",
        "There is no ticket",
    );
    assert_eq!(titles(&client, json!({})).await?, json!(["No sound"]));
    close(json!([id, open(&client, "No picture").await?])).await?;
    let last = client.progress().pop().unwrap();
    assert_eq!((last.done, last.total), (2.0, Some(2.0)));
    assert_eq!(titles(&client, json!({})).await?, json!([]));
    Ok(())
}

#[tokio::test]
async fn a_refund_is_limited_confirmed_and_made_once() -> Result<()> {
    let (client, id) = desk().await?;
    let input = |amount| json!({ "id": id, "amount": amount });
    let (yes, no) = (client.confirming("sure"), client.declining("sure"));
    for amount in [json!("500.01"), json!(501)] {
        assert_fails(
            yes.call("refund", input(amount)).await,
            "refused",
            "manager",
        );
        assert!(yes.questions().is_empty());
    }
    assert!(no.call("refund", input(json!(5))).await.is_err());
    let made = yes.call("refund", input(json!(19.99))).await?;
    assert!(made.to_string().contains("Refunded €19.99."), "{made}");
    assert!(yes.questions()[0].starts_with("Refund €19.99"));
    assert_fails(
        yes.call("refund", input(json!("5"))).await,
        "refused",
        "already",
    );
    Ok(())
}

#[tokio::test]
async fn tenants_and_scopes_keep_callers_apart() -> Result<()> {
    let (client, id) = desk().await?;
    let uri = format!("helpdesk://tickets/{id}");
    let other = client.with_header("X-Tenant", "other");
    assert_eq!(titles(&other, json!({})).await?, json!([]));
    assert_fails(other.read(&uri).await, "refused", "There is no ticket");
    let reader = client.signed_in("reader", &["tickets:read"]);
    assert_eq!(reader.tools(), ["list_tickets"]);
    assert_fails(
        open(&reader, "No").await,
        "insufficient_scope",
        "tickets:write",
    );
    assert!(client.signed_in("guest", &[]).read(&uri).await.is_err());
    Ok(())
}

#[tokio::test]
async fn the_prompt_the_resource_and_the_page_are_served() -> Result<()> {
    let (client, id) = desk().await?;
    let prompt = client.prompt("draft_reply", json!({ "id": id })).await?;
    let ticket = client.read(&format!("helpdesk://tickets/{id}")).await?;
    let page = client.read("ui://helpdesk/board").await?;
    for (reply, text) in [
        (prompt, "No sound"),
        (ticket, "No sound"),
        (page, "ui/initialize"),
    ] {
        assert!(format!("{reply:?}").contains(text), "{reply:?}");
    }
    Ok(())
}

#[tokio::test]
async fn a_bad_value_is_told_its_field_and_form() -> Result<()> {
    let (client, id) = desk().await?;
    let open = ("open_ticket", json!({ "title": "Late" }));
    let call = ("update_ticket", json!({ "id": id, "step": "call" }));
    let snooze = ("update_ticket", json!({ "id": id, "step": "snooze" }));
    let refund = ("refund", json!({ "id": id, "amount": 5 }));
    let list = ("list_tickets", json!({}));
    let mut wrong = Vec::new();
    for ((tool, input), field, value, form) in [
        (&open, "due", json!("31/01/2030"), "2026-01-31"),
        (&open, "due", json!("2030-02-30"), "2026-01-31"),
        (&call, "at", json!("tomorrow"), "2026-01-31T09:30:00"),
        (
            &call,
            "at",
            json!("2030-02-30T09:30:00"),
            "2026-01-31T09:30:00",
        ),
        (
            &call,
            "at",
            json!("2030-01-31T09:30:00Z"),
            "2026-01-31T09:30:00",
        ),
        (
            &snooze,
            "until",
            json!("2030-01-31T09:30:00"),
            "2026-01-31T09:30:00Z",
        ),
        (
            &snooze,
            "until",
            json!("2030-02-30T09:30:00Z"),
            "2026-01-31T09:30:00Z",
        ),
        (&refund, "id", json!("42"), "123e4567-e89b"),
        (&refund, "amount", json!("19,99"), "19.99"),
        (&refund, "amount", json!(1.234_567_890_123_456_7), "string"),
        (&refund, "amount", json!("0.001"), "whole cents"),
        (&list, "due_by", json!("soon"), "2026-01-31"),
        (&list, "limit", json!(51), "50"),
    ] {
        let mut input = input.clone();
        input[field] = value;
        let error = client.call(tool, input.clone()).await.unwrap_err();
        if !matches!(error.issues(), [one] if one.path == field && one.message.contains(form)) {
            wrong.push(format!("{input}: {error}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    Ok(())
}

#[tokio::test]
async fn a_database_failure_is_hidden_but_its_end_is_told() -> Result<()> {
    // SQLite shares a named database in memory, so the test can break it from outside.
    let path = "file:broken?mode=memory&cache=shared";
    let (sender, ends) = mpsc::channel();
    let server = crate::server().state(Desk::open(path.as_ref())?);
    let client =
        Client::new(server.on_end(move |call| sender.send(call.outcome()).unwrap())).await?;
    rusqlite::Connection::open(path)?.execute_batch("DROP TABLE tickets")?;
    let uri = format!("helpdesk://tickets/{}", uuid::Uuid::nil());
    let error = client.read(&uri).await.unwrap_err();
    assert_eq!(error.code(), "internal_error");
    assert!(!error.to_string().contains("database"), "{error}");
    assert_eq!(ends.try_iter().collect::<Vec<_>>(), ["internal_error"]);
    Ok(())
}
