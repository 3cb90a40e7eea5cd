//! Metrics, JSON logs and traces.

use serde_json::{Value, json};

use crate::api_support::{Answer, Wrapped, assert_has, http, one};
use crate::core_client::tool_call;
use crate::support::answer;
use crate::team_support::{Issuer, team, text_of};

const TRACE_ID: &str = "0af7651916cd43dd8448eb211c80319c";
const TRACEPARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

#[tokio::test]
async fn calls_are_counted_and_timed_by_tool_and_outcome_and_callers_add_no_label() {
    let server = team(&[("MCP_TOOL_TIMEOUT_MS", "200")]);
    server.call("whoami", json!({})).await;
    for (tool, arguments) in [
        ("whoami", json!({})),
        ("crash", json!({})),
        ("wait", json!({ "ms": 600_000 })),
        ("wait", json!({ "made_up": 1 })),
        ("made_up", json!({})),
    ] {
        server.invoke(tool, arguments).await;
    }
    let page = text_of(server.get("/metrics")).await;
    assert_has(
        &page,
        &[
            "\ntoolrack_calls_total{tool=\"whoami\",outcome=\"ok\"} 2\n",
            "\ntoolrack_calls_total{tool=\"crash\",outcome=\"internal_error\"} 1\n",
            "\ntoolrack_calls_total{tool=\"wait\",outcome=\"timeout\"} 1\n",
            "\ntoolrack_calls_total{tool=\"wait\",outcome=\"invalid_input\"} 1\n",
            "\ntoolrack_call_duration_seconds_count{tool=\"wait\"} 2\n",
            "\ntoolrack_call_duration_seconds_bucket{le=\"+Inf\",tool=\"wait\"} 2\n",
            "\ntoolrack_calls_in_flight 0\n",
        ],
    );
    assert!(
        !page.contains("made_up") && page.ends_with("# EOF\n"),
        "{page}"
    );
}

#[tokio::test]
async fn upstream_calls_are_counted_and_carry_the_trace_from_meta_but_not_a_malformed_one() {
    let api = Wrapped::new(&one("POST /x", json!({})));
    api.upstream
        .script([http("404 Not Found", ""), Answer::HangUp]);
    for traceparent in [TRACEPARENT, "00-x\r\ninjected: 1", ""] {
        let mut params = tool_call("op", json!({}));
        params["_meta"] = json!({ "traceparent": traceparent });
        answer(api.server.stateless("tools/call", params)).await;
    }
    let seen = api.upstream.seen();
    let traces: Vec<_> = seen.iter().map(|it| it.header("traceparent")).collect();
    assert_eq!(traces, [Some(TRACEPARENT), None, None]);
    assert_has(
        text_of(api.server.get("/metrics")).await,
        &[
            "toolrack_upstream_calls_total{api=\"upstream\",status=\"2xx\"} 1\n",
            "toolrack_upstream_calls_total{api=\"upstream\",status=\"4xx\"} 1\n",
            "toolrack_upstream_calls_total{api=\"upstream\",status=\"none\"} 1\n",
            "toolrack_upstream_duration_seconds_count{api=\"upstream\"} 3\n",
        ],
    );
}

#[tokio::test]
async fn every_line_of_the_json_log_is_json_and_a_call_names_its_caller_request_and_trace() {
    let issuer = Issuer::start();
    let server = issuer.team(&[("MCP_LOG_FORMAT", "json")]);
    let subject = "ada\"}\n{\"forged\":\"";
    let token = issuer.token(json!({ "sub": subject }));
    let call = |tool: &str| server.post(&format!("/invoke/{tool}")).bearer_auth(&token);
    answer(call("crash")).await;
    answer(
        call("whoami")
            .header("X-Request-Id", "r-1")
            .header("traceparent", TRACEPARENT),
    )
    .await;

    let parse = |line: &str| serde_json::from_str::<Value>(line).expect(line);
    let line = parse(&server.process.log_line(r#""tool":"whoami""#));
    let fields = ["caller", "request_id", "trace_id", "address", "outcome"].map(|key| &line[key]);
    assert_eq!(fields, [subject, "r-1", TRACE_ID, "127.0.0.1", "ok"]);
    assert!(parse(&server.process.log_line(r#""tool":"crash""#))["request_id"].is_string());
    let log = server.process.log();
    assert!(
        log.lines().all(|line| parse(line)["level"].is_string()),
        "{log}"
    );
    assert!(!log.contains(&token));
}
