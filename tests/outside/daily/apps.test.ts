// The help desk's MCP App in headless Chromium, under the official host. URL is a running help desk.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { after, test, type TestContext } from "node:test";
import { build } from "esbuild";
import { chromium } from "playwright-core";

const url = process.env.URL;
const host = await build({ entryPoints: [`${import.meta.dirname}/apps-host.ts`], bundle: true, write: false });
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
after(() => browser.close());

async function invoke(tenant: string, tool: string, input: object): Promise<any> {
  const headers = { "content-type": "application/json", "x-tenant": tenant };
  const reply = await fetch(`${url}/invoke/${tool}`, { method: "POST", headers, body: JSON.stringify(input) });
  assert.equal(reply.status, 200);
  return reply.json();
}

/** Every test also fails on a script error or a breach of the policy. */
async function openBoard(t: TestContext, mode: "auto" | "legacy", tenant: string, input = {}) {
  const page = await browser.newPage();
  page.setDefaultTimeout(20_000);
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => /Content Security Policy|Failed to parse/.test(line.text()) && faults.push(line.text()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  // The host has the server's origin, so that its client needs no CORS.
  await page.route(`${url}/host`, (route) => route.fulfill({ contentType: "text/html", body: "<!doctype html><body>" }));
  await page.goto(`${url}/host`);
  await page.addScriptTag({ content: host.outputFiles[0].text });
  const shown = await page.evaluate(({ mode, tenant, input }) => window.show(mode, tenant, "list_tickets", input), { mode, tenant, input });
  return { page, shown, board: page.frameLocator("iframe") };
}

for (const [mode, revision] of [["auto", "2026-07-28"], ["legacy", "2025-11-25"]] as const) {
  test(`in ${revision} the page shows the tickets as text and closes one`, async (t) => {
    const tenant = randomUUID();
    const titles = ["No sound", "<b>Bold</b> &amp; <img src=x> show as tags"];
    for (const title of titles) await invoke(tenant, "open_ticket", { title });

    const { page, shown, board } = await openBoard(t, mode, tenant);
    assert.deepEqual(shown, { app: "helpdesk-board", revision });
    await board.getByText("2 open.").waitFor();
    assert.deepEqual(await board.locator("li span").allTextContents(), titles);
    assert.equal(await board.locator("body").evaluate(() => origin), "null", "the frame is sandboxed");
    await page.locator("iframe[height]").waitFor();

    await board.getByRole("button", { name: "Close" }).first().click();
    await board.getByText("Closed 1.").waitFor();
    assert.deepEqual(await board.locator("li span").allTextContents(), titles.slice(1));
    const { tickets } = await invoke(tenant, "list_tickets", {});
    assert.deepEqual(tickets.map((ticket: any) => ticket.title), titles.slice(1));
    await page.evaluate(() => window.tearDown());
  });
}

test("the page shows why a call failed", async (t) => {
  const { board } = await openBoard(t, "auto", randomUUID(), { limit: 0 });
  await board.getByRole("status").filter({ hasText: "limit" }).waitFor();
});
