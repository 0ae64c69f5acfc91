// Starts the project's borp in this process. It has no option that chooses a test, so that is added to its call of
// Node's runner.
import { createRequire, syncBuiltinESMExports } from "node:module";
import { pathToFileURL } from "node:url";

const requireInProject = createRequire(`${process.cwd()}/`);
const [runner, pattern] = [requireInProject("node:test"), process.env.BREAKER_TEST_PATTERN];
if (pattern) {
  const { run } = runner;
  runner.run = (/** @type {object} */ options) => run({ ...options, testNamePatterns: [pattern] });
  syncBuiltinESMExports();
}
// That file holds only other tests, reporters and coverage thresholds.
process.env.BORP_CONF_FILE = "/no-such-file";
await import(pathToFileURL(requireInProject.resolve("borp/borp.js")).href);
