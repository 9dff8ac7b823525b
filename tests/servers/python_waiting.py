"""A FastMCP server on loopback whose tools take time or ask. Usage: python python_waiting.py PORT"""

import asyncio
import sys

from fastmcp import Context, FastMCP
from fastmcp_tasks import TasksExtension
from mcp.types import ElicitRequest, ElicitRequestFormParams, InputRequiredResult

server = FastMCP("waiting", instructions="Counts are in dozens.")
server.add_extension(TasksExtension())
counts = {"started": 0, "cancelled": 0, "booked": 0}
released = asyncio.Event()


@server.tool(task=True)
async def export() -> str:
    """Runs until it is released."""
    counts["started"] += 1
    try:
        await released.wait()
    except asyncio.CancelledError:
        counts["cancelled"] += 1
        raise
    return "exported"


@server.tool
async def release() -> None:
    """Lets every export end."""
    released.set()


@server.tool
def count() -> dict[str, int]:
    """Says what has happened."""
    return counts


@server.tool
async def book(ctx: Context) -> str | InputRequiredResult:
    """Books as many seats as the user says."""
    if not ctx.input_responses:
        form = {"type": "object", "properties": {"seats": {"type": "integer"}}, "required": ["seats"]}
        question = ElicitRequest(params=ElicitRequestFormParams(message="How many seats?", requested_schema=form))
        return InputRequiredResult(input_requests={"seats": question}, request_state="flight-7")
    answer = ctx.input_responses["seats"]
    if answer.action != "accept":
        return "nothing booked"
    counts["booked"] += 1
    return f"{answer.content['seats']} seats on {ctx.request_state}"


@server.resource("notes://today")
def today() -> str:
    """Today's note."""
    return "Buy milk."


@server.resource("notes://day/{day}")
def of_day(day: str) -> bytes:
    """The note of a day."""
    return day.encode()


server.run(transport="http", host="127.0.0.1", port=int(sys.argv[1]), show_banner=False)
