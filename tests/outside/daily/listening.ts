import type { ChildProcessWithoutNullStreams } from "node:child_process";

/** The address that a starting server prints. */
export function listeningUrl(child: ChildProcessWithoutNullStreams): Promise<string> {
  let log = "";
  return new Promise((resolve, reject) => {
    child.stderr.on("data", (chunk) => {
      log += chunk;
      const url = /listening on (http:\/\/[^\s/,]+)[\s/,]/.exec(log)?.[1];
      if (url) resolve(url);
    });
    child.on("exit", () => reject(new Error(`the server stopped:\n${log}`)));
  });
}
