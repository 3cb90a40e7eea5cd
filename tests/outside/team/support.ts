// What the team's tests share.
import { once } from "node:events";
import { createServer, type AddressInfo } from "node:net";

export const TEAM = `${process.env.EXAMPLES ?? "target/debug/examples"}/team`;
export const INFO = { name: "team", version: "1.0.0" };
export const YES = { action: "accept", content: { confirm: true } } as const;
export const APPROVAL = { name: "approve_expense", arguments: { id: 7 } };
export const ERAS = { auto: "2026-07-28", legacy: "2025-11-25" } as const;

/** For a server whose address must be known before it starts. */
export async function freePort(): Promise<string> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return String(port);
}

export const textOf = (result: any): string => result.content[0].text;
