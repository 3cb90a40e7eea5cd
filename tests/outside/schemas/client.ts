// A client of one revision that holds every message from the server to that revision's schema.
import { EventEmitter, once } from "node:events";
import { OfficialSchema } from "./official.ts";
import type { Receive, Wire } from "./wire.ts";

export const MODERN = "2026-07-28";
const INFO = { name: "outside", version: "1.0.0" };

function fillIn(field: any): unknown {
  if (field.type === "array") return [fillIn(field.items)];
  const choice = field.default ?? field.enum?.[0] ?? (field.oneOf ?? field.anyOf)?.[0].const;
  return choice ?? (field.type === "boolean" ? true : "ada@example.com");
}

function answer({ method, params }: any): object {
  if (method === "roots/list") return { roots: [{ uri: "file:///project", name: "project" }] };
  if (method === "sampling/createMessage") {
    return { role: "assistant", content: { type: "text", text: "Paris" }, model: "none" };
  }
  return { action: "accept", content: mapValues(params.requestedSchema.properties, fillIn) };
}

function mapValues(object: object, change: (value: any) => unknown): object {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));
}

export class CheckingClient {
  readonly schema: OfficialSchema;
  /** The methods that have had a result, and those that the server has sent. */
  readonly seen = new Set<string>();
  readonly events = new EventEmitter();
  readonly revision: string;
  readonly capabilities: { elicitation?: object; sampling: object; roots: object };
  wire!: Wire;
  #lastId = 0;
  #sent: any[] = [];

  constructor(revision: string) {
    this.revision = revision;
    this.capabilities = { sampling: {}, roots: {}, ...(revision >= "2025-06-18" && { elicitation: {} }) };
    this.schema = new OfficialSchema(revision);
  }

  receive: Receive = (message) => {
    if (Array.isArray(message)) return void this.events.emit("batch", message);
    if (!message.method) return void this.events.emit(`response ${message.id}`, message);
    this.#sent.push(message);
    this.seen.add(message.method);
    this.events.emit(message.method, message);
    if ("id" in message) void this.wire.send({ jsonrpc: "2.0", id: message.id, result: answer(message) });
  };

  async open(): Promise<void> {
    if (this.revision === MODERN) return void (await this.request("server/discover"));
    await this.request("initialize", { protocolVersion: this.revision, capabilities: this.capabilities, clientInfo: INFO });
    await this.wire.send({ jsonrpc: "2.0", method: "notifications/initialized" });
  }

  /** Sends a request, answers the questions that it raises, and returns the checked response. */
  async request(method: string, params: any = {}): Promise<any> {
    const id = ++this.#lastId;
    const envelope = this.revision === MODERN && {
      "io.modelcontextprotocol/protocolVersion": MODERN,
      "io.modelcontextprotocol/clientCapabilities": this.capabilities,
      "io.modelcontextprotocol/logLevel": "debug",
    };
    const _meta = { progressToken: id, ...envelope, ...params._meta };
    const [[response]] = await Promise.all([
      once(this.events, `response ${id}`),
      this.wire.send({ jsonrpc: "2.0", id, method, params: { ...params, _meta } }),
    ]);
    for (const message of this.#sent.splice(0)) this.schema.checkSent(message);
    this.schema.checkResponse(method, response);
    if (response.result) this.seen.add(method);

    const { inputRequests, requestState } = response.result ?? {};
    if (!inputRequests) return response;
    for (const question of Object.values<any>(inputRequests)) this.seen.add(question.method);
    return this.request(method, { ...params, requestState, inputResponses: mapValues(inputRequests, answer) });
  }
}
