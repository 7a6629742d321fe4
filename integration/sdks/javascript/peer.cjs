// A peer on the JavaScript SDK. See ../doc.go.
const http = require("node:http");
const { buffer } = require("node:stream/consumers");
const { CloudEvent, HTTP } = require("cloudevents");

function describe(event) {
  const { data, data_base64: base64, ...rest } = event;
  const attributes = Object.entries(rest).filter(([, value]) => value !== undefined);
  // In a batch the SDK leaves base64 as it is.
  const encoded = rest.datacontentencoding ? data : base64;
  const bytes = encoded ? Buffer.from(encoded, "base64") : Buffer.from(ArrayBuffer.isView(data) ? data : JSON.stringify(data));
  return {
    attributes: Object.fromEntries(attributes.map(([name, value]) => [name, String(value)])),
    data: bytes.toString("base64"),
  };
}

function build({ attributes, data }, mode) {
  const bytes = Buffer.from(data, "base64");
  if (attributes.datacontenttype === "application/json") {
    return new CloudEvent({ ...attributes, data: JSON.parse(bytes) });
  }
  if (attributes.specversion === "0.3" && mode !== "binary") {
    // Given bytes, the SDK would write data_base64, which 0.3 does not have.
    return new CloudEvent({ ...attributes, datacontentencoding: "base64", data });
  }
  return new CloudEvent({ ...attributes, data: bytes });
}

function messages({ mode, events }) {
  if (mode !== "batch") {
    return events.map((event) => HTTP[mode](build(event, mode)));
  }
  // The SDK reads batches, and leaves it to its users to write the brackets.
  const body = `[${events.map((event) => HTTP.structured(build(event, mode)).body)}]`;
  return [{ headers: { "content-type": "application/cloudevents-batch+json" }, body }];
}

async function send(order) {
  for (const message of messages(order)) {
    const response = await fetch(order.target, { method: "POST", ...message });
    if (!response.ok) throw new Error(await response.text());
  }
}

const server = http.createServer(async (request, response) => {
  try {
    const body = await buffer(request);
    if (request.url === "/send") {
      await send(JSON.parse(body));
    } else {
      const isText = request.headers["content-type"].includes("json");
      const events = HTTP.toEvent({ headers: request.headers, body: isText ? body.toString() : body });
      [events].flat().forEach((event) => console.log(JSON.stringify(describe(event))));
    }
    response.writeHead(204).end();
  } catch (error) {
    response.writeHead(400).end(String(error));
  }
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
