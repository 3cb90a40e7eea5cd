// A real authorization server on loopback, and a person who signs in to it.
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createTlsServer, type ServerOptions } from "node:https";
import type { AddressInfo } from "node:net";
import type { TestContext } from "node:test";
import { createLocalJWKSet, exportJWK, generateKeyPair, jwtVerify } from "jose";
import Provider, { errors } from "oidc-provider";

export const SCOPES = "drills expenses:approve expenses:read";
/** Nothing listens here: the person stops at the redirect. */
const CALLBACK = "http://127.0.0.1:1/callback";
export const SECRET = "the robot's secret";
const EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange";
const ACCESS_TOKEN = "urn:ietf:params:oauth:token-type:access_token";
/** Anyone is granted any scope that they ask for, but only these people have a role. */
const ROLES: Record<string, string[]> = { ada: ["drills"], bob: ["drills"] };
const DESKTOP = { redirect_uris: [CALLBACK], token_endpoint_auth_method: "none" as const };
/** A client that registers itself is held to the scopes that it first asked for. This one is not. */
export const REGISTERED = { client_id: "desktop", ...DESKTOP };

export type Algorithm = "RS256" | "PS256" | "ES256" | "EdDSA";
export type Issuer = { url: string; token(resource: string, scope?: string, client?: "robot" | "brief"): Promise<string> };

export async function signingKey(alg: Algorithm) {
  const { privateKey } = await generateKeyPair(alg, { extractable: true });
  return { ...(await exportJWK(privateKey)), alg };
}

type Key = Awaited<ReturnType<typeof signingKey>>;

/** The keys that an issuer publishes. */
export async function publishedKeys(issuer: string) {
  return createLocalJWKSet(await (await fetch(`${issuer}/jwks`)).json());
}

/** Adds the grant of RFC 8693: one of the issuer's access tokens buys one for the same person at `resource`. */
function allowExchange(provider: Provider, alg: Algorithm) {
  const names = ["subject_token", "subject_token_type", "resource", "scope"] as const;
  provider.registerGrantType<Record<(typeof names)[number], string>>(
    EXCHANGE,
    async (context) => {
      const { client, params } = context.oidc;
      if (params.subject_token_type !== ACCESS_TOKEN) throw new errors.InvalidRequest("the subject token is of another type");
      const { payload } = await jwtVerify(params.subject_token, await publishedKeys(provider.issuer), { issuer: provider.issuer });
      const resourceServer = new provider.ResourceServer(params.resource, { scope: SCOPES, accessTokenFormat: "jwt", jwt: { sign: { alg } } });
      const token = new provider.AccessToken({ client, accountId: payload.sub!, grantId: payload.jti!, gty: EXCHANGE, scope: params.scope, resourceServer });
      context.body = { access_token: await token.save(), issued_token_type: ACCESS_TOKEN, token_type: "Bearer", expires_in: token.expiration };
    },
    names,
  );
}

export async function startIssuer(t: TestContext, key: Key, tls?: ServerOptions): Promise<Issuer> {
  const server = (tls ? createTlsServer(tls) : createServer()).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  const url = `${tls ? "https" : "http"}://127.0.0.1:${(server.address() as AddressInfo).port}`;

  // It warns that its defaults are for development.
  t.mock.method(console, "warn", () => {});
  const provider = new Provider(url, {
    jwks: { keys: [key] },
    scopes: ["offline_access", ...SCOPES.split(" ")],
    clientDefaults: { id_token_signed_response_alg: key.alg },
    clients: [
      REGISTERED,
      ...["robot", "brief"].map((client_id) => ({
        client_id,
        client_secret: SECRET,
        grant_types: ["client_credentials", EXCHANGE],
        response_types: [],
      })),
    ],
    ttl: { ClientCredentials: (_, __, client) => (client.clientId === "brief" ? 1 : 600) },
    extraTokenClaims: (_, token) => ("accountId" in token ? { realm_access: { roles: ROLES[token.accountId] ?? [] } } : undefined),
    features: {
      clientCredentials: { enabled: true },
      registration: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: () => ({ scope: SCOPES, accessTokenFormat: "jwt", jwt: { sign: { alg: key.alg } } }),
      },
    },
  });
  allowExchange(provider, key.alg);
  server.on("request", provider.callback());

  return {
    url,
    async token(resource, scope = SCOPES, client = "robot") {
      const response = await fetch(`${url}/token`, {
        method: "POST",
        headers: { authorization: `Basic ${btoa(`${client}:${encodeURIComponent(SECRET)}`)}` },
        body: new URLSearchParams({ grant_type: "client_credentials", resource, scope }),
      });
      if (!response.ok) throw new Error(await response.text());
      return (await response.json()).access_token;
    },
  };
}

/** Does what a browser would: follows redirects, logs in and consents. Gives the authorization code. */
async function visit(url: URL, login: string): Promise<URLSearchParams> {
  const cookies = new Map<string, string>();
  let body: URLSearchParams | undefined;
  for (let steps = 0; steps < 20; steps++) {
    if (url.href.startsWith(CALLBACK)) return url.searchParams;
    const cookie = [...cookies.values()].join("; ");
    const response = await fetch(url, { method: body ? "POST" : "GET", body, headers: { cookie }, redirect: "manual" });
    for (const line of response.headers.getSetCookie()) cookies.set(line.split("=")[0], line.split(";")[0]);
    const page = await response.text();
    const location = response.headers.get("location");
    const prompt = /name="prompt" value="(\w+)"/.exec(page)?.[1];
    if (!location && !prompt) throw new Error(`the issuer answered ${response.status}: ${page}`);
    url = new URL(location ?? url, url);
    body = location ? undefined : new URLSearchParams({ prompt: prompt!, login, password: "any" });
  }
  throw new Error("the sign-in never ended");
}

/** What an MCP client keeps for a person. Without a `client`, it registers itself. */
export function person(login: string, client?: object) {
  const kept: Record<string, any> = { client };
  return {
    kept,
    redirectUrl: CALLBACK,
    clientMetadata: DESKTOP,
    clientInformation: () => kept.client,
    saveClientInformation: (client: unknown) => void (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens: unknown) => void (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier: string) => void (kept.verifier = verifier),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (discovery: unknown) => void (kept.discovery = discovery),
    redirectToAuthorization: async (url: URL) => void (kept.callback = await visit(url, login)),
  };
}
