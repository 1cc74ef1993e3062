// Offers an MCP server that speaks SSE as one on standard input and output. Arguments: the library's folder and the URL.
const [library, url] = process.argv.slice(1);
const { SSEClientTransport } = require(`${library}/dist/cjs/client/sse.js`);
const { StdioServerTransport } = require(`${library}/dist/cjs/server/stdio.js`);

const headers = JSON.parse(process.env.MCP_HEADERS);
const server = new SSEClientTransport(new URL(url), { requestInit: { headers } });
const agent = new StdioServerTransport();
server.onmessage = (message) => agent.send(message);
agent.onmessage = (message) => server.send(message);
process.stdin.on("end", () => process.exit());
server.start().then(() => agent.start());
