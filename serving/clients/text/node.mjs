// node node.mjs text.onnx < lines. It needs only onnxruntime-node.
import { text } from "node:stream/consumers";

import { translate } from "./translate.mjs";

process.env.ORT_DISABLE_TELEMETRY ??= "1";
const ort = await import("onnxruntime-node");
const session = await ort.InferenceSession.create(process.argv[2]);
const lines = (await text(process.stdin)).match(/[^\n]*\n|[^\n]+/g) ?? [];
for (let start = 0; start < lines.length; start += 32) {
  for (const found of await translate(ort, session, lines.slice(start, start + 32))) console.log(found.text);
}
