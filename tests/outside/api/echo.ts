// A loopback server that records every request as it came, and answers `{}`.
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import type { TestContext } from "node:test";

export type Received = { method: string; url: string; headers: IncomingHttpHeaders; body: Buffer<ArrayBuffer> };
export type Echo = Awaited<ReturnType<typeof startEcho>>;

export const BASE_PATH = "/base";

/** Serves until the test ends. `take` gives the requests that came since it was last called. */
export async function startEcho(t: TestContext) {
  const requests: Received[] = [];
  const server = createServer({ maxHeaderSize: 1 << 20 }, (request, response) => {
    void buffer(request).then((body) => {
      requests.push({ method: request.method!, url: request.url!, headers: request.headers, body });
      response.writeHead(200, { "content-type": "application/json" }).end("{}");
    });
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close());

  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  // Real descriptions name real hosts. With this server as the proxy, no call can reach one.
  for (const [name, value] of Object.entries({ http_proxy: origin, https_proxy: origin, no_proxy: "" })) {
    process.env[name] = process.env[name.toUpperCase()] = value;
  }
  return { base: origin + BASE_PATH, take: () => requests.splice(0) };
}
