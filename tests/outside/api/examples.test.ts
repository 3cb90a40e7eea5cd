// The two examples. The suite's script starts their mock APIs and sets the variables they read.
import assert from "node:assert/strict";
import { test } from "node:test";
import { serve } from "../server.ts";
import { connect } from "./client.ts";

const ORDERS = `${process.env.EXAMPLES}/orders`;

test("projects: the mapping file's tools work together", async (t) => {
  const api = await connect(t, ["--config", "examples/projects/toolrack.toml"]);
  const project = await api.call("create_project", { name: "Launch", template: "kanban" });
  assert.equal(project.status, 201);
  assert.equal((await api.call("create_project", { name: "Empty" })).body.template, "blank");
  assert.match(await api.refusal("create_project", { name: "x", template: "gantt" }), /blank.*kanban.*scrum/);

  const [task] = (await api.call("search_tasks", { project_id: project.body.id, query: "the board" })).body;
  await api.call("update_task_status", { task_id: task.id, status: "done" });
  assert.deepEqual((await api.call("search_tasks", { status: "done" })).body, [{ ...task, status: "done" }]);
});

for (const transport of ["stdio", "HTTP"]) {
  test(`orders over ${transport}`, async (t) => {
    const api = await connect(t, transport === "HTTP" ? (await serve(t, ORDERS)).url : [], ORDERS);
    const tools = (await api.tools()).map((tool) => [tool.name, tool.annotations?.destructiveHint]);
    assert.deepEqual(tools, [["cancel_order", true], ["get_order", false], ["list_orders", false]]);

    assert.equal((await api.call("get_order", { orderId: "ord_1a2b3c" })).item, "Desk lamp");
    assert.match(await api.refusal("get_order", { orderId: "42" }), /orderId: order ids look like ord_1a2b3c/);
    assert.equal((await api.call("list_orders")).orders.length, 3);
    const { orders } = await api.call("list_orders", { status: "shipped" });
    assert.deepEqual(orders.map((order: any) => order.id), ["ord_4d5e6f"]);

    assert.match(await api.refusal("cancel_order", { orderId: "ord_1a2b3c", confirm: false }), /confirm: must be true/);
    assert.match(await api.refusal("cancel_order", { orderId: "ord_4d5e6f", confirm: true }), /already shipped; start a return/);
    assert.equal((await api.call("cancel_order", { orderId: "ord_1a2b3c", confirm: true })).status, "cancelled");
  });
}

test("orders: a wrong key is refused in the API's words", async (t) => {
  const api = await connect(t, (await serve(t, ORDERS, { ORDERS_API_KEY: "another-key" })).url);
  assert.match(await api.refusal("list_orders", {}), /401.*The API key is wrong/);
});
