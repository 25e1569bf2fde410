// node node.mjs text.onnx < lines. It needs only onnxruntime-node.
import { text } from "node:stream/consumers";

import { translate } from "./translate.mjs";

process.env.ORT_DISABLE_TELEMETRY ??= "1";
const ort = await import("onnxruntime-node");
const session = await ort.InferenceSession.create(process.argv[2]);
const lines = (await text(process.stdin)).split(/\r?\n/);
if (!lines.at(-1)) lines.pop();
for (let start = 0; start < lines.length; start += 32) {
  for (const [row, found] of (await translate(ort, session, lines.slice(start, start + 32))).entries()) {
    console.log(found.text);
    if (found.warnings.length) console.error(`warning: line ${start + row + 1}: ${found.warnings}`);
  }
}
