// The entry marker for JavaScript, preloaded into every Node process. It hangs on `process` because that is the one
// object which Jest hands on to the code under test.
"use strict";

const { appendFileSync } = require("node:fs");

const MAX_LOGGED_CALLS = 1000;
/** @type {Map<string, number>} */
const calls = new Map();

/**
 * Logs that a marked function was entered, and returns what to call when it is left.
 * @param {number} id
 * @returns {(() => void) | undefined}
 */
function breakerMark(id) {
  // Vitest may be running several test files at once.
  const file = Reflect.get(globalThis, "__vitest_worker__")?.filepath;
  const entry = file ? `${id} ${file}` : `${id}`;
  const count = calls.get(entry) ?? 0;
  if (count >= MAX_LOGGED_CALLS) return undefined;
  calls.set(entry, count + 1);
  appendFileSync("/breaker/out/trace", `+${entry}\n`);
  return () => appendFileSync("/breaker/out/trace", `-${entry}\n`);
}

Object.assign(process, { breakerMark });
