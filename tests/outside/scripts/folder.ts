// A folder of scripts. They are written here, so that no checkout can change their line ends.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { SHIPPED } from "../server.ts";

/** A stubborn script ignores signals, starts a child, and writes both process ids to a file. */
export const LANGUAGES = {
  sh: {
    extension: "sh",
    echo: `printf '<%s>' "$ARG_TEXT"`,
    stubborn: `trap '' TERM INT HUP
sleep 120 &
echo "$$ $!" > "$ARG_TEXT"
wait`,
  },
  python: {
    extension: "py",
    echo: `import json, sys
print(json.dumps(json.load(sys.stdin.buffer)))`,
    stubborn: `import os, pathlib, signal, subprocess
for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
    signal.signal(number, signal.SIG_IGN)
child = subprocess.Popen(["sleep", "120"], start_new_session=True)
pathlib.Path(os.environ["ARG_TEXT"]).write_text(f"{os.getpid()} {child.pid}\\n")
child.wait()`,
  },
  node: {
    extension: "mjs",
    echo: "process.stdin.pipe(process.stdout);",
    stubborn: `import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
for (const name of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(name, () => {});
const child = spawn("sleep", ["120"]);
writeFileSync(process.env.ARG_TEXT, process.pid + " " + child.pid + "\\n");`,
  },
};

export type Folder = { root: string; scripts: string };

/** Saves a script with no run bit and no #! line. It has one input, `text`. */
export function save({ scripts }: Folder, file: string, code: string, ...keys: string[]): void {
  const mark = file.endsWith(".mjs") ? "//" : "#";
  const header = ["--- toolrack", 'description = "A fixture."', 'inputs.text = "string"', ...keys, "---"];
  writeFileSync(join(scripts, file), [...header.map((line) => `${mark} ${line}`), code, ""].join("\n"));
}

export function makeFolder(t: TestContext): Folder {
  const root = mkdtempSync(join(tmpdir(), "Zoë's tools "));
  t.after(() => rmSync(root, { recursive: true }));
  const folder = { root, scripts: join(root, "scripts") };
  mkdirSync(folder.scripts);

  for (const [language, { extension, echo, stubborn }] of Object.entries(LANGUAGES)) {
    execFileSync(resolve(SHIPPED), ["new", `new_${language}`, "--lang", language], { cwd: root, stdio: "pipe" });
    const start = readFileSync(join(folder.scripts, `new_${language}.${extension}`), "utf8");
    writeFileSync(join(folder.scripts, `windows_${language}.${extension}`), `\uFEFF${start.replaceAll("\n", "\r\n")}`);
    save(folder, `echo_${language}.${extension}`, echo, "read_only = true");
    save(folder, `stubborn_${language}.${extension}`, stubborn);
  }
  save(folder, "late.sh", LANGUAGES.sh.stubborn, "timeout = 1");
  save(folder, "stubborn_job.sh", LANGUAGES.sh.stubborn, "long_running = true");
  // The test decides when this ends, so nothing depends on the machine's speed.
  save(folder, "gated.sh", `until [ -e "$ARG_TEXT" ]; do sleep 0.02; done; echo '{"rows":3}'`, "long_running = true");
  save(folder, "fails.sh", "echo half done; echo disk full >&2; exit 3");
  return folder;
}

/** The deadline only turns a hang into a message. */
export async function until(what: string, holds: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = Date.now() + 30_000;
  while (!(await holds())) {
    if (Date.now() > deadline) throw new Error(`gave up waiting until ${what}`);
    await sleep(10);
  }
}

function contents(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

/** The processes of a stubborn script, once it has started them. */
export async function started(file: string): Promise<string[]> {
  await until("the script has started", () => contents(file).endsWith("\n"));
  return contents(file).trim().split(" ");
}

/** A zombie counts as ended, since a container may have nothing that collects orphans. */
export function isRunning(pid: string): boolean {
  return /\) [^ZX] /.test(contents(`/proc/${pid}/stat`));
}

export function ended(pids: string[]): Promise<void> {
  return until(`processes ${pids.join(" and ")} have ended`, () => !pids.some(isRunning));
}
