// Searches and calls through a toolwire gateway with the official TypeScript client, and prints what it saw as JSON.
// Usage: node client.mjs accept|decline|none (URL | PROGRAM ARGUMENT...)
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [action, command, ...args] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" }, { capabilities: action === "none" ? {} : { elicitation: {} } });
const questions = [];
if (action !== "none") {
  client.setRequestHandler(ElicitRequestSchema, (request) => {
    questions.push(request.params.message);
    return { action, content: { approve: true } };
  });
}
await client.connect(
  command.startsWith("http")
    ? new StreamableHTTPClientTransport(new URL(command))
    : new StdioClientTransport({ command, args }),
);

const tools = (await client.listTools()).tools.map((tool) => tool.name);
const search = await client.callTool({ name: "connection_search", arguments: { query: "add a note" } });
const name = search.structuredContent.results[0].tool;
const call = await client.callTool({ name: "connection_call", arguments: { name, input: { body: { text: "hi" } } } });
console.log(JSON.stringify({ tools, name, call, questions }));
await client.close();
