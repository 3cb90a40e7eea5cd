//! Long-running tools, for clients without the tasks extension. The conformance suite covers the others.

use serde_json::{Value, json};

use crate::api_support::assert_has;
use crate::scripts_support::{Scripts, text, wait_until_gone};
use crate::support::{Server, answer, success_of};
use crate::team_support::{Issuer, PUBLIC_URL};

const BUILD: &str = "echo $$ >>ids; echo 'progress: 1/4 linking' >&2; until [ -e go ]; do sleep 0.02; done; echo '{\"built\":true}'";

fn with_build() -> Scripts {
    let scripts = Scripts::new();
    scripts.sh("build", "long_running = true", BUILD);
    scripts
}

async fn wait(server: &Server, arguments: Value) -> (u16, Value) {
    server.invoke("wait_for_job", arguments).await
}

#[tokio::test]
async fn a_slow_call_gives_a_handle_and_then_its_result() {
    let scripts = with_build();
    let server = scripts.serve("--job-wait-ms 300 --max-jobs 1");
    let handle = server.call("build", json!({})).await;
    assert_eq!(handle.get("isError"), None);
    let job = json!({ "job": text(&handle).split('"').nth(1).unwrap() });
    assert_eq!(server.invoke("build", json!({})).await.0, 503);
    while !wait(&server, job.clone()).await.1["message"]
        .as_str()
        .unwrap()
        .contains("1 of 4: linking")
    {}

    scripts.write("go", "");
    while wait(&server, job.clone()).await.0 == 202 {}
    assert_eq!(
        server.call("wait_for_job", job.clone()).await["structuredContent"],
        json!({ "built": true })
    );

    let restarted = scripts.serve("");
    assert_has(
        wait(&restarted, job).await.1.to_string(),
        &["lost", "restarted"],
    );
    assert_eq!(
        restarted.invoke("build", json!({})).await,
        (200, json!({ "built": true }))
    );
    assert_has(
        success_of(&mut scripts.command("call build --job-wait-ms 0")),
        &["built"],
    );
    assert!(
        !Scripts::new()
            .serve("")
            .tool_names()
            .await
            .contains(&"wait_for_job".into())
    );
}

#[tokio::test]
async fn only_its_owner_sees_or_cancels_a_job() {
    let (scripts, issuer) = (with_build(), Issuer::start());
    let server = Server::start(
        scripts
            .command("--job-wait-ms 0")
            .env("MCP_OAUTH_ISSUER", &issuer.name)
            .env("MCP_PUBLIC_URL", PUBLIC_URL),
    );
    let invoke = async |subject: &str, tool: &str, arguments: Value| {
        let token = issuer.token(json!({ "sub": subject }));
        answer(
            server
                .post(&format!("/invoke/{tool}"))
                .bearer_auth(token)
                .json(&arguments),
        )
        .await
    };
    let (status, handle) = invoke("ada", "build", json!({})).await;
    assert_eq!((status, &handle["status"]), (202, &json!("running")));
    let ids = scripts.process_ids(1);
    let cancel = json!({ "job": handle["job"], "cancel": true });
    assert_has(
        invoke("bob", "wait_for_job", cancel.clone())
            .await
            .1
            .to_string(),
        &["no job"],
    );
    assert_eq!(
        invoke("ada", "wait_for_job", json!({ "job": handle["job"] }))
            .await
            .0,
        202
    );
    assert_has(
        invoke("ada", "wait_for_job", cancel).await.1.to_string(),
        &["is cancelled"],
    );
    wait_until_gone(&ids);
}
