// Has the official parser read AsyncAPI documents, and prints what it found in each as JSON.
const { readFileSync } = require("node:fs");
const { Parser } = require("@asyncapi/parser");

async function check(path) {
  const text = readFileSync(path, "utf8");
  const { document, diagnostics } = await new Parser().parse(text);
  const problems = diagnostics.filter((d) => d.severity <= 1).map((d) => `${d.path.join("/")}: ${d.message}`);
  const messages = document ? document.allMessages().all().map((message) => message.name()) : [];
  // ECMA-262 is stricter about escapes with the flag u, and about ranges without it.
  JSON.parse(text, (key, value) => {
    if (key === "pattern") ["", "u"].forEach((flags) => new RegExp(value, flags));
    return value;
  });
  return [path, { problems, messages }];
}

Promise.all(process.argv.slice(2).map(check)).then((results) => console.log(JSON.stringify(Object.fromEntries(results))));
