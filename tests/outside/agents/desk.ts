// A new user's home folder and project, in which a test sets up a server and runs a program.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, mkdirSync, mkdtempSync, realpathSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import type { TestContext } from "node:test";

assert.ok(process.env.AGENTS, "run this with .ci/run agents");
assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "agents run only where loopback is the whole network");

export type Transport = "url" | "token" | "stdio";
export type Outcome = { status: number | null; stdout: string; stderr: string };

export const TOKEN = "a-key-for-this-test-0123456789";

export class Desk {
  readonly t: TestContext;
  readonly home = realpathSync(mkdtempSync(join(process.env.SCRATCH!, "home-")));
  readonly project = join(this.home, "project");
  /** All that a program finds in its environment. */
  readonly env: Record<string, string> = { PATH: process.env.PATH!, HOME: this.home, TMPDIR: join(this.home, "tmp") };

  constructor(t: TestContext) {
    this.t = t;
    mkdirSync(this.project);
    mkdirSync(this.env.TMPDIR);
  }

  /** Adds to a file, whose path starts from the project. */
  append(file: string, content: string | Buffer): void {
    const path = resolve(this.project, file);
    mkdirSync(dirname(path), { recursive: true });
    appendFileSync(path, content);
  }

  private start(program: string, args: string[]) {
    const child = spawn(program, args, {
      cwd: this.project,
      env: this.env,
      stdio: ["ignore", "pipe", "pipe"],
      detached: true,
    });
    // Agents start programs of their own, which ending the group takes along.
    const stop = () => {
      try {
        process.kill(-child.pid!, "SIGKILL");
      } catch {
        // The group has ended by itself.
      }
    };
    this.t.after(stop);
    return { child, stop };
  }

  async run(program: string, args: string[]): Promise<Outcome> {
    const { child, stop } = this.start(program, args);
    const timer = setTimeout(stop, 120_000).unref();
    const exited = once(child, "exit").finally(stop);
    const [[status], stdout, stderr] = await Promise.all([exited, text(child.stdout), text(child.stderr)]);
    clearTimeout(timer);
    return { status, stdout, stderr };
  }

  async output(program: string, args: string[]): Promise<string> {
    const { status, stdout, stderr } = await this.run(program, args);
    assert.equal(status, 0, `${program} failed:\n${stdout}\n${stderr}`);
    return stdout;
  }

  /** Starts `server` unless the client will, and gives what `install` printed. */
  async install(client: string[], transport: Transport, [server, ...options]: string[]): Promise<string> {
    if (transport === "token") this.env.MCP_API_KEY = TOKEN;
    const how = transport === "stdio" ? ["--stdio", ...options] : ["--port", await this.serve([server, ...options])];
    return this.output(server, ["install", ...client, "--name", "toolrack", ...how]);
  }

  /** Serves HTTP until the test ends, and gives the port. */
  async serve([server, ...options]: string[]): Promise<string> {
    const { child } = this.start(server, ["serve", "--port", "0", ...options]);
    const log: string[] = [];
    return new Promise((resolve, reject) => {
      createInterface(child.stderr)
        .on("line", (line) => {
          log.push(line);
          const port = /listening on http:\/\/[\d.]+:(\d+)/.exec(line)?.[1];
          if (port) resolve(port);
        })
        .on("close", () => reject(new Error(`${server} stopped at start-up:\n${log.join("\n")}`)));
    });
  }
}
