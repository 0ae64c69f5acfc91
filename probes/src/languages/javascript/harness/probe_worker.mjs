// Runs probe programs against a JavaScript or TypeScript project, from inside one test of its own runner.
//
// It has no imports, because some runners take only ES modules and others only CommonJS. The line that breaker
// appends hands it what it needs. Each line of the request gets one line of JSON in the reply.

/**
 * @typedef {object} Builtins
 * @property {typeof import("node:fs")} fs
 * @property {typeof import("node:worker_threads")} worker_threads
 * @property {any} modules `node:module`
 * @property {any} timers `node:timers/promises`
 */
/** @typedef {{alias: string, path: string, binding: "default" | "namespace"}} Import */
/** @typedef {{name: string, kind: string, arity: number, own: string}} Member */
/** @typedef {{is: string, type?: string, content?: Content, error?: string, message?: string}} Observation */
/** @typedef {import("./breaker_values.cjs").Content} Content */
/** @typedef {{due: number, delay: number, repeats: boolean, run: () => void}} Timer */
/** @typedef {{code: string, times: number, needs: string[]}} Step */

/** @type {typeof import("./breaker_values.cjs")} */
const { attempt, content } = Reflect.get(process, "breakerLoad")("breaker_values.cjs");
// The written test really waits, so a longer wait is not skipped.
const MAX_SKIPPED_MILLIS = 1000;
// Files and threads take real time. One program may wait this long for them, and one process that long.
const [PROGRAM_WAIT_MILLIS, PROCESS_WAIT_MILLIS] = [50, 2000];
const MAX_IDLE_TURNS = 20;
const STANDARD = [Object, Function, Array, Map, Set, Error, Promise, RegExp, Date].map((type) => type.prototype);
/** @type {() => Promise<unknown>} from `node:timers/promises`, since jsdom has no `setImmediate` */
let nextTurn;
const realNow = performance.now.bind(performance);
const clock = { timers: /** @type {Map<number, Timer>} */ (new Map()), skipped: 0, waitLeft: PROCESS_WAIT_MILLIS };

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
  const held = content(value);
  if (Object(value) !== value || Array.isArray(value) || (held !== "opaque" && "plain" in held)) {
    return { is: "value", type: Array.isArray(value) ? "array" : typeof value, content: held };
  }
  if (typeof value.then === "function") {
    value.then(undefined, () => {});
    return { is: "value", type: "Promise", content: "opaque" };
  }
  const name = value.constructor?.name ?? "Object";
  const isBuiltIn = name !== "Object" && name !== "Function" && Reflect.get(globalThis, name) === value.constructor;
  const members = isBuiltIn ? [] : membersOf(value);
  const methods = members.filter((member) => member.kind === "function").map((member) => member.name);
  const type = name === "Object" || name === "Function" ? `${name}{${methods.slice(0, 5)}}` : name;
  types[type] ??= members;
  return { is: "value", type, content: held };
}

/**
 * Replaces the timers with ones that `settle` fires, since thousands of real waits would take minutes. It comes
 * before the imports, because a module may keep a reference to them.
 * @param {Builtins} builtins
 * @returns {() => void} ends the use of the real ones, which a module may need while it loads
 */
function replaceTimers({ modules, timers }) {
  let [isOn, lastId] = [false, 1e9];
  /** @type {(real: Function, repeats: boolean) => (run: Function, millis?: any, ...rest: any[]) => any} */
  const starting = (real, repeats) => (run, millis, ...rest) => {
    if (!isOn || typeof run !== "function") return real(run, millis, ...rest);
    const [id, delay] = [++lastId, millis >= 1 && millis < 2 ** 31 ? Math.trunc(millis) : 1];
    const refresh = () => (clock.timers.set(id, { due: clock.skipped + delay, delay, repeats, run: () => run(...rest) }), handle);
    /** @type {object} */
    const handle = { refresh, ref: () => handle, unref: () => handle, hasRef: () => true, [Symbol.toPrimitive]: () => id };
    return refresh();
  };
  /** @type {(real: Function) => (handle: any) => void} */
  const clearing = (real) => (handle) => void (clock.timers.delete(Number(handle)) || real(handle));
  const [after, every] = [starting(setTimeout, false), starting(setInterval, true)];
  const [promises, realSleep, realDate] = [timers.default ?? timers, timers.setTimeout, Date.now];
  /** @type {(millis: any, value: any, options: any) => Promise<any>} */
  const sleep = (millis, value, options) => (options ? realSleep(millis, value, options) : new Promise((resolve) => after(resolve, millis, value)));
  Object.assign(after, { [Symbol.for("nodejs.util.promisify.custom")]: sleep });
  Object.assign(globalThis, { setTimeout: after, setInterval: every, clearTimeout: clearing(clearTimeout), clearInterval: clearing(clearInterval) });
  Date.now = () => realDate() + clock.skipped;
  // Not every runtime lets these be replaced. Their waits are then real ones.
  attempt(() => (performance.now = () => realNow() + clock.skipped));
  attempt(() => ((promises.setTimeout = sleep), modules.syncBuiltinESMExports()));
  return () => void (isOn = true);
}

/** @returns {number} how many files, sockets, threads and real timers the process is waiting for */
function activeResources() {
  return process.getActiveResourcesInfo?.().filter((kind) => kind !== "Immediate").length ?? 0;
}

/**
 * Waits for a promise, and moves the clock on whenever nothing else is left to happen.
 * @param {any} promise
 * @param {number} resources how many were active before the program
 * @param {number} deadline for real waits
 * @returns {Promise<[any] | "stuck" | "waiting">}
 */
async function settle(promise, resources, deadline) {
  /** @type {(() => [any]) | undefined} */
  let outcome;
  Promise.resolve(promise).then((value) => (outcome = () => [value]), (error) => (outcome = () => { throw error; }));
  for (let idle = 0; idle < MAX_IDLE_TURNS; idle++) {
    const started = realNow();
    await nextTurn().then(() => nextTurn());
    if (outcome) return outcome();
    if (activeResources() > resources) {
      [idle, clock.waitLeft] = [0, clock.waitLeft - (realNow() - started)];
      if (clock.waitLeft < 0 || realNow() > deadline) return "waiting";
    } else if (clock.timers.size > 0) {
      const [id, timer] = [...clock.timers].reduce((first, next) => (next[1].due < first[1].due ? next : first));
      if (timer.due > MAX_SKIPPED_MILLIS || realNow() > deadline) return "waiting";
      [idle, clock.skipped, timer.due] = [0, timer.due, timer.due + timer.delay];
      if (!timer.repeats) clock.timers.delete(id);
      attempt(timer.run);
    }
  }
  return "stuck";
}

/**
 * @param {Step[]} steps
 * @param {Record<string, any>} scope
 * @param {Record<string, Member[]>} types
 * @returns {AsyncGenerator<Observation>}
 */
async function* runProgram(steps, scope, types) {
  const resources = steps.some(({ code }) => code.startsWith("await ")) ? activeResources() : 0;
  let deadline;
  clock.timers.clear();
  clock.skipped = 0;
  for (const [index, { code, times, needs }] of steps.entries()) {
    if (!needs.every((name) => name in scope)) {
      yield { is: "skipped" };
      continue;
    }
    try {
      const body = `with (scope) { let result; for (let i = 0; i < ${times}; i++) result = ${code.replace(/^await /, "")}; return [result]; }`;
      let outcome = new Function("scope", body)(scope);
      if (code.startsWith("await ")) outcome = await settle(outcome[0], resources, (deadline ??= realNow() + PROGRAM_WAIT_MILLIS));
      if (typeof outcome !== "string") scope[`v${index}`] = outcome[0];
      yield typeof outcome === "string" ? { is: outcome } : observe(outcome[0], types);
    } catch (/** @type {any} */ error) {
      const message = Buffer.from(String(error?.message).slice(0, 200)).toString();
      yield { is: "raised", error: error?.constructor?.name ?? "Error", message };
    }
  }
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
      if (depth === 0 || names.length < 100) below.push(...names.map((name) => /** @type {[string, any]} */ ([`${path}.${name}`, attempt(() => value[name])])));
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
async function serve(builtins, load, imports) {
  const { fs, worker_threads } = builtins;
  // A set-up file may have imported the project already.
  const trace = attempt(() => fs.readFileSync("/breaker/out/trace", "utf8")) ?? "";
  const imported = (trace.match(/^\+\d+/gm) ?? []).map(Number);
  const entered = new Set();
  Object.assign(process, { breakerMark: (/** @type {number} */ id) => void entered.add(id) });
  nextTurn = builtins.timers.setImmediate;
  const skipWaits = replaceTimers(builtins);
  /** @type {Record<string, any>} */
  const modules = {};
  for (const { alias, path, binding } of imports) {
    try {
      entered.clear();
      const namespace = await load(path);
      modules[alias] = binding === "default" ? namespace.default : namespace;
      imported.push(...entered);
    } catch {
      modules[alias] = undefined;
    }
  }
  skipWaits();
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
    Atomics.store(pulse, 1, 0);
    Atomics.store(pulse, 2, millis);
    Atomics.add(pulse, 0, 1);
    /** @type {Record<string, Member[]>} */
    const met = {};
    entered.clear();
    const started = process.cpuUsage();
    const [observations, counts] = /** @type {[Observation[], number[]]} */ ([[], []]);
    for await (const observation of runProgram(steps, { ...modules }, met)) {
      Atomics.store(pulse, 1, observations.push(observation));
      counts.push(entered.size);
    }
    // Not the wall clock, which a busy machine stretches.
    const { user, system } = process.cpuUsage(started);
    const micros = user + system;
    const types = Object.fromEntries(Object.entries(met).filter(([type]) => !reported.has(type) && reported.add(type)));
    const markers = { entered: [...entered], entered_counts: counts, imported: imported.splice(0) };
    fs.writeSync(reply, `${JSON.stringify({ steps: observations, micros, types, ...markers })}\n`);
  }
  // A probe may have left a timer or a server running, which would keep the runner waiting.
  process.kill(process.pid, "SIGKILL");
}
