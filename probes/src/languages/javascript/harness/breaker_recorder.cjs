// Records what the variants of a project's tests look at, in place of asserting anything of it.
//
// Each line of the request names a variant, its seed and its time limit in milliseconds. A variant adds one line of
// JSON to the reply when it starts, and another when it ends.
"use strict";

// Bound now, because a test may replace them.
const { openSync, readFileSync, writeSync } = require("node:fs");
const { eventLoopUtilization } = require("node:perf_hooks").performance;
const { clearTimeout, setTimeout } = require("node:timers");
const { Worker } = require("node:worker_threads");
const { attempt: unlessItThrows, content } = require("./breaker_values.cjs");
const now = process.hrtime.bigint;

/** @typedef {import("./breaker_values.cjs").Content} Content */
/** @typedef {{is: string, type?: string, content?: Content, error?: string, message?: string}} Observation */
/** @typedef {{looks: [number, Observation[]][], entered: Set<number>, count: () => void}} Running */
/**
 * @typedef {object} Ending how a test says that it is done
 * @property {number} [done] the position of the function that it calls
 * @property {boolean} [waits] whether it calls `end` or `plan` on its first argument
 * @property {boolean} [mustEnd] whether its runner waits for `end`
 */

const MAX_LOOKS = 200;
// The other variants of a seed are left out once this many have hung.
const MAX_HANGS = 2;
// Less than any runner waits for a test.
const MAX_WAIT_MILLIS = 4000;
// A process that is at work for less than this share of this time is waiting for something.
const [IDLE_SHARE, IDLE_MILLIS] = [0.05, 1500];
// These differ from one reply to the next, or with any difference in the body.
const CHANGING_HEADERS = ["date", "etag", "expires", "last-modified"];
const FAULTS = /** @type {const} */ (["uncaughtException", "unhandledRejection"]);

const lines = readFileSync("/breaker/out/request", "utf8").split("\n");
const wanted = new Map(lines.map((line) => line.split(" ").map(Number)).map(([id, ...rest]) => [id, rest]));
const reply = openSync("/breaker/out/reply", "a");
/** @type {Map<number, number>} by seed */
const hangs = new Map();
/** @type {Running | undefined} */
let running;
/** @type {bigint | undefined} */
let lastEnd;
/** @type {Set<number>} the variants that the runner has been given, and has not run yet */
const unfinished = new Set();
/** @type {NodeJS.Timeout | undefined} */
let idleTimer;
Reflect.get(process, "breakerMark").listener = (/** @type {number} */ id) => running?.entered.add(id);

/**
 * Runs on a thread of its own, from its source text. Nothing can interrupt a loop, so it reports one and ends the process.
 * @param {typeof import("node:fs")} fs
 * @param {Int32Array} pulse how many variants have started, the number of the last, and its limit while it runs
 */
function watch(fs, pulse) {
  for (let count = 0, since = 0; ; Atomics.wait(pulse, 3, 0, 50)) {
    if (Atomics.load(pulse, 0) !== count) [count, since] = [Atomics.load(pulse, 0), Date.now()];
    if (Atomics.load(pulse, 2) === 0 || Date.now() - since < pulse[2]) continue;
    fs.appendFileSync("/breaker/out/reply", `${JSON.stringify({ variant: pulse[1], run: { end: { is: "hang" } } })}\n`);
    process.kill(process.pid, "SIGKILL");
  }
}

const pulse = new Int32Array(new SharedArrayBuffer(16));
const watchdog = `(${watch})(require("node:fs"), require("node:worker_threads").workerData)`;
new Worker(watchdog, { eval: true, workerData: pulse, execArgv: [] }).unref();

/**
 * JSON is compared field by field, so that one which holds a time or an id costs no other.
 * @param {any} data
 * @param {number} depth
 * @returns {Content}
 */
function fields(data, depth = 0) {
  if (Object(data) !== data || depth > 3 || Object.keys(data).length > 50) return content(data);
  const shape = Array.isArray(data) ? ["{0}.length", content(data.length)] : ["Object.keys({0}).sort()", content(Object.keys(data).sort())];
  const parts = Object.entries(data).map(([key, item]) => [`{0}[${Array.isArray(data) ? key : JSON.stringify(key)}]`, fields(item, depth + 1)]);
  // The keys come last, so that a new field, which is no difference, hides none.
  return { parts: ["JSON", /** @type {[string, any][]} */ (Array.isArray(data) ? [shape, ...parts] : [...parts, shape])] };
}

/**
 * @param {any} value
 * @returns {Content | undefined} if it is the reply to a request
 */
function response(value) {
  const status = ["status", "statusCode"].find((name) => typeof value?.[name] === "number");
  if (!status || Object(value.headers) !== value.headers) return undefined;
  const isIterable = Symbol.iterator in value.headers;
  const headers = isIterable ? Object.fromEntries(value.headers) : value.headers;
  const body = ["text", "payload", "body"].find((name) => typeof value[name] === "string");
  /** @type {[string, Content][]} */
  const parts = [[`{0}.${status}`, content(value[status])]];
  const json = body && unlessItThrows(() => JSON.parse(value[body]));
  if (Object(json) === json) parts.push([`JSON.parse({0}.${body})`, fields(json)]);
  else if (body) parts.push([`{0}.${body}`, content(value[body])]);
  const all = isIterable ? "Object.fromEntries({0}.headers)" : "{0}.headers";
  const names = Object.keys(headers).sort();
  for (const name of names.filter((name) => !CHANGING_HEADERS.includes(name))) parts.push([`${all}[${JSON.stringify(name)}]`, content(headers[name])]);
  return { parts: ["Response", [...parts, [`Object.keys(${all}).sort()`, content(names)]]] };
}

/**
 * @param {any} error
 * @returns {Observation}
 */
function raised(error) {
  const message = Buffer.from(String(error?.message).slice(0, 200)).toString();
  return { is: "raised", error: error?.constructor?.name ?? "Error", message };
}

/**
 * @param {number} check
 * @param {() => Observation[]} observe
 */
function look(check, observe) {
  const variant = running;
  // What only the reading of a value runs is not checked by the test.
  running = undefined;
  if (variant && variant.looks.length < MAX_LOOKS) variant.looks.push([check, observe()]);
  running = variant;
  variant?.count();
}

/**
 * @param {number} check
 * @param {any[]} values
 */
function see(check, ...values) {
  /** @type {(value: any) => Content} */
  const held = (value) => unlessItThrows(() => response(value) ?? content(value)) ?? "opaque";
  look(check, () => values.map((value) => ({ is: "value", type: typeof value, content: held(value) })));
}

/**
 * @param {number} check
 * @param {() => any} action
 */
function attempt(check, action) {
  try {
    action();
  } catch (error) {
    return look(check, () => [raised(error)]);
  }
  // What it gave is not looked at, and so must not count as the same.
  look(check, () => [{ is: "value", type: "undefined", content: "opaque" }]);
}

/**
 * @param {number} check
 * @param {Promise<any>} promise
 * @returns {Promise<void>}
 */
function settle(check, promise) {
  return promise.then((value) => see(check, value), (error) => look(check, () => [raised(error)]));
}

/**
 * Runs a test in such a way that its runner hears nothing of how that goes.
 * @param {(...args: any[]) => any} test
 * @param {any[]} args
 * @param {Ending} ending
 * @param {Running} variant
 * @returns {Promise<void>}
 */
function toItsEnd(test, args, { done, waits }, variant) {
  return new Promise((resolve, reject) => {
    let [planned, counted] = [Infinity, 0];
    /** @type {(error?: any) => void} */
    const end = (error) => (error ? reject(error) : resolve());
    variant.count = () => void (++counted >= planned && queueMicrotask(resolve));
    const ours = { end, plan: (/** @type {number} */ count) => void (planned = count), pass: variant.count, fail: reject };
    if (done !== undefined) args[done] = end;
    if (waits) args[0] = new Proxy(args[0], { get: (real, key) => Reflect.get(ours, key) ?? real[key]?.bind?.(real) ?? real[key] });
    const result = test(...args);
    if (done === undefined && (!waits || result?.then)) Promise.resolve(result).then(() => (counted >= planned || planned === Infinity) && resolve(), reject);
  });
}

/**
 * @param {number} id
 * @param {(variant: Running) => Promise<void>} run
 * @returns {Promise<void>}
 */
async function record(id, run) {
  const [seed, millis] = wanted.get(id) ?? [];
  if (!millis || (hangs.get(seed) ?? 0) >= MAX_HANGS) return;
  writeSync(reply, `{"variant": ${id}}\n`);
  const started = now();
  const variant = (running = { looks: [], entered: new Set(), count: () => {} });
  pulse.set([id, millis + 1000], 1);
  Atomics.add(pulse, 0, 1);
  /** @type {NodeJS.Timeout | undefined} */
  let timer;
  const ending = await new Promise((resolve, reject) => {
    // The runner never gets its own back, since it would give up at an error that comes after its test has ended.
    FAULTS.forEach((event) => process.removeAllListeners(event).on(event, reject));
    timer = setTimeout(resolve, Math.min(millis, MAX_WAIT_MILLIS), { end: { is: "stuck" } });
    run(variant).then(() => resolve({}), reject);
  }).catch((error) => {
    const frames = String(error?.stack).split("\n").filter((line) => /^\s+at .*\/breaker\/repo\/(?!.*node_modules)/.test(line));
    return { end: raised(error), has_ended_in_test: frames[0]?.includes("breaker_v") ?? true };
  });
  running = undefined;
  clearTimeout(timer);
  Atomics.store(pulse, 2, 0);
  if (ending.end?.is === "stuck") hangs.set(seed, (hangs.get(seed) ?? 0) + 1);
  const pause = Number((started - (lastEnd ?? started)) / 1000n);
  lastEnd = now();
  const rest = { looks: variant.looks, entered: [...variant.entered], pause, micros: Number((lastEnd - started) / 1000n) };
  writeSync(reply, `${JSON.stringify({ variant: id, run: { ...ending, ...rest } })}\n`);
}

/**
 * An edit may leave a socket or a timer open, and Node's own runner would wait for that until its time is up.
 * It gives each file a process, so ending this one loses nothing. Other runners may have more files to run in it.
 */
function endWhenIdle() {
  clearTimeout(idleTimer);
  if (!process.env.NODE_TEST_CONTEXT) return;
  const before = eventLoopUtilization();
  const check = () => {
    if (running || unfinished.size > 0) return;
    if (eventLoopUtilization(before).utilization < IDLE_SHARE) process.kill(process.pid, "SIGKILL");
    endWhenIdle();
  };
  idleTimer = setTimeout(check, IDLE_MILLIS).unref();
}

/**
 * @param {number} id
 * @param {Ending} ending
 * @param {(...args: any[]) => any} test
 * @returns {() => Promise<void> | undefined} what the runner is given in its place
 */
function variant(id, ending, test) {
  unfinished.add(id);
  return /** @this {any} */ function (/** @type {any[]} */ ...args) {
    const recorded = record(id, (variant) => toItsEnd(test.bind(this), [...args], ending, variant));
    unfinished.delete(id);
    recorded.then(endWhenIdle);
    return ending.mustEnd ? void recorded.then(() => args[0].end()) : recorded;
  };
}

module.exports = { attempt, see, settle, variant };
