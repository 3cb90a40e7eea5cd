// The official JSON Schema of one MCP revision, as assertions.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import formats from "ajv-formats";

/** The name that a revision's schema gives each result. */
const RESULTS: Record<string, string> = {
  initialize: "InitializeResult",
  ping: "EmptyResult",
  "server/discover": "DiscoverResult",
  "tools/list": "ListToolsResult",
  "tools/call": "CallToolResult",
  "resources/list": "ListResourcesResult",
  "resources/templates/list": "ListResourceTemplatesResult",
  "resources/read": "ReadResourceResult",
  "resources/subscribe": "EmptyResult",
  "resources/unsubscribe": "EmptyResult",
  "prompts/list": "ListPromptsResult",
  "prompts/get": "GetPromptResult",
  "completion/complete": "CompleteResult",
  "logging/setLevel": "EmptyResult",
  "subscriptions/listen": "SubscriptionsListenResult",
};

const ERRORS: Record<number, string> = {
  [-32020]: "HeaderMismatchError",
  [-32021]: "MissingRequiredClientCapabilityError",
  [-32022]: "UnsupportedProtocolVersionError",
};

export class OfficialSchema {
  #ajv: Ajv;
  #folder: string;
  #definitions: Record<string, any>;

  constructor(revision: string) {
    const schema = JSON.parse(readFileSync(`${process.env.SHARED}/mcp-schema/${revision}.json`, "utf8"));
    this.#folder = schema.$defs ? "$defs" : "definitions";
    this.#definitions = schema[this.#folder];
    this.#ajv = new (schema.$defs ? Ajv2020 : Ajv)({ strict: false });
    formats.default(this.#ajv);
    this.#ajv.addSchema(schema, "mcp");
  }

  /** Every request that a client of this revision may send, but for the tasks extension. */
  get methods(): string[] {
    return this.#definitions.ClientRequest.anyOf
      .map(({ $ref }: any) => this.#definitions[$ref.split("/").at(-1)].properties.method.const)
      .filter((method: string) => !method.startsWith("tasks/"));
  }

  check(definition: string, value: unknown): void {
    const validate = this.#ajv.getSchema(`mcp#/${this.#folder}/${definition}`);
    assert.ok(validate, `this revision has no ${definition}: ${JSON.stringify(value)}`);
    assert.ok(validate(value), `not a ${definition}: ${this.#ajv.errorsText(validate.errors)}\n${JSON.stringify(value)}`);
  }

  /** A request or notification from the server. */
  checkSent(message: any): void {
    this.check("JSONRPCMessage", message);
    this.check("id" in message ? "ServerRequest" : "ServerNotification", message);
  }

  checkResponse(method: string, response: any): void {
    this.check("JSONRPCMessage", response);
    const { result, error } = response;
    if (result) this.check(result.resultType === "input_required" ? "InputRequiredResult" : RESULTS[method], result);
    else if (error.code in ERRORS) this.check(ERRORS[error.code], response);
  }
}
