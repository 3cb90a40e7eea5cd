"""The official Python client, in both eras and over both transports."""

import os
import unittest

from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult, TextContent

REVISIONS = {"auto": "2026-07-28", "legacy": "2025-11-25"}


def places(program, url):
    stdio = StdioServerParameters(command=program, args=["stdio"], env={"RUST_LOG": "error"})
    return [(place, mode) for place in (url, stdio) for mode in REVISIONS]


SHIPPED = places(os.environ["TOOLRACK"], os.environ["SHIPPED_URL"])
FIXTURES = places(f"{os.environ['EXAMPLES']}/conformance", os.environ["FIXTURES_URL"])


def text_of(result):
    return "".join(block.text for block in result.content if isinstance(block, TextContent))


class PythonClient(unittest.IsolatedAsyncioTestCase):
    async def test_lists_the_tools_and_calls_one(self):
        for place, mode in SHIPPED:
            with self.subTest(place=place, mode=mode):
                async with Client(place, mode=mode, read_timeout_seconds=30) as client:
                    self.assertEqual(client.protocol_version, REVISIONS[mode])
                    listed = await client.list_tools()
                    greeting = await client.call_tool("greeter", {"name": "Zoë"})
                    refusal = await client.call_tool("greeter", {"name": ""})
                self.assertIn("reverseText", [tool.name for tool in listed.tools])
                self.assertEqual(greeting.structured_content, {"message": "Hello, Zoë!"})
                self.assertTrue(refusal.is_error)
                self.assertIn("name", text_of(refusal))

    async def test_follows_progress(self):
        steps: list[tuple[float, float]] = []

        async def record(progress, total, message):
            steps.append((progress, total))

        for place, mode in FIXTURES:
            with self.subTest(place=place, mode=mode):
                steps.clear()
                async with Client(place, mode=mode, read_timeout_seconds=30) as client:
                    await client.call_tool("test_tool_with_progress", progress_callback=record)
                self.assertEqual(steps, [(0, 100), (50, 100), (100, 100)])

    async def test_answers_a_form(self):
        asked: list[str] = []

        async def answer(context, params):
            asked.append(params.message)
            return ElicitResult(
                action="accept", content={"username": "a", "email": "a@example.com"}
            )

        for place, mode in FIXTURES:
            with self.subTest(place=place, mode=mode):
                asked.clear()
                async with Client(
                    place, mode=mode, read_timeout_seconds=30, elicitation_callback=answer
                ) as client:
                    result = await client.call_tool("test_elicitation", {"message": "Who are you?"})
                self.assertEqual(asked, ["Who are you?"])
                self.assertIn("a@example.com", text_of(result))
