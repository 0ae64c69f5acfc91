// Given to `tape --require`. See test_events.cjs.
"use strict";

const { inspect } = require("node:util");
const { ObservedTest, innermost, requireInProject } = require("./test_events.cjs");

/** For what the tests have left running, such as a server that a skipped test would have closed. */
const GRACE_MILLIS = 1000;
const later = setTimeout;
const tape = requireInProject("tape");
const { run } = tape.Test.prototype;
/** @type {WeakMap<object, ObservedTest>} */
const parents = new WeakMap();
let hasTests = false;

/** @this {any} */
tape.Test.prototype.run = function () {
  if (!hasTests) tape.onFinish(() => later(() => process.exit(), GRACE_MILLIS).unref());
  hasTests = true;
  const test = new ObservedTest(this.name, parents.get(this));
  if (!test.isNeeded) this._skip = true;
  if (this._skip || !this._cb) test.skip();
  else observe(this, test);
  return run.call(this);
};

/**
 * @param {any} t
 * @param {ObservedTest} test
 */
function observe(t, test) {
  t.on("test", (/** @type {object} */ subtest) => parents.set(subtest, test));
  // Before tape's own listener, which starts the next subtest.
  t.prependOnceListener("end", () => test.end());
  t.on("result", (/** @type {any} */ result) => {
    if (typeof result !== "string" && !result.ok && !result.todo) recordFailure(test, result);
  });
  // The failures of a test that is still to do are expected, so its end is no pass.
  if (t._todo) test.skip();
  const body = t._cb;
  /** @param {unknown[]} args */
  t._cb = (...args) => {
    try {
      return body.apply(t, args);
    } catch (thrown) {
      // tape would let the process die, and every later test with it.
      test.fail(stackOf(thrown));
      t.fail(stackOf(thrown));
      if (!t.calledEnd) t.end();
    }
  };
  test.start();
}

/**
 * @param {ObservedTest} test
 * @param {any} result
 */
function recordFailure(test, { name, operator, ...result }) {
  const limit = operator === "fail" && / timed out after (\d+)ms$/.exec(name)?.[1];
  const caught = operator === "error" ? result.error : /throw/i.test(operator) && result.actual;
  const values = "expected" in result ? { expected: result.expected, actual: result.actual } : {};
  if (limit) test.timeOut(Number(limit));
  else test.fail(caught?.stack ? stackOf(caught) : stackOfAssertion(name, values));
}

/**
 * @param {any} thrown
 * @returns {string}
 */
function stackOf(thrown) {
  return typeof thrown?.stack === "string" ? thrown.stack : `Error: ${inspect(thrown)} was thrown`;
}

/**
 * A stack for the assertion that is failing at this moment.
 * @param {unknown} message
 * @param {Record<string, unknown>} values what it compared
 */
function stackOfAssertion(message, values) {
  const shown = Object.entries(values).map(([label, value]) => `\n${label}: ${inspect(value, { depth: 20, compact: true })}`);
  return `AssertionError: ${message}${shown.join("")}${(new Error().stack ?? "").replace(/^.*/, "")}`;
}

process.on("uncaughtExceptionMonitor", (thrown) => {
  if (process.listenerCount("uncaughtException") === 0) innermost()?.fail(stackOf(thrown));
});
process.on("exit", (status) => {
  if (status === 0 && !hasTests) console.log("# no tests found");
});
