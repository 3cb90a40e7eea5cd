// The browser half of apps.test.ts: a host made of the official client and the official bridge.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { AppBridge, getToolUiResourceUri, PostMessageTransport, RESOURCE_MIME_TYPE } from "@modelcontextprotocol/ext-apps/app-bridge";

const INFO = { name: "outside", version: "1.0.0" };
// A page that declares no addresses may reach none.
const POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'";

/** Calls a tool and shows the result in its page, as a chat client would. */
async function show(mode: "auto" | "legacy", tenant: string, name: string, input: Record<string, unknown>) {
  const extensions = { "io.modelcontextprotocol/ui": { mimeTypes: [RESOURCE_MIME_TYPE] } };
  const client = new Client(INFO, { capabilities: { extensions }, versionNegotiation: { mode } });
  const requestInit = { headers: { "x-tenant": tenant } };
  await client.connect(new StreamableHTTPClientTransport(new URL("/mcp", location.href), { requestInit }));

  const { tools } = await client.listTools();
  const uri = getToolUiResourceUri(tools.find((tool) => tool.name === name) ?? {});
  if (!uri) throw new Error(`${name} names no page`);
  const [page] = (await client.readResource({ uri })).contents;
  if (page.mimeType !== RESOURCE_MIME_TYPE || !("text" in page)) throw new Error(`${uri} is ${page.mimeType}`);

  const frame = document.createElement("iframe");
  frame.sandbox.add("allow-scripts");
  frame.setAttribute("csp", POLICY);
  document.body.append(frame);
  const bridge = new AppBridge(client, INFO, { serverTools: {} });
  bridge.addEventListener("sizechange", ({ height }) => (frame.height = String(height)));
  const initialised = new Promise((resolve) => bridge.addEventListener("initialized", resolve));
  // The bridge listens before the page loads, or it would miss the first message.
  await bridge.connect(new PostMessageTransport(frame.contentWindow!, frame.contentWindow!));
  frame.srcdoc = page.text;
  await initialised;

  await bridge.sendToolInput({ arguments: input });
  await bridge.sendToolResult(await client.callTool({ name, arguments: input }));
  window.tearDown = () => bridge.teardownResource({});
  return { app: bridge.getAppVersion()?.name, revision: client.getNegotiatedProtocolVersion() };
}

declare global {
  interface Window {
    show: typeof show;
    tearDown(): Promise<unknown>;
  }
}
window.show = show;
