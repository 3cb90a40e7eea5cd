//! The time tools, the system figures, and what the menu says of every built-in tool.

use serde_json::{Value, json};

use crate::support::answer;
use crate::toolbox_support::Toolbox;

fn from_new_york(time: &str) -> Value {
    json!({ "time": time, "from": "america/new_york", "to": "UTC" })
}

#[tokio::test]
async fn the_current_time_is_given_in_any_zone_and_by_default_the_machines() {
    let toolbox = Toolbox::start(&[("TZ", "Asia/Tokyo")]);
    for (given, name, offset) in [
        (None, "Asia/Tokyo", "+09:00"),
        (Some(" aSIA/kolkata"), "Asia/Kolkata", "+05:30"),
        (Some("utc"), "UTC", "+00:00"),
        (Some("+05:30"), "+05:30", "+05:30"),
        (Some("-0330"), "-03:30", "-03:30"),
        (Some("GMT+5"), "+05:00", "+05:00"),
    ] {
        let before = jiff::Timestamp::now().as_second();
        let now = toolbox
            .json("get_current_time", json!({ "timezone": given }))
            .await;
        let time = now["time"].as_str().unwrap();
        let second = time.parse::<jiff::Timestamp>().unwrap().as_second();
        assert!((before..=jiff::Timestamp::now().as_second()).contains(&second));
        assert!(time.ends_with(offset), "{now}");
        assert_eq!([&now["timezone"], &now["utc_offset"]], [name, offset]);
    }
}

#[tokio::test]
async fn an_unknown_or_ambiguous_zone_gets_candidates() {
    let toolbox = Toolbox::start(&[]);
    for (name, candidate) in [
        ("IST", "Asia/Kolkata (+05:30)"),
        ("IST", "Asia/Jerusalem"),
        ("IST", "Europe/Dublin"),
        ("est", "America/New_York"),
        ("PT", "America/Los_Angeles"),
        ("new york", "Candidates: America/New_York"),
        ("Europe/Pariss", "Candidates: Europe/Paris"),
        ("+25:00", "an offset such as"),
        ("Etc/Unknown", "not a time zone"),
    ] {
        toolbox
            .refuses("get_current_time", json!({ "timezone": name }), candidate)
            .await;
    }
}

#[tokio::test]
async fn a_conversion_describes_the_moment_in_both_zones() {
    let toolbox = Toolbox::start(&[]);
    let arguments =
        json!({ "time": "2027-07-04 18:30", "from": "America/New_York", "to": "Asia/Kathmandu" });
    let expected = json!({
        "from": { "time": "2027-07-04T18:30:00-04:00", "timezone": "America/New_York",
            "utc_offset": "-04:00", "weekday": "Sunday", "is_dst": true },
        "to": { "time": "2027-07-05T04:15:00+05:45", "timezone": "Asia/Kathmandu",
            "utc_offset": "+05:45", "weekday": "Monday", "is_dst": false },
        "difference_hours": 9.75,
    });
    assert_eq!(toolbox.json("convert_time", arguments).await, expected);
    let irish_summer = json!({ "time": "2027-07-04 12:00", "from": "UTC", "to": "Europe/Dublin" });
    assert_eq!(
        toolbox.json("convert_time", irish_summer).await["to"]["is_dst"],
        true
    );
}

#[tokio::test]
async fn times_are_read_as_people_write_them() {
    let toolbox = Toolbox::start(&[]);
    for (time, read) in [
        ("9:05", "T09:05:00"),
        ("9:05:01.123", "T09:05:01.123-0"),
        ("3pm", "T15:00:00"),
        ("12:30 AM", "T00:30:00"),
        ("2027-01-02 12 pm", "2027-01-02T12:00:00"),
        ("2027-01-02T03:04:05-05:00", "2027-01-02T03:04:05"),
    ] {
        let converted = toolbox.json("convert_time", from_new_york(time)).await;
        assert!(
            converted["from"]["time"].as_str().unwrap().contains(read),
            "{converted}"
        );
    }
    for time in [
        "2027",
        "2027-01-02",
        "2027-02-30 10:00",
        "01/02/2027 10:00",
        "25:00",
        "13pm",
        "1 2:30",
    ] {
        toolbox
            .refuses("convert_time", from_new_york(time), "not a valid time")
            .await;
    }
    toolbox
        .refuses(
            "convert_time",
            from_new_york("2027-01-02T10:00Z"),
            "is at -05:00",
        )
        .await;
}

#[tokio::test]
async fn a_skipped_or_repeated_time_is_reported_not_guessed() {
    let toolbox = Toolbox::start(&[]);
    toolbox
        .refuses(
            "convert_time",
            from_new_york("2027-03-14 02:30"),
            "does not exist",
        )
        .await;
    let message = toolbox
        .refuses(
            "convert_time",
            from_new_york("2027-11-07 01:30"),
            "happens twice",
        )
        .await;
    for (choice, utc) in [
        ("2027-11-07T01:30:00-04:00", "2027-11-07T05:30:00+00:00"),
        ("2027-11-07T01:30:00-05:00", "2027-11-07T06:30:00+00:00"),
    ] {
        assert!(
            message.contains(choice) && message.contains(utc),
            "{message}"
        );
        assert_eq!(
            toolbox.json("convert_time", from_new_york(choice)).await["to"]["time"],
            utc
        );
    }
}

#[tokio::test]
async fn the_calculator_answers_with_a_string_and_survives_deep_brackets() {
    let toolbox = Toolbox::start(&[]);
    let brackets = json!({ "expression": "(".repeat(10_000) });
    toolbox.refuses("calculate", brackets, "levels deep").await;
    let half = toolbox
        .json("calculate", json!({ "expression": "1/2" }))
        .await;
    assert_eq!(half, json!({ "result": "0.5", "exact": true }));
}

#[tokio::test]
async fn the_first_system_figures_see_a_busy_core() {
    let toolbox = Toolbox::start(&[]);
    let (keep_busy, told) = std::sync::mpsc::channel::<()>();
    std::thread::spawn(
        move || while told.try_recv() == Err(std::sync::mpsc::TryRecvError::Empty) {},
    );
    let stats = toolbox.json("get_system_stats", json!({})).await;
    drop(keep_busy);
    let cpu = stats["cpu_used_percent"].as_f64().unwrap();
    assert!(cpu > 0.0 && cpu <= 100.0, "{stats}");
    assert!(stats["cpu_cores"].as_u64() >= Some(1) && stats["uptime_seconds"].as_u64() >= Some(1));
    for space in [&stats["memory"], &stats["disk"]] {
        let bytes = |name: &str| space[name].as_u64().unwrap();
        assert!(bytes("total_bytes") > 1 << 24, "{stats}");
        assert!(
            bytes("used_bytes") + bytes("available_bytes") <= bytes("total_bytes"),
            "{stats}"
        );
    }
}

#[tokio::test]
async fn the_config_resource_gives_the_root_and_limits_but_no_secret() {
    let toolbox = Toolbox::start(&[
        ("MCP_MAX_FILE_BYTES", "500"),
        ("MCP_FETCH_PROXY", "http://user:password@127.0.0.1:1"),
    ]);
    let request = toolbox
        .server
        .stateless("resources/read", json!({ "uri": "workspace://config" }));
    let contents = answer(request).await.1["result"]["contents"][0].take();
    let expected = json!({
        "root": toolbox.path("x").parent(), "allow_write": false, "max_file_bytes": 500,
        "max_write_bytes": 500,
        "fetch_timeout_ms": 10_000, "max_response_bytes": 2_097_152, "page_chars": 25_000,
    });
    assert_eq!(
        serde_json::from_str::<Value>(contents["text"].as_str().unwrap()).unwrap(),
        expected
    );
    assert_eq!(contents["mimeType"], "application/json");
}

#[tokio::test]
async fn each_tool_has_true_annotations_described_fields_and_a_row_in_the_manual() {
    let menu = Toolbox::start(&[("MCP_ALLOW_WRITE", "true")])
        .server
        .menu()
        .await;
    let names = "get_current_time convert_time calculate read_text_file list_directory \
        search_files write_text_file fetch_url get_system_stats";
    let manual = include_str!("../../docs/built-in-tools.md");
    for name in names.split(' ') {
        let tool = menu.iter().find(|tool| tool["name"] == name).expect(name);
        assert_eq!(
            tool["annotations"]["readOnlyHint"],
            name != "write_text_file"
        );
        assert_eq!(
            tool["annotations"]["destructiveHint"],
            name == "write_text_file"
        );
        assert_eq!(tool["annotations"]["openWorldHint"], name == "fetch_url");
        let row = manual
            .lines()
            .find(|row| row.starts_with(&format!("| `{name}` |")))
            .expect(name);
        for (field, schema) in tool["inputSchema"]["properties"].as_object().unwrap() {
            assert!(schema["description"].is_string(), "{name}.{field}");
            assert!(row.contains(&format!("`{field}")), "{name}.{field}");
        }
    }
}
