// node translate.js FOLDER [--web] < lines
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { parseArgs } from "node:util";

import { Translator } from "./translator.js";

const { values, positionals } = parseArgs({ options: { web: { type: "boolean" } }, allowPositionals: true });
if (positionals.length !== 1) {
  console.error("usage: node translate.js FOLDER [--web] < lines");
  process.exit(2);
}

process.env.ORT_DISABLE_TELEMETRY ??= "1";
const ort = await import(values.web ? "onnxruntime-web" : "onnxruntime-node");
const translator = await Translator.load(ort, (name) => readFile(join(positionals[0], name)));

async function answer(lines) {
  for (let start = 0; start < lines.length; start += 32) {
    console.log((await translator.translate(lines.slice(start, start + 32))).join("\n"));
  }
}

// Not readline, which would also end a line at a carriage return.
let unfinished = "";
for await (const chunk of process.stdin.setEncoding("utf8")) {
  const lines = (unfinished + chunk).split("\n");
  unfinished = lines.pop();
  await answer(lines);
}
if (unfinished) await answer([unfinished]);
