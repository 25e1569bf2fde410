// What each bit of the output `warnings` means, from the lowest on.
export const WARNINGS = {
  cut: "A sentence was too long for the model, so its end was not translated.",
  limit: "A translation reached its length limit, and may stop short or run on.",
  repeats: "The translation repeats itself.",
  number: "A number may have changed. Compare it with your text.",
  forced: "A link, tag or placeholder had to be forced in. Check that it is in the right place.",
  unsure: "The model is unsure of a sentence.",
  unreadable: "The text has characters that the model never saw.",
  untranslated: "Some words were left as they were.",
  too_long: "Nothing was translated, as the text is past 1,000,000 bytes.",
  no_language: "Nothing was translated. Start the text with the tag of a language, such as >>fr<<.",
};

/**
 * The best translation of each text. It runs in Node and in browsers.
 *
 * @param ort onnxruntime-node or onnxruntime-web
 * @param session that runtime's session for text.onnx
 * @param {string[]} texts each may have many lines
 * @returns {Promise<{text: string, warnings: string[], confidence: number}[]>} with the keys of `WARNINGS`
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
    warnings: Object.keys(WARNINGS).filter((_, bit) => found.warnings.data[row] >> bit & 1),
    confidence: found.confidence.data[row],
  }));
}
