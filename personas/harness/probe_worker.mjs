// Runs probe programs against a JavaScript or TypeScript project, from inside one test of its own runner.
//
// It has no imports, because some runners take only ES modules and others only CommonJS. The line that breaker
// appends hands it what it needs. Each line of the request gets one line of JSON in the reply.

/** @typedef {{fs: typeof import("node:fs"), worker_threads: typeof import("node:worker_threads")}} Builtins */
/** @typedef {{alias: string, path: string, binding: "default" | "namespace"}} Import */
/** @typedef {{name: string, kind: string, arity: number, own: string}} Member */
/** @typedef {{is: string, type?: string, literal?: string, error?: string, message?: string}} Observation */
/** @typedef {{code: string, times: number, needs: string[]}} Step */

const MAX_LITERAL_LENGTH = 2000;
const STANDARD = [Object, Function, Array, Map, Set, Error, Promise, RegExp, Date].map((type) => type.prototype);
const nextTurn = ((later) => () => new Promise((resolve) => later(resolve)))(setImmediate);

/**
 * Source code for a value that is plain data; otherwise it throws.
 * @param {any} value
 * @param {number} depth
 * @returns {string}
 */
function literal(value, depth = 0) {
  if (depth > 6 || value?.length > MAX_LITERAL_LENGTH) throw new RangeError();
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (value == null || typeof value === "boolean" || typeof value === "number") return Object.is(value, -0) ? "-0" : String(value);
  /** @param {Iterable<any>} items */
  const list = (items) => `[${Array.from(items, (item) => literal(item, depth + 1)).join(", ")}]`;
  const type = Object.getPrototypeOf(value)?.constructor?.name;
  if (type === "Array" && Object.keys(value).length === value.length) return list(value);
  if (type === "Map" || type === "Set" || type === "Uint8Array") return `new ${type}(${list(value)})`;
  if (type === "Date") return `new Date(${Number(value)})`;
  if (type !== "Object" || Object.getOwnPropertySymbols(value).length > 0) throw new TypeError();
  const keys = Object.keys(value).sort();
  if (keys.some((key) => key.startsWith("_"))) throw new TypeError();
  return `{${keys.map((key) => `${JSON.stringify(key)}: ${literal(value[key], depth + 1)}`).join(", ")}}`;
}

/**
 * The public members of an object, without calling a getter.
 * @param {any} value
 * @returns {Member[]}
 */
function membersOf(value) {
  /** @type {Map<string, Member>} */
  const members = new Map();
  for (let owner = value; owner && !STANDARD.includes(owner); owner = Object.getPrototypeOf(owner)) {
    for (const [name, { value: member, set }] of Object.entries(Object.getOwnPropertyDescriptors(owner))) {
      const builtIn = typeof owner === "function" && ["length", "name", "prototype", "arguments", "caller"].includes(name);
      if (builtIn || name === "constructor" || !/^[a-zA-Z$][\w$]*$/.test(name) || members.has(name)) continue;
      const kind = typeof member === "function" ? callableKind(member) : set ? "accessor" : "field";
      members.set(name, { name, kind, arity: member?.length | 0, own: typeof member === "function" ? member.name : "" });
    }
  }
  if (typeof value === "function") members.set("", { name: "", kind: callableKind(value), arity: value.length, own: value.name });
  if (value[Symbol.iterator]) members.set("...", { name: "", kind: "iterable", arity: 0, own: "" });
  return [...members.values()];
}

/**
 * @param {Function} callable
 * @returns {string}
 */
function callableKind(callable) {
  const hasMethods = Object.getOwnPropertyNames(callable.prototype ?? {}).length > 1;
  return hasMethods || /^class\b/.test(Function.prototype.toString.call(callable)) ? "class" : "function";
}

/**
 * @param {any} value
 * @param {Record<string, Member[]>} types collects the members of each type that is met
 * @returns {Observation}
 */
function observe(value, types) {
  try {
    const text = literal(value);
    if (text.length <= MAX_LITERAL_LENGTH) return { is: "value", type: Array.isArray(value) ? "array" : typeof value, literal: text };
  } catch {
    // Not plain data, so it is observed through its members.
  }
  if (Object(value) !== value) return { is: "value", type: typeof value };
  if (typeof value.then === "function") {
    value.then(undefined, () => {});
    return { is: "value", type: "Promise" };
  }
  const name = value.constructor?.name ?? "Object";
  const isBuiltIn = name !== "Object" && name !== "Function" && Reflect.get(globalThis, name) === value.constructor;
  const members = isBuiltIn ? [] : membersOf(value);
  const methods = members.filter((member) => member.kind === "function").map((member) => member.name);
  const type = name === "Object" || name === "Function" ? `${name}{${methods.slice(0, 5)}}` : name;
  types[type] ??= members;
  return { is: "value", type };
}

/**
 * @param {Step[]} steps
 * @param {Record<string, any>} scope
 * @param {Int32Array} pulse
 * @param {Record<string, Member[]>} types
 * @returns {Promise<Observation[]>}
 */
async function runProgram(steps, scope, pulse, types) {
  /** @type {Observation[]} */
  const observations = [];
  for (const [index, { code, times, needs }] of steps.entries()) {
    Atomics.store(pulse, 1, index);
    if (!needs.every((name) => name in scope)) {
      observations.push({ is: "skipped" });
      continue;
    }
    try {
      const body = `with (scope) { let result; for (let i = 0; i < ${times}; i++) result = ${code.replace(/^await /, "")}; return [result]; }`;
      let outcome = new Function("scope", body)(scope);
      if (code.startsWith("await ")) {
        const waited = nextTurn().then(nextTurn).then(nextTurn);
        outcome = await Promise.race([Promise.resolve(outcome[0]).then((value) => [value]), waited]);
      }
      if (outcome) scope[`v${index}`] = outcome[0];
      observations.push(outcome ? observe(outcome[0], types) : { is: "skipped" });
    } catch (/** @type {any} */ error) {
      const message = Buffer.from(String(error?.message).slice(0, 200)).toString();
      observations.push({ is: "raised", error: error?.constructor?.name ?? "Error", message });
    }
  }
  return observations;
}

/**
 * Every function that the modules export, once, under the first name that reaches it.
 * @param {Record<string, any>} modules
 * @returns {(Member & {path: string})[]}
 */
function survey(modules) {
  const seen = new Set();
  /** @type {[string, any][]} */
  let level = Object.entries(modules);
  const found = [];
  for (let depth = 0; depth < 3; depth++) {
    /** @type {[string, any][]} */
    const below = [];
    for (const [path, value] of level) {
      if (Object(value) !== value || Array.isArray(value) || seen.has(value)) continue;
      seen.add(value);
      if (typeof value === "function") {
        found.push({ path, name: path.split(".").pop() ?? "", kind: callableKind(value), arity: value.length, own: value.name });
      }
      const names = membersOf(value).map((member) => member.name).filter((name) => name && name !== "default");
      if (depth === 0 || names.length < 100) below.push(...names.map((name) => /** @type {[string, any]} */ ([`${path}.${name}`, value[name]])));
    }
    level = below;
  }
  return found;
}

/**
 * Runs on a thread of its own, from its source text. Nothing can interrupt a hang, so it reports one and ends the process.
 * @param {typeof import("node:fs")} fs
 * @param {Int32Array} pulse the running program's number, its step, and its limit in milliseconds
 */
function watch(fs, pulse) {
  for (let program = 0, since = 0; ; Atomics.wait(pulse, 3, 0, 20)) {
    if (Atomics.load(pulse, 0) !== program) [program, since] = [Atomics.load(pulse, 0), Date.now()];
    if (program === 0 || Date.now() - since < pulse[2]) continue;
    const steps = [...Array(pulse[1]).fill({ is: "skipped" }), { is: "hang" }];
    fs.appendFileSync("/breaker/out/reply", `${JSON.stringify({ steps, entered: [], micros: pulse[2] * 1000 })}\n`);
    process.kill(process.pid, "SIGKILL");
  }
}

/**
 * @param {Builtins} builtins
 * @param {(path: string) => any} load
 * @param {Import[]} imports
 * @returns {Promise<void>}
 */
// eslint-disable-next-line no-unused-vars -- the appended line calls it
async function serve({ fs, worker_threads }, load, imports) {
  /** @type {Record<string, any>} */
  const modules = {};
  for (const { alias, path, binding } of imports) {
    try {
      const namespace = await load(path);
      modules[alias] = binding === "default" ? namespace.default : namespace;
    } catch {
      modules[alias] = undefined;
    }
  }
  const entered = new Set();
  Object.assign(process, { breakerMark: (/** @type {number} */ id) => void entered.add(id) });
  process.removeAllListeners("uncaughtException").on("uncaughtException", () => {});
  process.removeAllListeners("unhandledRejection").on("unhandledRejection", () => {});
  for (const method of /** @type {const} */ (["log", "info", "warn", "error", "debug"])) console[method] = () => {};

  const reply = fs.openSync("/breaker/out/reply", "a");
  const pulse = new Int32Array(new SharedArrayBuffer(16));
  const watchdog = `(${watch})(require("node:fs"), require("node:worker_threads").workerData)`;
  new worker_threads.Worker(watchdog, { eval: true, workerData: pulse, execArgv: [] });
  const reported = new Set();
  for (const line of fs.readFileSync("/breaker/out/request", "utf8").split("\n")) {
    if (line === "survey") fs.writeSync(reply, `${JSON.stringify(survey(modules))}\n`);
    if (!line.startsWith("{")) continue;
    const { steps, millis } = JSON.parse(line);
    Atomics.store(pulse, 2, millis);
    Atomics.add(pulse, 0, 1);
    /** @type {Record<string, Member[]>} */
    const met = {};
    entered.clear();
    const started = process.cpuUsage();
    const observations = await runProgram(steps, { ...modules }, pulse, met);
    // Not the wall clock, which a busy machine stretches.
    const { user, system } = process.cpuUsage(started);
    const micros = user + system;
    const types = Object.fromEntries(Object.entries(met).filter(([type]) => !reported.has(type) && reported.add(type)));
    fs.writeSync(reply, `${JSON.stringify({ steps: observations, entered: [...entered], micros, types })}\n`);
  }
  // A probe may have left a timer or a server running, which would keep the runner waiting.
  process.kill(process.pid, "SIGKILL");
}
