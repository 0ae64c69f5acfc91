// The entry marker for JavaScript, preloaded into every Node process. It hangs on `process` because that is the one
// object which Jest hands on to the code under test.
"use strict";

const { appendFileSync } = require("node:fs");

const MAX_LOGGED_CALLS = 1000;
/** @type {Map<number, number>} */
const calls = new Map();

/**
 * Logs that a marked function was entered, and returns what to call when it is left.
 * @param {number} id
 * @returns {(() => void) | undefined}
 */
function breakerMark(id) {
  const count = calls.get(id) ?? 0;
  if (count >= MAX_LOGGED_CALLS) return undefined;
  calls.set(id, count + 1);
  appendFileSync("/breaker/out/trace", `+${id}\n`);
  return () => appendFileSync("/breaker/out/trace", `-${id}\n`);
}

Object.assign(process, { breakerMark });
