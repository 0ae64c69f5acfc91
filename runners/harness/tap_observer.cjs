// Preloaded into every process that `tap` starts. See test_events.cjs.
"use strict";

const { resolve } = require("node:path");
const { inspect } = require("node:util");
const { isMainThread } = require("node:worker_threads");

/** The name that stands for the assertions which are in no subtest. */
const TOP_LEVEL = "(top level)";
const startedIn = process.cwd();

/** @typedef {{ok: boolean, name: string, skip: unknown, todo: unknown, diag?: any}} Point one line of TAP */

/**
 * tap keeps of an error its type, its message and its frames, with paths from the working folder.
 * @param {Point} point
 */
function stackOf({ name, diag }) {
  const { tapCaught, type, diff, found, wanted, stack } = diag ?? {};
  const values = diff ?? (found === wanted ? "" : `expected: ${inspect(wanted)}\nactual: ${inspect(found)}`);
  const frames = Array.from(String(stack ?? "").matchAll(/(?:^|\()(?:file:\/\/)?([^(\n]+?):(\d+:\d+)\)?$/gm))
    .filter(([, file]) => !file.startsWith("node:"))
    .map(([, file, place]) => `\n    at ${resolve(startedIn, file)}:${place}`);
  const heading = tapCaught ? `${type ?? "Error"}: ${name}` : `AssertionError: ${name}\n${values}`;
  return heading.trim() + frames.join("");
}

/** @param {any} root the test that stands for the whole file */
function observeFile(root) {
  const { ObservedTest } = require("./test_events.cjs");
  /** @typedef {InstanceType<typeof ObservedTest>} Observed */
  let failuresSeen = 0;

  /**
   * Observes the subtests of `t`, and hands on each assertion of its own.
   * @param {any} t
   * @param {Observed | undefined} test
   * @param {(point: Point) => void} onAssertion
   */
  function observeInside(t, test, onAssertion) {
    const [sub, subtests] = [t.sub, new Set()];
    /** @type {(kind: unknown, options: any, caller: unknown) => unknown} */
    t.sub = (kind, options = {}, caller) => {
      const subtest = new ObservedTest(options.name ?? "", test);
      if (!subtest.isNeeded) options.skip = true;
      if (options.skip || options.todo) subtest.skip();
      return sub.call(t, kind, options, caller);
    };
    t.on("subtestAdd", (/** @type {any} */ child) => observe(child, new ObservedTest(child.name, test), t));
    // The line that sums a subtest up comes straight after it.
    t.parser.on("child", () => subtests.add(t.parser.count + 1));
    t.parser.on("assert", (/** @type {Point & {id: number}} */ point) => {
      if (!subtests.has(point.id) && !point.skip && !point.todo) onAssertion(point);
    });
  }

  /**
   * @param {any} t
   * @param {Observed} test
   * @param {any} parent
   */
  function observe(t, test, parent) {
    let failuresBefore = 0;
    observeInside(t, test, (point) => {
      if (point.ok) return;
      failuresSeen++;
      if (point.diag?.expired) test.timeOut(t.options.timeout || test.elapsed());
      else test.fail(stackOf(point));
    });
    /** @param {any} started */
    const onStart = (started) => {
      if (started.options !== t.options) return;
      parent.off("subtestStart", onStart);
      failuresBefore = failuresSeen;
      test.start();
    };
    parent.setMaxListeners(0).on("subtestStart", onStart);
    // Before tap's own listener, which starts the next test.
    t.parser.prependListener("complete", (/** @type {any} */ { ok, plan, failures, bailout }) => {
      // As when it misses its plan, bails out, or is another program.
      if (!ok && failuresSeen === failuresBefore) {
        failuresSeen++;
        test.fail(`AssertionError: ${failures[0]?.tapError || failures[0]?.name || bailout}`);
      }
      if (plan.skipAll && plan.comment && plan.comment !== "no tests found") test.skip();
      test.end();
    });
  }

  const top = new ObservedTest(TOP_LEVEL);
  let [hasAsserted, hasThrown] = [false, false];
  observeInside(root, undefined, (point) => {
    // What is thrown here may be a file that does not load.
    if (point.diag?.tapCaught) return void (hasThrown = true);
    hasAsserted = true;
    if (!point.ok) top.fail(stackOf(point));
  });
  process.on("exit", () => {
    if (!hasAsserted || hasThrown) return;
    top.start();
    top.end();
  });
}

// Not in tap itself, nor in a program that a test starts.
if (isMainThread && process.env.TAP_CHILD_ID && !process.env.BREAKER_IS_OBSERVED) {
  process.env.BREAKER_IS_OBSERVED = "1";
  const { requireInProject } = require("./test_events.cjs");
  // Since version 18, tap must not be loaded before its own loaders are. It keeps its root test under this symbol.
  const ROOT = Symbol.for("TAP private constructor");
  Object.defineProperty(globalThis, ROOT, {
    configurable: true,
    set(root) {
      Object.defineProperty(globalThis, ROOT, { value: root, writable: true });
      observeFile(root);
    },
  });
  if (parseInt(requireInProject("tap/package.json").version) < 18) observeFile(requireInProject("tap"));
}
