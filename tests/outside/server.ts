// Starts the built programs for a test. The suite's script sets TOOLRACK and EXAMPLES.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";

export const SHIPPED = process.env.TOOLRACK ?? "target/debug/toolrack";
export const FIXTURES = `${process.env.EXAMPLES ?? "target/debug/examples"}/conformance`;

export type Server = { url: URL; stop(): Promise<void> };

/** Serves HTTP on a free port, unless `settings` name one, until it is stopped or the test ends. */
export async function serve(t: TestContext, program: string, settings: Record<string, string> = {}): Promise<Server> {
  const child = spawn(program, ["serve"], {
    env: { ...process.env, MCP_HTTP_PORT: "0", ...settings },
    stdio: ["ignore", "ignore", "pipe"],
  });
  const exited = once(child, "exit");
  const stop = async () => {
    child.kill();
    await exited;
  };
  t.after(stop);

  const log: string[] = [];
  for await (const line of createInterface(child.stderr)) {
    log.push(line);
    const address = /listening on (http:\/\/[\d.:]+)/.exec(line)?.[1];
    if (!address) continue;
    setImmediate(() => child.stderr.resume());
    return { url: new URL("/mcp", address), stop };
  }
  throw new Error(`${program} stopped at start-up:\n${log.join("\n")}`);
}
