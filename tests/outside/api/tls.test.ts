// An API behind TLS, with a certificate made for this test.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { serve, SHIPPED } from "../server.ts";
import { connect } from "./client.ts";

test("an HTTPS API is called only if its certificate is trusted", async (t) => {
  const [key, cert, description] = ["key.pem", "cert.pem", "tls.yaml"].map((name) => `${process.env.SCRATCH}/${name}`);
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test";
  const extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
  execFileSync("openssl", [...`${request} ${extensions}`.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" });
  writeFileSync(description, "paths: { /ping: { get: {} } }");

  const upstream = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (_, response) => {
    response.writeHead(200, { "content-type": "application/json", "content-encoding": "gzip" }).end(gzipSync('"pong"'));
  }).listen(0, "127.0.0.1");
  await once(upstream, "listening");
  t.after(() => upstream.close());

  const settings = { MCP_OPENAPI: description, MCP_BASE_URL: `https://127.0.0.1:${(upstream.address() as AddressInfo).port}` };
  const trusting = await connect(t, (await serve(t, SHIPPED, { ...settings, SSL_CERT_FILE: cert })).url);
  assert.equal((await trusting.call("get_ping")).body, "pong");
  const wary = await connect(t, (await serve(t, SHIPPED, settings)).url);
  assert.match(await wary.refusal("get_ping", {}), /could not be reached.*certificate/);
});
