// `POST /invoke/greeter` as a plain Express route, validated by zod.
import express from "express";
import { z } from "zod";

const input = z.object({ name: z.string().min(1) });

const app = express().disable("etag").disable("x-powered-by");
app.post("/invoke/greeter", express.json(), (request, response) => {
  const { data, error } = input.safeParse(request.body);
  if (error) {
    response.status(400).json({ error: "invalid_input", issues: error.issues });
  } else {
    response.json({ message: `Hello, ${data.name}!` });
  }
});
app.listen(Number(process.env.PORT), "127.0.0.1");
