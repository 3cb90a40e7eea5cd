// Three replicas behind nginx with the shipped config, over TLS and with OAuth.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { test, type TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { serve } from "../server.ts";
import { signingKey, startIssuer } from "./issuer.ts";
import { APPROVAL, ERAS, freePort, INFO, TEAM, textOf, YES } from "./support.ts";

const SCRATCH = process.env.SCRATCH!;
const APPROVED = "Expense 7 is approved by robot.";

/** Changes only where things are, and the one line that `isSticky` is about. */
function writeConfig(folder: string, port: string, replicas: string[], isSticky: boolean): string {
  let site = readFileSync("examples/team/nginx.conf", "utf8");
  const change = (from: string, to: string) => {
    assert.ok(site.includes(from), from);
    site = site.replaceAll(from, to);
  };
  replicas.forEach((replica, index) => change(`:808${index + 1} `, `:${replica} `));
  change("listen 443", `listen 127.0.0.1:${port}`);
  change("/etc/ssl/toolrack", SCRATCH);
  if (!isSticky) change("hash $http_mcp_session_id consistent;", "");
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${folder};`);
  writeFileSync(
    `${folder}/nginx.conf`,
    `daemon off; master_process off; pid ${folder}/pid; events {}
     http { access_log off; ${temporary.join(" ")} add_header X-Replica $upstream_addr always; ${site} }`,
  );
  return `${folder}/nginx.conf`;
}

async function waitForOk(url: URL) {
  while (!(await fetch(url).catch(() => undefined))?.ok) await sleep(50);
}

async function startCluster(t: TestContext, isSticky: boolean) {
  const tls = { key: readFileSync(`${SCRATCH}/key.pem`), cert: readFileSync(`${SCRATCH}/cert.pem`) };
  const issuer = await startIssuer(t, await signingKey("RS256"), tls);
  const url = new URL(`https://127.0.0.1:${await freePort()}/mcp`);
  const settings = {
    MCP_OAUTH_ISSUER: issuer.url,
    MCP_PUBLIC_URL: url.href,
    MCP_STATE_KEY: "the same on every replica",
    SSL_CERT_FILE: `${SCRATCH}/cert.pem`,
  };
  const startReplica = async (port: string) => {
    const replica = await serve(t, TEAM, { ...settings, MCP_HTTP_PORT: port });
    await waitForOk(new URL("/ready", replica.url));
    return replica;
  };
  const replicas = await Promise.all(["0", "0", "0"].map(startReplica));

  const config = writeConfig(mkdtempSync(`${SCRATCH}/nginx-`), url.port, replicas.map((it) => it.url.port), isSticky);
  const nginx = spawn("nginx", ["-c", config, "-e", `${SCRATCH}/nginx.log`], { stdio: "inherit" });
  const exited = once(nginx, "exit");
  t.after(() => nginx.kill() && exited);
  await waitForOk(new URL("/ready", url));

  const headers = { authorization: `Bearer ${await issuer.token(url.href)}` };
  return {
    async restartInTurn() {
      for (const [index, replica] of replicas.entries()) {
        await replica.stop();
        replicas[index] = await startReplica(replica.url.port);
      }
    },
    /** `hops` collects, for each call, the replicas that nginx tried. */
    async connect(mode: keyof typeof ERAS, hops: string[] = []) {
      const watchedFetch: typeof fetch = async (input, init) => {
        const response = await fetch(input, init);
        if (String(init?.body).includes("tools/call")) hops.push(response.headers.get("x-replica")!);
        return response;
      };
      const client = new Client(INFO, { capabilities: { elicitation: {} }, versionNegotiation: { mode } });
      client.setRequestHandler("elicitation/create", () => YES);
      await client.connect(new StreamableHTTPClientTransport(url, { fetch: watchedFetch, requestInit: { headers } }));
      t.after(() => client.close());
      assert.equal(client.getNegotiatedProtocolVersion(), ERAS[mode]);
      return client;
    },
  };
}

for (const isSticky of [false, true]) {
  test(`replicas restart in turn under load and no call fails, ${isSticky ? "with" : "without"} session routing`, async (t) => {
    const cluster = await startCluster(t, isSticky);
    const hops: string[] = [];
    const failures: string[] = [];
    const done = { auto: 0, legacy: 0 };
    let isDeploying = true;

    const keepCalling = async (mode: keyof typeof ERAS, client: Client, ms: number) => {
      const onprogress = () => {};
      while (isDeploying) {
        try {
          // With progress the reply is a stream, which has begun by the time its replica is stopped.
          const waited = await client.callTool({ name: "wait", arguments: { ms } }, ms > 50 ? { onprogress } : {});
          assert.equal(textOf(waited), `waited ${ms} ms`);
          if (mode === "auto") assert.equal(textOf(await client.callTool(APPROVAL)), APPROVED);
          done[mode]++;
        } catch (error) {
          failures.push(`${ERAS[mode]}: ${error}`);
        }
      }
    };
    const load: Promise<void>[] = [];
    for (const mode of ["auto", "legacy"] as const) {
      for (const ms of [0, 0, 0, 5, 40, 300, 900]) load.push(keepCalling(mode, await cluster.connect(mode, hops), ms));
    }
    try {
      await cluster.restartInTurn();
      await cluster.restartInTurn();
    } finally {
      isDeploying = false;
      await Promise.all(load);
    }

    const moved = hops.filter((hop) => hop.includes(",")).length;
    t.diagnostic(`${hops.length} requests, of which ${moved} were refused by one replica and served by the next`);
    assert.deepEqual(failures, []);
    assert.ok(done.auto > 0 && done.legacy > 0 && moved > 0);
  });
}

test("a call that asks a question begins on one replica and ends on another", async (t) => {
  const hops: string[] = [];
  const client = await (await startCluster(t, true)).connect("auto", hops);
  assert.equal(textOf(await client.callTool(APPROVAL)), APPROVED);
  assert.equal(hops.length, 2);
  assert.notEqual(hops[0], hops[1]);
});

test("session routing brings a handshake client's answer to the replica that asked", async (t) => {
  const cluster = await startCluster(t, true);
  for (let sessions = 0; sessions < 6; sessions++) {
    const client = await cluster.connect("legacy");
    assert.equal(textOf(await client.callTool(APPROVAL)), APPROVED);
  }
});
