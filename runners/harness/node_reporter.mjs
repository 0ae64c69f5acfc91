// A reporter for `node --test` that writes each result as one line of JSON. The built-in reporters flatten the error
// into text, in a shape that differs between versions of Node.

/**
 * @param {AsyncIterable<{type: string, data: any}>} events
 * @returns {AsyncGenerator<string>}
 */
export default async function* report(events) {
  for await (const { type, data } of events) {
    if (type !== "test:pass" && type !== "test:fail") continue;
    const { error, duration_ms: millis, type: kind } = data.details;
    const cause = error?.cause ?? error;
    const result = {
      name: data.name,
      file: data.file,
      suite: kind === "suite",
      nesting: data.nesting,
      skipped: Boolean(data.skip || data.todo),
      millis,
      failure: error && { type: error.failureType ?? "", stack: wellFormed(String(cause?.stack ?? cause)) },
    };
    yield `${JSON.stringify(result)}\n`;
  }
}

/**
 * Replaces lone surrogates, which a strict JSON reader refuses.
 * @param {string} text
 * @returns {string}
 */
function wellFormed(text) {
  return Buffer.from(text).toString();
}
