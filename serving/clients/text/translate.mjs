/**
 * The best translation of each text. It runs in Node and in browsers.
 *
 * @param ort onnxruntime-node or onnxruntime-web
 * @param session that runtime's session for text.onnx
 * @param {string[]} texts
 * @returns {Promise<{text: string, cut: boolean}[]>} `cut` says that the source or the output was too long
 */
export async function translate(ort, session, texts) {
  const rows = texts.map((text) => new TextEncoder().encode(text));
  const width = rows.reduce((longest, row) => Math.max(longest, row.length), 1);
  const bytes = new Uint8Array(rows.length * width);
  rows.forEach((row, index) => bytes.set(row, index * width));
  const found = await session.run({ text: new ort.Tensor("uint8", bytes, [rows.length, width]) });
  const { data, dims: [, length] } = found.translation;
  return texts.map((_, row) => ({
    text: new TextDecoder().decode(data.subarray(row * length, (row + 1) * length).filter((byte) => byte)),
    cut: Boolean(found.source_truncated.data[row] || found.truncated.data[row * found.truncated.dims[1]]),
  }));
}
