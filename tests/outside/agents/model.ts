// A scripted model behind the four wire formats that the agents speak. It keeps what it is sent.
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { TestContext } from "node:test";

export type Call = { tool: string; args: object };
/** A tool as the model sees it. `wireName` is what the agent has made of its name. */
export type Offer = { wireName: string; namespace?: string; description: string; schema: any };
type Move = { id: string; offer: Offer; args: object };
type Event = Record<string, unknown>;

export type Dialect = {
  route: RegExp;
  offers(request: any): Offer[];
  /** The results of the calls so far, oldest first. */
  results(request: any): unknown[];
  /** The events of a reply that makes the move, or that ends the conversation. */
  reply(move?: Move): Event[];
};

const FAREWELL = "That is all.";

function responsesOffers(tools: any[] = [], namespace?: string): Offer[] {
  return tools.flatMap((tool) =>
    tool.type === "namespace"
      ? responsesOffers(tool.tools, tool.name)
      : [{ wireName: tool.name ?? tool.type, namespace, description: tool.description, schema: tool.parameters }],
  );
}

function responsesReply(item: object): Event[] {
  return [
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id: "response" } },
  ];
}

export const RESPONSES: Dialect = {
  route: /\/responses$/,
  offers: (request) => [request, ...request.input].flatMap((holder) => responsesOffers(holder.tools)),
  results: (request) => request.input.filter((it: any) => it.type?.endsWith("call_output")).map((it: any) => it.output),
  reply: (move) =>
    responsesReply(
      move
        ? {
            type: "function_call",
            call_id: move.id,
            namespace: move.offer.namespace,
            name: move.offer.wireName,
            arguments: JSON.stringify(move.args),
          }
        : { type: "message", role: "assistant", content: [{ type: "output_text", text: FAREWELL }] },
    ),
};

/** Codex gives OpenAI's own models one tool, which runs a script that can call the others. */
export const RESPONSES_BY_SCRIPT: Dialect = {
  ...RESPONSES,
  reply: (move) =>
    move
      ? responsesReply({
          type: "custom_tool_call",
          call_id: move.id,
          namespace: move.offer.namespace,
          name: move.offer.wireName,
          input: (move.args as { script: string }).script,
        })
      : RESPONSES.reply(),
};

export const MESSAGES: Dialect = {
  route: /\/messages$/,
  offers: (request) =>
    (request.tools ?? []).map((it: any) => ({ wireName: it.name, description: it.description, schema: it.input_schema })),
  results: (request) =>
    request.messages.flatMap((it: any) => it.content).filter((block: any) => block.type === "tool_result"),
  reply(move) {
    const usage = { input_tokens: 10, output_tokens: 10 };
    const [block, delta] = move
      ? [
          { type: "tool_use", id: move.id, name: move.offer.wireName, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(move.args) },
        ]
      : [
          { type: "text", text: "" },
          { type: "text_delta", text: FAREWELL },
        ];
    return [
      { type: "message_start", message: { id: `for_${move?.id}`, role: "assistant", model: "mock", content: [], usage } },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: move ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ];
  },
};

export const GENERATE_CONTENT: Dialect = {
  route: /:streamGenerateContent$/,
  offers: (request) =>
    (request.tools ?? [])
      .flatMap((group: any) => group.functionDeclarations ?? [])
      .map((it: any) => ({ wireName: it.name, description: it.description, schema: it.parametersJsonSchema })),
  results: (request) => request.contents.flatMap((it: any) => it.parts).flatMap((part: any) => part.functionResponse ?? []),
  reply(move) {
    const part = move ? { functionCall: { name: move.offer.wireName, args: move.args } } : { text: FAREWELL };
    return [{ candidates: [{ finishReason: "STOP", content: { role: "model", parts: [part] } }] }];
  },
};

export const CHAT: Dialect = {
  route: /\/chat\/completions$/,
  offers: (request) =>
    (request.tools ?? []).map(({ function: it }: any) => ({
      wireName: it.name,
      description: it.description,
      schema: it.parameters,
    })),
  results: (request) => request.messages.filter((it: any) => it.role === "tool").map((it: any) => it.content),
  reply(move) {
    if (!move) return [{ choices: [{ delta: { content: FAREWELL }, finish_reason: "stop" }] }];
    const call = { index: 0, id: move.id, function: { name: move.offer.wireName, arguments: JSON.stringify(move.args) } };
    return [{ choices: [{ delta: { tool_calls: [call] }, finish_reason: "tool_calls" }] }];
  },
};

/** Every agent puts the server's name in front of a tool's, each with its own separators. */
export function toolName(offer: Offer): string | undefined {
  const full = offer.namespace ? `${offer.namespace}_${offer.wireName}` : offer.wireName;
  return /^(?:mcp_+)?toolrack_+(.+)/.exec(full)?.[1];
}

/** Serves on a free port until the test ends, and gives the origin. */
export async function listen(t: TestContext, listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export type Model = { origin: string; requests: any[] };

/** A model that makes `calls` one after another, and stops early at a tool that it is not offered. */
export async function startModel(t: TestContext, dialect: Dialect, calls: Call[]): Promise<Model> {
  const requests: any[] = [];
  const origin = await listen(t, async (incoming, response) => {
    if (!dialect.route.test(incoming.url!.split("?")[0])) return void response.writeHead(404).end();
    const request = await json(incoming);
    const offers = dialect.offers(request);
    // A request without tools is a chore of the agent's, such as naming the conversation.
    if (offers.length > 0) requests.push(request);
    // The request itself says how far the script has come, so a retry gets the same answer.
    const step = dialect.results(request).length;
    const call = calls.at(step);
    const offer = call && offers.find((it) => (toolName(it) ?? it.wireName) === call.tool);
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of dialect.reply(offer && { id: `call_${step}`, offer, args: call.args })) {
      if (event.type) response.write(`event: ${event.type}\n`);
      response.write(`data: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  return { origin, requests };
}
