// The marker for JavaScript, preloaded into every Node process. It hangs on `process` because that is the one object
// which Jest hands on to the code under test.
"use strict";

const { appendFileSync } = require("node:fs");
const { isMainThread } = require("node:worker_threads");

// Among many tests, it only matters whether each got there.
const isAmongOthers = "BREAKER_TRACE_ONCE" in process.env;
const MAX_LOGGED_CALLS = isAmongOthers ? 1 : 1000;
/** @type {Map<string, number>} */
const calls = new Map();
let running = process.env.BREAKER_TRACE_OWNER ?? "";

/**
 * Says which test is running, also to the programs that it starts. With no name, none is.
 * @param {string} file
 * @param {string} name
 */
function changeOwner(file, name) {
  running = process.env.BREAKER_TRACE_OWNER = `${file}\t${name}`;
}

/**
 * The running test's file and, among others, its name. Jest keeps them in the test's own global object.
 * @param {object} context
 * @returns {string}
 */
function owner(context) {
  const vitest = Reflect.get(globalThis, "__vitest_worker__");
  if (!isAmongOthers) return vitest?.filepath ?? running;
  if (vitest) {
    const titles = [];
    const test = vitest.current?.type === "suite" ? undefined : vitest.current;
    for (let task = test; task && !task.filepath; task = task.suite) titles.unshift(task.name);
    return `${vitest.filepath}\t${titles.join(" ")}`;
  }
  const jest = Reflect.get(context, Symbol.for("$$jest-matchers-object"))?.state;
  return jest?.testPath ? `${jest.testPath}\t${jest.currentTestName ?? ""}` : running;
}

/**
 * Logs that a marker was passed, and returns what to call when its function is left. If this function has been given
 * a `listener`, that is told instead.
 * @param {number} id
 * @param {object} context
 * @returns {(() => void) | undefined}
 */
function breakerMark(id, context = globalThis) {
  const listener = Reflect.get(breakerMark, "listener");
  if (listener) return void listener(id);
  const whose = owner(context);
  const entry = whose ? `${id} ${whose}` : `${id}`;
  const count = calls.get(entry) ?? 0;
  if (count >= MAX_LOGGED_CALLS) return undefined;
  calls.set(entry, count + 1);
  const line = entry.replace(/[\r\n]/g, " ");
  appendFileSync("/breaker/out/trace", `+${line}\n`);
  return isAmongOthers ? undefined : () => appendFileSync("/breaker/out/trace", `-${line}\n`);
}

// A test loads the rest of the harness through `breakerLoad`, which no runner transforms or mocks.
Object.assign(process, { breakerMark, breakerLoad: (/** @type {string} */ name) => require(`./${name}`) });
exports.changeOwner = changeOwner;

// `node --test` gives each file a process. A program that a test starts has an owner already.
const isTestFile = isMainThread && process.env.NODE_TEST_CONTEXT && !running;
if (isTestFile && !isAmongOthers) running = process.env.BREAKER_TRACE_OWNER = process.argv[1] ?? "";
if (isTestFile && isAmongOthers) {
  const { beforeEach, afterEach } = require("node:test");
  let depth = 0;
  changeOwner("", "");
  beforeEach((test) => void (depth++ === 0 && changeOwner("", test.name)));
  afterEach(() => void (--depth === 0 && changeOwner("", "")));
}

// Bun tells its hooks no name, so a test is known by its place in the order.
if (isAmongOthers && process.versions.bun && !running) {
  const { beforeEach, afterEach } = require(`${"bun"}:test`);
  let started = 0;
  changeOwner("", "");
  beforeEach(() => changeOwner("", `#${++started}`));
  afterEach(() => changeOwner("", ""));
}
