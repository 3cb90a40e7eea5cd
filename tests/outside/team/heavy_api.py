"""An API and a web site whose answers are very large. It prints its port, and serves loopback."""

import asyncio
import gzip
from contextlib import suppress

LIST = b"[" + b"1," * 30_000_000 + b"1]"
ANSWERS = {
    b"/list": (b"application/json", LIST),
    b"/unstated": (b"application/json", LIST),
    b"/bomb": (b"application/json\r\nContent-Encoding: gzip", gzip.compress(b" " * 300_000_000)),
    b"/packed": (b"application/json\r\nContent-Encoding: gzip", gzip.compress(LIST, 1)),
    b"/table": (b"text/html", b"<table>" + b"<tr><td>1<td>2<td>3<td>4" * 85_000),
}
PIECE = 1 << 16


async def answer(reader, writer):
    with suppress(OSError, asyncio.IncompleteReadError):
        path = (await reader.readuntil(b"\r\n\r\n")).split()[1]
        kind, body = ANSWERS[path]
        length = b"" if path == b"/unstated" else b"Content-Length: %d\r\n" % len(body)
        writer.write(
            b"HTTP/1.1 200 OK\r\nConnection: close\r\n%sContent-Type: %s\r\n\r\n" % (length, kind)
        )
        for start in range(0, len(body), PIECE):
            writer.write(body[start : start + PIECE])
            await writer.drain()
    writer.close()


async def main():
    server = await asyncio.start_server(answer, "127.0.0.1", 0, backlog=2048)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


asyncio.run(main())
