//! What a wrapped call puts in its path, query and headers.

use serde_json::json;

use crate::api_support::{KEY, Wrapped, assert_has, one, openapi, swagger, with_body};
use crate::support::answer;

#[tokio::test]
async fn a_path_value_is_one_segment() {
    let api = Wrapped::new(&one("GET /files/{name}/raw", json!({})));
    for (name, sent) in [
        ("a b?x#y%é", "a%20b%3Fx%23y%25%C3%A9"),
        ("docs/a.md", "docs%2Fa.md"),
        ("%2e%2e", "%252e%252e"),
        ("{name}", "%7Bname%7D"),
    ] {
        assert_eq!(
            api.sent("op", json!({ "name": name })).await.line,
            format!("GET /files/{sent}/raw")
        );
    }
}

#[tokio::test]
async fn a_path_value_cannot_climb_to_another_resource() {
    let api = Wrapped::new(&one("DELETE /users/u1/keys/{k}", json!({})));
    for k in ["", ".", "..", "a/../b", "../x", r"..\x", "/", "./"] {
        assert_has(api.refused("op", json!({ "k": k })).await, &["k: ", "path"]);
    }
    assert_eq!(
        api.sent("op", json!({ "k": "a..b" })).await.line,
        "DELETE /users/u1/keys/a..b"
    );
}

#[tokio::test]
async fn lists_and_objects_follow_style_and_explode() {
    let (list, object) = (json!(["a,1", "b"]), json!({ "R": 1, "G": "x y" }));
    let (plain_list, plain_object) = (json!(["a", "b"]), json!({ "R": 1, "G": "x" }));
    let cases = [
        ("path", "simple", false, "/a%2C1,b", "/R,1,G,x%20y"),
        ("path", "simple", true, "/a%2C1,b", "/R=1,G=x%20y"),
        ("path", "label", false, "/.a%2C1,b", "/.R,1,G,x%20y"),
        ("path", "label", true, "/.a%2C1.b", "/.R=1.G=x%20y"),
        ("path", "matrix", false, "/;p=a%2C1,b", "/;p=R,1,G,x%20y"),
        ("path", "matrix", true, "/;p=a%2C1;p=b", "/;R=1;G=x%20y"),
        ("query", "form", false, "?p=a%2C1,b", "?p=R,1,G,x%20y"),
        ("query", "form", true, "?p=a%2C1&p=b", "?R=1&G=x%20y"),
        (
            "query",
            "spaceDelimited",
            false,
            "?p=a%2C1%20b",
            "?p=R%201%20G%20x",
        ),
        (
            "query",
            "pipeDelimited",
            false,
            "?p=a%2C1%7Cb",
            "?p=R%7C1%7CG%7Cx%20y",
        ),
        (
            "query",
            "deepObject",
            true,
            "?p%5B0%5D=a%2C1&p%5B1%5D=b",
            "?p%5BR%5D=1&p%5BG%5D=x%20y",
        ),
        ("header", "simple", false, "a,b", "R,1,G,x y"),
        ("header", "simple", true, "a,b", "R=1,G=x y"),
        ("cookie", "form", false, "p=a%2C1,b", "p=R,1,G,x%20y"),
        ("cookie", "form", true, "p=a%2C1; p=b", "R=1; G=x%20y"),
    ];
    let paths = cases.iter().enumerate().map(|(index, (place, style, explode, ..))| {
        let parameter = json!({ "name": "p", "in": place, "style": style, "explode": explode, "schema": {} });
        let path = format!("/{index}{}", if *place == "path" { "/{p}" } else { "" });
        (path, json!({ "get": { "operationId": format!("op{index}"), "parameters": [parameter] } }))
    });
    let api = Wrapped::new(&openapi(paths.collect()));
    for (index, (place, style, _, of_list, of_object)) in cases.into_iter().enumerate() {
        let (list, object) = match (place, style) {
            ("header", _) => (&plain_list, &object),
            (_, "spaceDelimited") => (&list, &plain_object),
            _ => (&list, &object),
        };
        for (value, expected) in [(list, of_list), (object, of_object)] {
            let seen = api.sent(&format!("op{index}"), json!({ "p": value })).await;
            let sent = match place {
                "header" => seen.header("p"),
                "cookie" => seen.header("cookie"),
                _ => seen.line.strip_prefix(&format!("GET /{index}")),
            };
            assert_eq!(sent, Some(expected), "{place} {style}");
        }
    }
    for (tool, ambiguous) in [
        ("op3", json!(["a.b"])),
        ("op8", json!(["a b"])),
        ("op9", json!(["a|b"])),
        ("op10", json!({ "a][b": 1 })),
        ("op11", json!(["a,b"])),
    ] {
        assert_has(api.refused(tool, json!({ "p": ambiguous })).await, &["p: "]);
    }
}

#[tokio::test]
async fn swagger_lists_follow_collection_format() {
    let list = |name: &str| json!({ "name": name, "in": "query", "type": "array", "items": { "type": "string" }, "collectionFormat": name });
    let mut parameters = ["csv", "ssv", "tsv", "pipes", "multi", "unsaid"].map(list);
    parameters[5]
        .as_object_mut()
        .unwrap()
        .remove("collectionFormat");
    let api = Wrapped::new(&swagger("GET", json!({ "parameters": parameters })));
    let arguments = parameters
        .iter()
        .map(|parameter| (parameter["name"].as_str().unwrap(), json!(["a,1", "b"])));
    assert_eq!(
        api.sent("op", arguments.collect()).await.line,
        "GET /x?csv=a%2C1,b&ssv=a%2C1%20b&tsv=a%2C1%09b&pipes=a%2C1%7Cb&multi=a%2C1&multi=b&unsaid=a%2C1,b"
    );
}

#[tokio::test]
async fn json_reserved_and_awkwardly_named_parameters_arrive_as_declared() {
    let parameters = json!([
        { "name": "$filter", "in": "query", "content": { "application/json": { "schema": { "type": "object" } } } },
        { "name": "to", "in": "query", "allowReserved": true, "schema": { "type": "string" } },
        { "name": "page[size]", "in": "query", "schema": { "type": "integer", "default": 5 } },
    ]);
    let api = Wrapped::new(&one(
        "GET /x?kind[]=fixed",
        json!({ "parameters": parameters }),
    ));
    let seen = api
        .sent(
            "op",
            json!({ "filter": { "a": 1 }, "to": "a/b:c?d,e&f#g%2F%[1]", "page_size": 2 }),
        )
        .await;
    assert_eq!(
        seen.line,
        "GET /x?kind%5B%5D=fixed&$filter=%7B%22a%22%3A1%7D&to=a/b:c?d,e%26f%23g%2F%25%5B1%5D&page%5Bsize%5D=2"
    );
    assert_eq!(
        api.sent("op", json!({})).await.line,
        "GET /x?kind%5B%5D=fixed"
    );
}

#[tokio::test]
async fn a_value_cannot_add_a_header_or_a_cookie() {
    let parameters = json!([{ "name": "X-Note", "in": "header" }, { "name": "c", "in": "cookie" }]);
    let api = Wrapped::new(&one("GET /x", json!({ "parameters": parameters })));
    assert_has(
        api.refused("op", json!({ "X-Note": "a\r\nX-Admin: 1" }))
            .await,
        &["X-Note: ", "line break"],
    );
    assert_eq!(
        api.sent("op", json!({ "c": "a; admin=1\n" }))
            .await
            .header("cookie"),
        Some("c=a%3B%20admin=1%0A")
    );
}

#[tokio::test]
async fn the_configured_credential_is_no_argument_and_cannot_be_overridden() {
    let parameters = json!([
        { "name": "Authorization", "in": "header", "required": true },
        { "name": "api_key", "in": "query", "required": true },
        { "name": "extra", "in": "query", "schema": { "type": "object" } },
    ]);
    let mut description = one("GET /x", json!({ "parameters": parameters }));
    description["components"] = json!({ "securitySchemes": { "key": { "type": "apiKey", "in": "query", "name": "api_key" } } });
    let api = Wrapped::new(&description);
    assert_eq!(api.arguments("op").await, ["extra"]);
    let seen = api
        .sent("op", json!({ "extra": { "api_key": "mine", "a": 1 } }))
        .await;
    assert_eq!(seen.line, "GET /x?a=1&api_key=s3cr3t%2Fkey%2B0123456789");
}

#[tokio::test]
async fn a_path_value_keeps_its_slashes_where_the_description_asks_for_them() {
    let declared = |extra: serde_json::Value| {
        let mut parameter = json!({ "name": "p", "in": "path", "schema": { "type": "string" } });
        parameter
            .as_object_mut()
            .unwrap()
            .extend(extra.as_object().cloned().unwrap());
        json!({ "parameters": [parameter] })
    };
    for (endpoint, operation) in [
        (
            "GET /x/{p}",
            declared(json!({ "schema": { "pattern": "^a/[^/]+(/.*)?$" } })),
        ),
        ("GET /x/{p}", declared(json!({ "allowReserved": true }))),
        ("GET /x/{p}", declared(json!({ "x-multi-segment": true }))),
        (
            "GET /x/{p}",
            declared(json!({ "x-ms-skip-url-encoding": true })),
        ),
        ("GET /x/{+p}", declared(json!({}))),
        ("GET /x/{p+}", json!({})),
        ("GET /x/{p=a/**}", declared(json!({}))),
    ] {
        let api = Wrapped::new(&one(endpoint, operation));
        assert_eq!(
            api.sent("op", json!({ "p": "a/b c?#" })).await.line,
            "GET /x/a/b%20c%3F%23"
        );
        for climbing in ["a/b/../..", "a/b/./c", r"a/b/..\c"] {
            api.refused("op", json!({ "p": climbing })).await;
        }
    }
    let api = Wrapped::new(&one("GET /x/{+p}", json!({})));
    for climbing in ["a/%2e%2E/b", "a/..;/b", "a/..%2Fb"] {
        api.refused("op", json!({ "p": climbing })).await;
    }
    let api = Wrapped::new(&one("DELETE /{p=shelves/*}", json!({})));
    assert_has(
        api.refused("op", json!({ "p": "shelves/1/books/2" })).await,
        &["shelves/*"],
    );
    let api = Wrapped::new(&one(
        "GET /x/{p}",
        declared(json!({ "schema": { "pattern": "[^/]+" } })),
    ));
    assert_eq!(
        api.sent("op", json!({ "p": "a/b" })).await.line,
        "GET /x/a%2Fb"
    );
}

#[tokio::test]
async fn a_list_in_an_exploded_object_repeats_its_name() {
    let parameters = json!([{ "name": "p", "in": "query", "schema": { "type": "object" } }]);
    let api = Wrapped::new(&one("GET /x", json!({ "parameters": parameters })));
    let seen = api
        .sent("op", json!({ "p": { "n": 0, "sort": ["a,1", "b"] } }))
        .await;
    assert_eq!(seen.line, "GET /x?n=0&sort=a%2C1&sort=b");
}

#[tokio::test]
async fn swaggers_accept_parameter_is_offered_and_sent() {
    let accept = json!({ "name": "Accept", "in": "header", "required": true, "type": "string", "default": "text/csv" });
    let api = Wrapped::new(&swagger("GET", json!({ "parameters": [accept] })));
    assert_eq!(
        api.sent("op", json!({})).await.header("accept"),
        Some("text/csv")
    );
    assert_eq!(
        api.sent("op", json!({ "Accept": "text/xml" }))
            .await
            .header("accept"),
        Some("text/xml")
    );
}

#[tokio::test]
async fn the_credential_goes_where_each_operation_says() {
    let secured =
        |scheme: &str| json!({ "get": { "operationId": scheme, "security": [{ scheme: [] }] } });
    let mut description = openapi(
        ["header", "cookie", "basic", "oauth"]
            .map(|scheme| (format!("/{scheme}"), secured(scheme)))
            .into_iter()
            .collect(),
    );
    description["components"]["securitySchemes"] = json!({
        "header": { "type": "apiKey", "in": "header", "name": "X-Key" },
        "cookie": { "type": "apiKey", "in": "cookie", "name": "sid" },
        "basic": { "type": "http", "scheme": "Basic" },
        "oauth": { "type": "oauth2" },
    });
    let api = Wrapped::new(&description);
    for (tool, header, value) in [
        ("header", "x-key", KEY.to_owned()),
        ("cookie", "cookie", format!("sid={KEY}")),
        (
            "basic",
            "authorization",
            "Basic czNjcjN0L2tleSswMTIzNDU2Nzg5Og==".to_owned(),
        ),
        ("oauth", "authorization", format!("Bearer {KEY}")),
    ] {
        let seen = api.sent(tool, json!({})).await;
        assert_eq!(seen.header(header), Some(&*value));
        assert_eq!(
            seen.header("authorization").is_some(),
            header == "authorization"
        );
    }
}

#[tokio::test]
async fn only_the_trace_of_the_callers_request_goes_upstream() {
    let api = Wrapped::start(|folder, upstream, command| {
        command
            .arg("--openapi")
            .arg(folder.write("api.json", one("GET /x", json!({})).to_string()));
        command.args(["--base-url", &format!("{}/v2/", upstream.url)]);
        command
            .env("MCP_API_KEY", "the-callers-own-token-0123456789")
            .env("API_KEY", KEY);
    });
    let trace = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
    let request = api
        .server
        .post("/invoke/op")
        .bearer_auth("the-callers-own-token-0123456789");
    assert_eq!(
        answer(request.header("traceparent", trace).header("cookie", "a=b"))
            .await
            .0,
        200
    );
    let seen = api.upstream.seen().remove(0);
    assert_eq!(seen.line, "GET /v2/x");
    assert_eq!(
        [
            seen.header("authorization"),
            seen.header("cookie"),
            seen.header("traceparent")
        ],
        [None, None, Some(trace)]
    );
}

#[tokio::test]
async fn openapi_3_2_methods_and_whole_queries_are_served() {
    let query = json!({ "name": "q", "in": "querystring", "content": { "application/x-www-form-urlencoded": { "schema": { "type": "object" } } } });
    let item = json!({ "query": with_body("application/json", json!({ "properties": { "a": {} } })), "additionalOperations": { "COPY": { "parameters": [query] } } });
    let api = Wrapped::new(&openapi(json!({ "/x": item })));
    let seen = api.sent("query_x", json!({ "a": 1 })).await;
    assert_eq!((&*seen.line, &*seen.text()), ("QUERY /x", r#"{"a":1}"#));
    assert_eq!(
        api.sent("copy_x", json!({ "q": { "to": "y z" } }))
            .await
            .line,
        "COPY /x?to=y%20z"
    );
}
