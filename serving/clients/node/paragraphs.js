// Running text for a model that takes one sentence at a time. It runs in Node and in browsers.

// Intl.Segmenter ends a sentence after a title, after an initial, and at the "?" inside a link.
const NO_END = /(?<!\S)(?:Mrs?|Ms|Mme|Dr|Prof|St|\p{Lu})\. +$|[?!]$/u;
// It ends none before a lower-case word. A list mark is split off too, as the model would drop it.
const MISSED_END = /(?<=\p{Ll}{3}\.\s+)(?=\p{Ll})|(?<=^\s*[-*•]\s)/u;
const BATCH_SIZE = 8;

/**
 * Translate every sentence of a text. Line breaks, indentation, list marks and parts with no letters are kept.
 *
 * @param {import("./translator.js").Translator} translator
 * @param {string} text
 * @param {(done: number, total: number) => void} onProgress is told the count of sentences after each batch
 * @throws {RangeError} if a sentence is longer than the model reads, as its end would be lost
 * @example await translateText(translator, "It is late. I am tired.\n\nGood night.")
 */
export async function translateText(translator, text, onProgress = () => {}) {
  const { source_lang, max_source_tokens } = translator.manifest;
  const parts = splitSentences(text, source_lang);
  const sentences = [...new Set(parts.map((part) => part.trim()).filter((part) => /\p{L}/u.test(part)))];
  const tooLong = sentences.find((sentence) => translator.encodeWhole(sentence).length > max_source_tokens);
  if (tooLong) {
    const start = [...tooLong].slice(0, 30).join("");
    throw new RangeError(`The sentence that starts “${start}” is too long for the model. Split it and try again.`);
  }
  const translations = new Map();
  for (let start = 0; start < sentences.length; start += BATCH_SIZE) {
    const batch = sentences.slice(start, start + BATCH_SIZE);
    (await translator.translate(batch)).forEach((found, index) => translations.set(batch[index], found));
    onProgress(translations.size, sentences.length);
  }
  return parts
    .map((part, index) => {
      const whole = part.replace(part.trim(), (sentence) => translations.get(sentence) ?? sentence);
      // Chinese and Japanese have no space between sentences, which their translations may need.
      return /[。！？]$/.test(part) && /[.!?]$/.test(whole) && /^\S/.test(parts[index + 1] ?? "") ? `${whole} ` : whole;
    })
    .join("");
}

/** The sentences of a text, each with the white space around it, so that they join to give the text. */
function splitSentences(text, language) {
  // A run's language may be any label, and Intl takes only a code.
  const segmenter = new Intl.Segmenter(language?.match(/^[a-z]{2,3}(?![a-z])/i)?.[0], { granularity: "sentence" });
  const parts = [];
  for (const { segment } of segmenter.segment(text)) {
    const goesOn = NO_END.test(parts.at(-1) ?? "");
    parts.push(...(goesOn ? parts.pop() + segment : segment).split(MISSED_END));
  }
  return parts;
}
