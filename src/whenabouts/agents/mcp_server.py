"""A toolkit as an MCP server. Only this module imports `mcp`."""

import asyncio
import json
from importlib.metadata import version
from typing import Any, TextIO

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from whenabouts.agents import Toolkit

_READ_ONLY = ("preview", "list", "history")
# `schedule` is one of these because it overwrites a job of the same name.
_DESTRUCTIVE = ("schedule", "cancel")


def serve(toolkit: Toolkit, requests: TextIO, answers: TextIO) -> None:
    """Answer the requests until they end."""
    server = _server_for(toolkit)

    async def run() -> None:
        async with stdio_server(anyio.wrap_file(requests), anyio.wrap_file(answers)) as streams:
            reader, writer = streams
            await server.run(reader, writer, server.create_initialization_options())

    try:
        asyncio.run(run())
    except* BrokenPipeError:
        pass  # The client has gone without waiting for an answer.


def _server_for(toolkit: Toolkit) -> Server[Any]:
    # `MCPServer` would check the arguments itself, and drop unknown ones in silence. This class
    # passes them on untouched, so the model gets the toolkit's own errors.
    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_tool(each) for each in toolkit.definitions()])

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        answer = await asyncio.to_thread(toolkit.call, call.name, call.arguments or {})
        return types.CallToolResult(
            content=[types.TextContent(text=json.dumps(answer, ensure_ascii=False))],
            structured_content=answer,
            is_error="error" in answer,
        )

    return Server(
        "whenabouts",
        version=version("whenabouts"),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _tool(definition: dict[str, Any]) -> types.Tool:
    annotations = types.ToolAnnotations(
        read_only_hint=definition["name"] in _READ_ONLY,
        destructive_hint=definition["name"] in _DESTRUCTIVE,
        open_world_hint=False,
    )
    return types.Tool(**definition, annotations=annotations)
