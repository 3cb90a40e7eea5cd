// The playground in headless Chromium, against fixture.rs. Set SCREENSHOTS to a folder to keep pictures.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { after, test, type TestContext } from "node:test";
import { promisify } from "node:util";
import { chromium, type BrowserContextOptions, type Page } from "playwright-core";
import { listeningUrl } from "./listening.ts";

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
after(() => browser.close());

async function serve(t: TestContext, env: Record<string, string> = {}, program = "playground_fixture") {
  const child = spawn(`${process.env.EXAMPLES}/${program}`, {
    env: { ...process.env, MCP_HTTP_PORT: "0", ...env },
  });
  t.after(() => child.kill("SIGKILL"));
  return { child, url: await listeningUrl(child) };
}

/** Every test also fails on a script error, a breach of the policy or a request to another origin. */
async function open(t: TestContext, url: string, options: BrowserContextOptions = {}) {
  const context = await browser.newContext({ permissions: ["clipboard-read", "clipboard-write"], ...options });
  const page = await context.newPage();
  page.setDefaultTimeout(20_000);
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => {
    if (!request.url().startsWith("data:") && new URL(request.url()).origin !== new URL(url).origin) faults.push(request.url());
  });
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  return page;
}

async function openTool(t: TestContext, tool: string, options: BrowserContextOptions = {}) {
  const { url } = await serve(t);
  const page = await open(t, `${url}/#${tool}`, options);
  await page.getByText("Live").waitFor();
  return page;
}

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const field = (page: Page, name: string) => page.getByLabel(name, { exact: true });
const listed = (page: Page) => page.locator("#tools .name").allTextContents();

async function answer(page: Page, status = "200 OK") {
  await page.locator("#outcome", { hasText: status }).waitFor();
  return (await page.locator("#result").textContent()) ?? "";
}

async function run(page: Page, status?: string) {
  await button(page, "Run").click();
  return answer(page, status);
}

async function photograph(page: Page, name: string) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });
}

async function fillOrder(page: Page, customer = "Ada") {
  await field(page, "customer").fill(customer);
  await field(page, "quantity").fill("3");
  await field(page, "shipping").selectOption("express");
}

test("the form sends each kind of field and the result shows with its timing", async (t) => {
  const page = await openTool(t, "place_order", { viewport: { width: 1280, height: 1000 } });
  await fillOrder(page);
  await field(page, "gift").check();
  await field(page, "insured").selectOption("false");
  await button(page, "Add").click();
  await field(page, "city").fill("London");
  for (const line of ["removed", "12 St James's Square"]) {
    await button(page, "Add item").click();
    await page.keyboard.type(line);
  }
  await button(page, "Remove item").first().click();
  await field(page, "extra").fill('{"floor": 2}');
  assert.deepEqual(JSON.parse(await run(page)), {
    customer: "Ada",
    quantity: 3,
    shipping: "express",
    gift: true,
    insured: false,
    address: { city: "London", lines: ["12 St James's Square"] },
    extra: { floor: 2 },
  });
  assert.match((await page.locator("#outcome").textContent()) ?? "", /\d m?s$/);
  await photograph(page, "form");
});

test("errors appear beside their fields, nested ones too, and go when mended", async (t) => {
  const page = await openTool(t, "place_order", { colorScheme: "dark" });
  await fillOrder(page, "");
  await button(page, "Add").click();
  await field(page, "city").fill("London");
  await button(page, "Add item").click();
  await page.keyboard.type("fine");
  await button(page, "Add item").click();
  await run(page, "400");
  const bad = page.locator("[aria-invalid=true]");
  const ids = [field(page, "customer"), field(page, "Item").nth(1)].map((input) => input.getAttribute("id"));
  assert.deepEqual(await bad.evaluateAll((inputs) => inputs.map((input) => input.id)), await Promise.all(ids));
  assert.equal(await page.locator("[aria-invalid=true] + .error:visible").count(), 2);
  await photograph(page, "errors-dark");
  await page.keyboard.type("Ada");
  await field(page, "Item").nth(1).fill("too");
  await run(page);
  assert.equal(await bad.count(), 0);
});

test("raw JSON and the form carry each other's values, with every digit", async (t) => {
  const page = await openTool(t, "place_order");
  await fillOrder(page);
  await field(page, "quantity").fill("18446744073709551615");
  await button(page, "JSON").click();
  const raw = field(page, "Arguments as JSON");
  const json = await raw.inputValue();
  await raw.fill(json.replace('"gift"', '"present"'));
  await button(page, "Form").click();
  await page.getByText("The form cannot show this JSON").waitFor();
  await raw.fill(json.replace("Ada", "Grace"));
  assert.match(await run(page), /"Grace",\s+"quantity": 18446744073709551615,/);
  await button(page, "Form").click();
  assert.equal(await field(page, "customer").inputValue(), "Grace");
  assert.equal(await field(page, "quantity").inputValue(), "18446744073709551615");
});

test("an image shows as an image", async (t) => {
  const page = await openTool(t, "draw");
  await run(page);
  const width = await page.locator("#result img").evaluate((image: HTMLImageElement) => image.decode().then(() => image.naturalWidth));
  assert.equal(width, 120);
});

test("progress shows while the tool runs, and a call can be cancelled", async (t) => {
  const page = await openTool(t, "wait");
  await button(page, "Run").click();
  await page.getByText("1 of 4 · waiting").waitFor();
  assert.equal(await page.locator("progress").evaluate((bar: HTMLProgressElement) => bar.position), 0.25);
  await photograph(page, "progress");
  await fetch(new URL("invoke/release", page.url()), { method: "POST" });
  assert.equal(await answer(page), "released");
  await button(page, "Run").click();
  await button(page, "Cancel").click();
  await answer(page, "cancelled");
});

test("a destructive tool runs only after a yes", async (t) => {
  const page = await openTool(t, "wipe");
  await button(page, "Run").click();
  await page.getByRole("dialog", { name: "Run wipe?" }).waitFor();
  await photograph(page, "confirm");
  await page.keyboard.press("Enter");
  await button(page, "Run").click();
  await page.keyboard.press("Escape");
  await button(page, "Run").click();
  await button(page, "Run it").click();
  assert.equal(await answer(page), "wiped 1 time(s)");
});

test("markup in descriptions, schemas and results stays text", async (t) => {
  const page = await openTool(t, "markup");
  const result = await run(page);
  assert.match(result, /^<img src=x/);
  for (const place of ["#description", ".help", "option:last-child"]) {
    assert.equal(await page.locator(place).textContent(), result);
  }
  assert.equal(await page.locator("#injected, img[src=x]").count(), 0);
});

test("it asks for the token, and its curl command works without holding the token", async (t) => {
  const env = { MCP_API_KEY: "a-key-for-this-test-0123456789" };
  const page = await open(t, `${(await serve(t, env)).url}/#place_order`);
  const token = page.locator("#token");
  await token.fill("wrong");
  await token.press("Enter");
  await page.getByText("did not accept that token").waitFor();
  await token.fill(env.MCP_API_KEY);
  await token.press("Enter");
  const customer = `it's "$(echo Ada)" \\ \`id\` 日本`;
  await fillOrder(page, customer);
  const shown = JSON.parse(await run(page));
  await button(page, "Copy as curl").click();
  await button(page, "Copied").waitFor();
  const command = await page.evaluate(() => navigator.clipboard.readText());
  assert.ok(!command.includes(env.MCP_API_KEY));
  const { stdout } = await promisify(execFile)("sh", ["-c", command], { env: { ...process.env, ...env } });
  assert.deepEqual(JSON.parse(stdout), shown);
  assert.equal(shown.customer, customer);
});

test("it follows a changing menu and a restart, keeping what was typed", async (t) => {
  const { child, url } = await serve(t);
  const page = await open(t, `${url}/#place_order`);
  await fillOrder(page);
  await page.getByText("Live").waitFor();
  await fetch(`${url}/invoke/grow`, { method: "POST" });
  await page.getByRole("link", { name: "grown" }).waitFor();
  child.kill();
  await once(child, "exit");
  await page.getByText("Reconnecting").waitFor();
  await serve(t, { MCP_HTTP_PORT: new URL(url).port, FILLER_TOOLS: "1" });
  await page.getByRole("link", { name: "filler_0" }).waitFor();
  assert.ok(!(await listed(page)).includes("grown"));
  assert.equal(JSON.parse(await run(page)).customer, "Ada");
});

test("among 1,000 tools, one is found and run by keyboard alone", async (t) => {
  const page = await open(t, (await serve(t, { FILLER_TOOLS: "1000" })).url);
  await page.getByText("Live").waitFor();
  assert.ok((await listed(page)).length > 1000);
  await page.keyboard.press("/");
  await page.keyboard.type("FILLER _99");
  assert.equal((await listed(page)).length, 11);
  for (const key of ["ArrowDown", "ArrowDown", "Enter", "Enter"]) await page.keyboard.press(key);
  assert.equal(await answer(page), "990");

  await page.keyboard.press("/");
  await page.keyboard.type("order");
  await page.keyboard.press("Enter");
  await page.keyboard.type("Ada");
  for (const key of ["Tab", "2", "Tab", "ArrowDown", "Tab", "Space", "Control+Enter"]) await page.keyboard.press(key);
  const { customer, quantity, shipping, gift } = JSON.parse(await answer(page));
  assert.deepEqual([customer, quantity, shipping, gift], ["Ada", 2, "standard", true]);
});

test("a phone shows the list or one tool, with nothing off the side", async (t) => {
  const page = await openTool(t, "", { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true });
  await photograph(page, "phone-list");
  await page.getByRole("link", { name: "place_order" }).tap();
  await fillOrder(page, "Ada".repeat(60));
  await run(page);
  await photograph(page, "phone-tool");
  assert.equal(await page.locator("nav").isVisible(), false);
  const overflows = await page.locator("html, main").evaluateAll((boxes) => boxes.map((box) => box.scrollWidth > 360));
  assert.deepEqual(overflows, [false, false]);
  await page.getByText("All tools").tap();
  await field(page, "Search tools").waitFor();
});

test("it is light or dark as the system is, until it is switched", async (t) => {
  const page = await openTool(t, "draw", { colorScheme: "dark" });
  const isDark = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)) < 128);
  assert.equal(await isDark(), true);
  await button(page, "Switch between light and dark").click();
  await page.reload();
  assert.equal(await isDark(), false);
});

test("it works where the routes are mounted under a prefix", async (t) => {
  const page = await open(t, `${(await serve(t, {}, "mounted")).url}/agent/`);
  await page.getByText("Live").waitFor();
  assert.match((await page.locator("#route").textContent()) ?? "", /^POST \/agent\/invoke\//);
});

test("another page cannot frame it", async (t) => {
  const { url } = await serve(t);
  const host = createServer((_, response) => response.setHeader("Content-Type", "text/html").end(`<iframe src="${url}/"></iframe>`));
  await once(host.listen(0, "127.0.0.1"), "listening");
  const page = await browser.newPage();
  t.after(() => page.close().then(() => host.close()));
  await page.goto(`http://127.0.0.1:${(host.address() as AddressInfo).port}/`);
  assert.match(page.frames()[1].url(), /^chrome-error:/);
});
