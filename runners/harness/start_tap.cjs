// Starts the project's `tap` with no coverage, whose thresholds one file cannot meet. Version 18 renamed those options.
"use strict";

const { spawnSync } = require("node:child_process");
const { createRequire } = require("node:module");

const major = parseInt(createRequire(`${process.cwd()}/`)("tap/package.json").version);
const noCoverage =
  major >= 18 ? ["--disable-coverage", "--allow-empty-coverage"] : ["--no-coverage", "--no-check-coverage"];
const { status, error } = spawnSync("tap", [...process.argv.slice(2), ...noCoverage], {
  stdio: "inherit",
  env: { ...process.env, NODE_OPTIONS: `${process.env.NODE_OPTIONS} --require ${__dirname}/tap_observer.cjs` },
});
if (error) throw error;
process.exitCode = status ?? 1;
