// What operation search puts first, on real descriptions.
import assert from "node:assert/strict";
import { test } from "node:test";
import { connect } from "./client.ts";

const FIRST: Record<string, Record<string, string>> = {
  "stripe-2022.json": {
    "create a customer": "POST /v1/customers",
    "list customers": "GET /v1/customers",
    "get a customer": "GET /v1/customers/{customer}",
    "update customer": "POST /v1/customers/{customer}",
    "remove a coupon": "DELETE /v1/coupons/{coupon}",
    "cancel a subscription": "DELETE /v1/subscriptions/{subscription_exposed_id}",
    "create a refund": "POST /v1/refunds",
    "finalize an invoice": "POST /v1/invoices/{invoice}/finalize",
    "confirm payment intent": "POST /v1/payment_intents/{intent}/confirm",
    "send an invoice": "POST /v1/invoices/{invoice}/send",
    "upload a file": "POST /v1/files",
    "new checkout session": "POST /v1/checkout/sessions",
    "list invocies": "GET /v1/invoices",
    PostPayouts: "POST /v1/payouts",
  },
  "netbox.yaml": {
    "list devices": "GET /api/dcim/devices/",
    "create an IP address": "POST /api/ipam/ip-addresses/",
    "delete a site": "DELETE /api/dcim/sites/{id}/",
    "get a rack": "GET /api/dcim/racks/{id}/",
    "list virtual machines": "GET /api/virtualization/virtual-machines/",
    "available IPs in a prefix": "GET /api/ipam/prefixes/{id}/available-ips/",
  },
  "kubernetes.json": {
    "list pods in a namespace": "GET /api/v1/namespaces/{namespace}/pods",
    "read pod logs": "GET /api/v1/namespaces/{namespace}/pods/{name}/log",
    "create a config map": "POST /api/v1/namespaces/{namespace}/configmaps",
    "delete a node": "DELETE /api/v1/nodes/{name}",
  },
  "discord.json": {
    "send a message to a channel": "POST /channels/{channel_id}/messages",
    "list guild members": "GET /guilds/{guild_id}/members",
    "ban a user": "PUT /guilds/{guild_id}/bans/{user_id}",
    "delete a channel": "DELETE /channels/{channel_id}",
  },
  "qdrant.json": {
    "create a collection": "PUT /collections/{collection_name}",
    "upsert points": "PUT /collections/{collection_name}/points",
    "list collections": "GET /collections",
  },
};

for (const [file, expected] of Object.entries(FIRST)) {
  test(`${file}: the operation that was meant comes first`, async (t) => {
    // Nothing is called, so nothing needs to listen at the base URL.
    const options = ["--openapi", `${process.env.SHARED}/openapi/${file}`, "--base-url", "http://127.0.0.1:0"];
    const api = await connect(t, [...options, "--allow-writes"]);
    const found: Record<string, string> = {};
    for (const query of Object.keys(expected)) {
      const { operations } = await api.call("search_operations", { query });
      assert.ok(JSON.stringify(operations).length < 3000);
      found[query] = operations[0].endpoint;
    }
    assert.deepEqual(found, expected);
  });
}
