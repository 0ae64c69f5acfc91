// Imported into each of AVA's workers before AVA is. See test_events.cjs.
import Module from "node:module";
import { pathToFileURL } from "node:url";
import { stripVTControlCharacters } from "node:util";

import { ObservedTest, requireInProject, wanted } from "./test_events.cjs";

/** @param {any} Runner the class that runs the tests of one file */
function observe({ prototype }) {
  const { start, runTest, emit } = prototype;
  /** @type {InstanceType<typeof ObservedTest> | undefined} */
  let current;

  // `--match` would take a title for a pattern, and ignore its case.
  prototype.start = function () {
    for (const task of [...this.tasks.serial, ...this.tasks.concurrent]) {
      if (!new ObservedTest(task.title).isWanted) task.metadata = { ...task.metadata, skipped: true };
    }
    return start.call(this);
  };

  /** @type {(task: {title: string}, context: unknown) => Promise<boolean>} */
  prototype.runTest = async function (task, context) {
    const test = (current = new ObservedTest(task.title));
    test.start();
    const isFine = await runTest.call(this, task, context);
    test.end();
    current = undefined;
    return isFine;
  };

  /** @type {(name: string, state?: any) => unknown} */
  prototype.emit = function (name, state) {
    if (state?.type === "selected-test" && (state.skip || state.todo)) new ObservedTest(state.title).skip();
    // A test that is known to fail has checked nothing.
    if (state?.type === "test-passed" && state.knownFailing) current?.skip();
    if (state?.type === "hook-failed") (current ?? (wanted ? new ObservedTest(wanted) : undefined))?.failAround();
    if (state?.type === "test-failed") {
      if (state.err.message === "Test timeout exceeded") current?.timeOut(state.duration);
      else current?.fail(stackOf(state.err));
    }
    return emit.call(this, name, state);
  };
}

/**
 * What a test threw has its own stack. An assertion's has only frames, and the values are beside it.
 * @param {any} error as AVA has serialised it
 */
function stackOf({ assertion, message, stack = "", formattedDetails, values }) {
  if (!assertion && /^\w+(?: \[\w+\])?: \S/.test(stack)) return stack;
  /** @type {{label: string, formatted: string}[]} */
  const details = formattedDetails ?? values ?? [];
  const account = [message || assertion, ...details.flatMap(({ label, formatted }) => [label, formatted])].join("\n");
  return `AssertionError: ${stripVTControlCharacters(account)}\n${stack.match(/^ +at .*/gm)?.join("\n") ?? ""}`;
}

/**
 * Before version 4, AVA is CommonJS and cannot be loaded until the worker has its options.
 * @param {string} runner the address of that class's module
 */
function observeOnceRequired(runner) {
  const { load } = /** @type {any} */ (Module.prototype);
  Object.assign(Module.prototype, {
    /** @type {(this: Module, file: string) => void} */
    load(file) {
      load.call(this, file);
      if (pathToFileURL(file).href === runner) observe(this.exports);
    },
  });
}

// A program or a thread that a test starts inherits the option that imports this file.
if (!process.env.BREAKER_IS_OBSERVED) {
  process.env.BREAKER_IS_OBSERVED = "1";
  const main = pathToFileURL(requireInProject.resolve("ava"));
  const runner = new URL(main.pathname.replace(/\/(entrypoints\/)?[^/]*$/, "/lib/runner.js"), main).href;
  if (main.pathname.includes("/entrypoints/")) observe((await import(runner)).default);
  else observeOnceRequired(runner);
}
