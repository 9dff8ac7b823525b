"""A FastMCP server on loopback. Usage: python python_server.py http|sse PORT"""

import sys
from dataclasses import dataclass

from fastmcp import FastMCP
from fastmcp.exceptions import ToolError

server = FastMCP("shapes")


@dataclass
class Size:
    width: int
    height: int


@server.tool
def double(size: Size) -> Size:
    """Doubles a size."""
    return Size(2 * size.width, 2 * size.height)


@server.tool
def refuse(reason: str) -> str:
    """Always fails."""
    raise ToolError(reason)


server.run(transport=sys.argv[1], host="127.0.0.1", port=int(sys.argv[2]), show_banner=False)
