// Has the official parser read an AsyncAPI document, and prints what it found as JSON.
const { readFileSync } = require("node:fs");
const { Parser } = require("@asyncapi/parser");

new Parser().parse(readFileSync(process.argv[2], "utf8")).then(({ document, diagnostics }) => {
  const faults = diagnostics.filter((d) => d.severity <= 1).map((d) => `${d.path.join("/")}: ${d.message}`);
  const types = document ? document.allMessages().all().map((message) => message.name()) : [];
  // ECMA-262 is stricter about escapes with the flag u, and about ranges without it.
  JSON.parse(readFileSync(process.argv[2], "utf8"), (key, value) => {
    if (key === "pattern") ["", "u"].forEach((flags) => new RegExp(value, flags));
    return value;
  });
  console.log(JSON.stringify({ faults, types }));
});
