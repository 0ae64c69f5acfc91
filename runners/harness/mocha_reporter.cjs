// Reports what each of Mocha's tests did, and tells the markers which one is running. Mocha's own JSON reporter can
// write to a file only since version 9.
"use strict";

const { writeFileSync } = require("node:fs");

/** @typedef {{title: string, file?: string, duration?: number, fullTitle: () => string}} Test */

/** @param {import("node:events").EventEmitter} runner */
module.exports = function Reporter(runner) {
  /** @type {Record<string, object[]>} */
  const report = { pass: [], fail: [], pending: [] };
  for (const [event, tests] of Object.entries(report)) {
    runner.on(event, (/** @type {Test} */ test, /** @type {Error | undefined} */ error) => {
      const { title, file, duration } = test;
      tests.push({ title, fullTitle: test.fullTitle(), file, duration, stack: String(error?.stack ?? "") });
    });
  }
  runner.once("end", () => writeFileSync("/breaker/out/report.json", JSON.stringify(report)));

  if ("BREAKER_TRACE_ONCE" in process.env) {
    const { changeOwner } = require("./mark.cjs");
    changeOwner("", "");
    runner.on("test", (/** @type {Test} */ test) => changeOwner(test.file ?? "", test.fullTitle()));
    // A test's own hooks count as part of it, and those of its suite do not.
    runner.on("suite", () => changeOwner("", ""));
    runner.on("hook", (/** @type {Test} */ hook) => hook.title.startsWith('"after all"') && changeOwner("", ""));
  }
};
