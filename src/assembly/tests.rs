use serde_json::Map;

use crate::catalog::List;
use crate::handler::{Caller, Requester};
use crate::{Server, Settings};

const CONFIG: &str = r#"
menu = "search"

[api.weather]
base_url = "http://127.0.0.1:0"
tools.forecast = { description = "Gets the forecast.", endpoint = "GET /forecast" }

[api.payroll]
base_url = "http://127.0.0.1:0"
scopes = ["hr"]
tools.salaries = { description = "Lists salaries.", endpoint = "GET /salaries" }
tools.raise = { description = "Raises salaries.", endpoint = "POST /salaries", scopes = "boss" }
"#;

#[tokio::test]
async fn a_caller_learns_nothing_of_operations_beyond_their_scopes() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("toolrack.toml");
    std::fs::write(&path, CONFIG).unwrap();
    let mut settings = Settings::default();
    settings.sources.config = Some(path);
    let server = Server::builder().settings(settings).build().await.unwrap();

    let caller = |scopes: &str| {
        Caller::from_token(
            "someone".into(),
            scopes.split(' ').map(Into::into).collect(),
            Map::new(),
        )
    };
    let ask = async |scopes: &str, tool: &str, arguments: &str| {
        let response = server
            .invoke(
                tool,
                arguments,
                Requester::new(caller(scopes), None, None),
                None,
            )
            .await;
        String::from_utf8(response.body.to_vec()).unwrap()
    };
    for (scopes, sees_salaries, sees_raise) in [
        ("other", false, false),
        ("boss", false, false),
        ("hr", true, false),
        ("hr boss", true, true),
    ] {
        let found = ask(scopes, "search_operations", r#"{"query":"salaries"}"#).await;
        assert_eq!(
            (found.contains("salaries"), found.contains("raise")),
            (sees_salaries, sees_raise),
            "{found}"
        );
        let described = ask(scopes, "describe_operation", r#"{"name":"raise"}"#).await;
        assert_eq!(
            described.contains("input_schema"),
            sees_raise,
            "{described}"
        );
        let hinted = ask(scopes, "call_read_operation", r#"{"name":"salarie"}"#).await;
        assert_eq!(hinted.contains("`salaries`"), sees_salaries, "{hinted}");
        let menu = server
            .catalog()
            .snapshot()
            .menu(List::Tools, &caller(scopes))
            .json
            .clone();
        let menu = str::from_utf8(&menu).unwrap();
        assert!(menu.contains("weather") && !menu.contains("payroll"));
        assert_eq!(menu.contains("call_write_operation"), sees_raise);
    }
    assert!(
        ask("other", "call_read_operation", r#"{"name":"salaries"}"#)
            .await
            .contains("no operation")
    );
}
