// One server for a team, set up as docs/identity.md says: an issuer, rights from roles and an audit log.
import assert from "node:assert/strict";
import { mkdtemp, readFile, writeFile } from "node:fs/promises";
import type { TestContext } from "node:test";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import { serve, SHIPPED } from "../server.ts";
import { person, SECRET, signingKey, startIssuer } from "../team/issuer.ts";
import { freePort, INFO, type ERAS } from "../team/support.ts";

/** Both a scope that the issuer grants to anyone, and a role that only ada and bob have. */
export const RIGHT = "drills";

/** `config` makes the config file from the issuer's URL. */
export async function startPlatform(t: TestContext, config: (issuer: string) => string) {
  const issuer = await startIssuer(t, await signingKey("ES256"));
  const folder = await mkdtemp(`${process.env.SCRATCH}/platform-`);
  await writeFile(`${folder}/toolrack.toml`, config(issuer.url));
  const port = await freePort();
  const { url, stop } = await serve(t, SHIPPED, {
    MCP_CONFIG: `${folder}/toolrack.toml`,
    MCP_HTTP_PORT: port,
    MCP_PUBLIC_URL: `http://127.0.0.1:${port}/mcp`,
    MCP_OAUTH_ISSUER: issuer.url,
    MCP_OAUTH_SCOPES: RIGHT,
    MCP_OAUTH_RIGHTS_CLAIM: "realm_access.roles",
    MCP_AUDIT_LOG: `${folder}/audit.jsonl`,
    CLIENT_ID: "robot",
    CLIENT_SECRET: SECRET,
  });

  return {
    issuer,
    url,
    async signIn(login: string, mode: keyof typeof ERAS = "auto") {
      const authProvider = person(login);
      const newClient = () => new Client(INFO, { versionNegotiation: { mode } });
      const first = new StreamableHTTPClientTransport(url, { authProvider });
      await assert.rejects(newClient().connect(first), UnauthorizedError);
      await first.finishAuth(authProvider.kept.callback);

      const client = newClient();
      await client.connect(new StreamableHTTPClientTransport(url, { authProvider }));
      t.after(() => client.close());
      return { client, token: authProvider.kept.tokens.access_token as string };
    },
    /** Stops the server, so that every line is written, and reads the audit log, which must hold none of `secrets`. */
    async audit(secrets: string[]): Promise<any[]> {
      await stop();
      const text = await readFile(`${folder}/audit.jsonl`, "utf8");
      // Long texts are cut, so a token that leaked would show only its start.
      for (const secret of [SECRET, ...secrets]) assert.ok(!text.includes(secret.slice(0, 100)), text);
      return text.trimEnd().split("\n").map((line) => JSON.parse(line));
    },
  };
}
