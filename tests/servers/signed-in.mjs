// Finds a gateway's issuer with the official TypeScript client, gets a token there, and calls. Usage: node signed-in.mjs URL
import { ClientCredentialsProvider } from "@modelcontextprotocol/sdk/client/auth-extensions.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const authProvider = new ClientCredentialsProvider({ clientId: "agent", clientSecret: "secret", scope: "tools" });
const client = new Client({ name: "test", version: "1" });
await client.connect(new StreamableHTTPClientTransport(new URL(process.argv[2]), { authProvider }));
console.log(JSON.stringify(await client.callTool({ name: "connection_call", arguments: { name: "api__read" } })));
await client.close();
