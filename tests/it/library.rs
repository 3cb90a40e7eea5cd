//! Servers that are put together in code.

use std::fs;
use std::time::Instant;

use futures_util::future::LocalBoxFuture;
use reqwest::header::HeaderValue;
use serde::Deserialize;
use serde_json::json;
use toolrack::extend::{Authenticator, Denial};
use toolrack::sources::{Group, Loader, Problem, Source};
use toolrack::{Builder, Caller, RawTool, Reply, Server, Settings};

use crate::support::{PATIENCE, answer, example, http_client};

fn says(name: &str, text: &str) -> RawTool {
    let text = text.to_owned();
    let schema = json!({ "type": "object", "properties": {} });
    RawTool::new(name, "Says something.", schema, async move |_, context| {
        Reply::json(&json!({ "text": text, "to": context.caller().subject() }))
    })
}

/// Serves on a free port for as long as the test runs, and gives the URL.
async fn serve(builder: Builder) -> String {
    let routes = builder.build().await.unwrap().routes().unwrap();
    let app = move || actix_web::App::new().configure(|app| routes.mount(app));
    let http = actix_web::HttpServer::new(app).workers(1).disable_signals();
    let http = http.bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", http.addrs()[0]);
    tokio::spawn(http.run());
    url
}

#[tokio::test]
async fn two_servers_in_one_process_have_their_own_settings() {
    let mut urls = Vec::new();
    for (tool, key) in [("first", None), ("second", Some("secret"))] {
        let mut settings = Settings::default();
        settings.server.tools = vec![tool.into()];
        settings.http.api_key = key.map(Into::into);
        let both = Server::builder()
            .offer(says("first", "1"))
            .offer(says("second", "2"));
        urls.push(serve(both.settings(settings)).await);
    }
    for (server, tool, key, status) in [
        (0, "first", "", 200),
        (0, "second", "", 404),
        (1, "second", "", 401),
        (1, "second", "secret", 200),
        (1, "first", "secret", 404),
    ] {
        let request = http_client().post(format!("{}/invoke/{tool}", urls[server]));
        assert_eq!(
            answer(request.bearer_auth(key)).await.0,
            status,
            "{server} {tool}"
        );
    }
}

#[tokio::test]
async fn a_bad_setting_in_code_is_an_ordinary_error() {
    let mut settings = Settings::default();
    settings.server.max_calls = 0;
    let error = Server::builder().settings(settings).build().await.err();
    let error: Box<dyn std::error::Error + Send + Sync> = error.unwrap().into();
    assert_eq!(error.to_string(), "MCP_MAX_CALLS must be at least 1");
}

#[tokio::test]
async fn a_mounted_server_reads_the_config_file() {
    let server = crate::support::Server::start(example("mounted").envs([
        ("MCP_CONFIG", "examples/projects/toolrack.toml"),
        ("API_BASE_URL", "http://127.0.0.1:9"),
        ("API_KEY", "secret"),
    ]));
    let menu = answer(server.get("/agent/mcp")).await.1.to_string();
    assert!(
        menu.contains("search_tasks") && menu.contains("ping"),
        "{menu}"
    );
}

struct Badges;

impl Authenticator for Badges {
    fn caller<'a>(&'a self, token: &'a [u8]) -> LocalBoxFuture<'a, Result<Caller, Denial>> {
        Box::pin(async move {
            let (name, scope) = (str::from_utf8(token).ok().and_then(|it| it.split_once('/')))
                .ok_or(Denial::BadToken("it is no badge"))?;
            Ok(Caller::from_token(
                name.into(),
                vec![scope.into()],
                Default::default(),
            ))
        })
    }
}

#[tokio::test]
async fn a_program_can_check_tokens_itself() {
    let builder = Server::builder()
        .settings(Settings::default())
        .authenticator(Badges);
    let url = serve(builder.offer(says("open", "").scopes(["staff"]))).await;
    let open = || http_client().post(format!("{url}/invoke/open"));
    assert_eq!(answer(open().bearer_auth("ada/staff")).await.1["to"], "ada");
    assert_eq!(answer(open().bearer_auth("bob/guest")).await.0, 403);
    assert_eq!(answer(open()).await.0, 401);
    let refused = open().bearer_auth("nonsense").send().await.unwrap();
    let challenge = refused
        .headers()
        .get("www-authenticate")
        .map(HeaderValue::to_str);
    assert!(challenge.unwrap().unwrap().contains("it is no badge"));
}

struct Notes;

#[derive(Deserialize)]
struct Note {
    file: String,
}

impl Source for Notes {
    const TABLE: &str = "note";
    type Config = Note;

    async fn load(
        &mut self,
        name: &str,
        note: &Note,
        loader: &mut Loader,
    ) -> Result<Group, Problem> {
        let path = loader.folder().join(&note.file);
        let text = loader.read(&path).map_err(|why| Problem::at("file", why))?;
        let mut group = Group::default();
        group
            .written
            .push(says(name, str::from_utf8(&text).unwrap()).into());
        Ok(group)
    }
}

#[tokio::test]
async fn a_source_of_ones_own_gets_errors_with_lines_reloading_and_search() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let mut settings = Settings::default();
    settings.sources.config = Some(folder.path().join("toolrack.toml"));
    let build = || {
        Server::builder()
            .settings(settings.clone())
            .source(Notes)
            .build()
    };

    write(
        "toolrack.toml",
        "menu = 'search'\n[note.lunch]\nfile = 'lunch.txt'\n",
    );
    let error = build().await.err().unwrap().to_string();
    assert!(
        error.contains("toolrack.toml:3: note.lunch.file"),
        "{error}"
    );

    write("lunch.txt", "soup");
    let server = build().await.unwrap();
    let found = server
        .call("search_operations", json!({ "query": "lunch" }))
        .await;
    assert!(found.unwrap().to_string().contains("Says something"));
    let lunch = async || server.call("lunch", json!({})).await.unwrap()["text"].take();
    assert_eq!(lunch().await, "soup");

    write("lunch.txt", "salad");
    let started = Instant::now();
    while lunch().await != "salad" {
        assert!(started.elapsed() < PATIENCE, "the note was not reloaded");
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
}
