//! The config files of release 0.1.0 still work. The code in its manual is a doctest.

use std::fs;

use crate::support::{success_of, toolrack};

const PETS: &str = r#"{
    "openapi": "3.0.0",
    "info": { "title": "Pets", "version": "1" },
    "paths": { "/pets": { "get": { "operationId": "listPets", "summary": "Lists pets." }, "delete": { "summary": "Removes them." } } }
}"#;

#[test]
fn released_config_files_make_the_same_requests() {
    let example = include_str!("../fixtures/released/toolrack.toml");
    let manual = include_str!("../fixtures/released/manual.toml");
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("petstore.yaml"), PETS).unwrap();
    for (config, call, expected) in [
        (
            example,
            "search_tasks status=done",
            "http://127.0.0.1:9/api/v1/tasks?limit=20&status=done",
        ),
        (example, "create_project name=Moon", "blank"),
        (
            manual,
            "update_task_status task_id=7 status=done",
            "PATCH http://127.0.0.1:9/api/v1/tasks/7",
        ),
        (manual, "find_pets", "GET https://pets.example/v1/pets"),
    ] {
        fs::write(folder.path().join("toolrack.toml"), config).unwrap();
        let request = success_of(
            toolrack()
                .current_dir(&folder)
                .args(["call", "--config", "toolrack.toml", "--dry-run"])
                .args(call.split(' '))
                .envs([
                    ("API_BASE_URL", "http://127.0.0.1:9"),
                    ("API_KEY", "first"),
                    ("PETS_KEY", "second"),
                ]),
        );
        assert!(request.contains(expected), "{request}");
    }
}
