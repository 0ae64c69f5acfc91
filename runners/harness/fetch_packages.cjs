// Runs a package manager's install, which the arguments give. If that fails, it finds the few development dependencies
// that cannot be had, installs the rest, and lists those in a file. It has the network, so it loads no code of the project's.
"use strict";

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

/** More than this is a registry's trouble, and not a package's. */
const MAX_MISSING = 3;
const WITHOUT_RETRIES = { npm_config_fetch_retries: "0", pnpm_config_fetch_retries: "0" };
/**
 * `bin` holds the manager. The tests cannot do without what is `needed`. `list` gets the missing names, and `shortfall`
 * says that there are any. `earlier` keeps them for the next search, which tries them first.
 * @type {{bin: string | null, manifests: string[], locks: string[], needed: string[], list: string, shortfall: string, earlier: string}}
 */
const plan = JSON.parse(process.env.BREAKER_FETCH ?? "");
const PATH = [plan.bin, process.env.PATH].filter(Boolean).join(":");

/**
 * A link could lead to the downloads, which other reviews share.
 * @param {string} file
 */
function isPlain(file) {
  return fs.existsSync(file) && fs.realpathSync(file) === path.resolve(file);
}

const originals = new Map([...plan.manifests, ...plan.locks].filter(isPlain).map((file) => [file, fs.readFileSync(file)]));

/** @param {string[]} files */
function restore(files) {
  for (const file of files) {
    const original = originals.get(file);
    if (original) fs.writeFileSync(file, original);
  }
}

/**
 * @param {string} file
 * @returns {{devDependencies?: Record<string, string>}}
 */
function manifestIn(file) {
  try {
    return JSON.parse(String(originals.get(file)).replace(/^\ufeff/, "")) ?? {};
  } catch {
    return {};
  }
}

const declared = plan.manifests.flatMap((file) => Object.keys(manifestIn(file).devDependencies ?? {}));
/** The packages that the tests may do without. */
const spare = [...new Set(declared)].filter((name) => !plan.needed.includes(name));

/**
 * Through a shell, since the program of pnpm 12 is a script with no `#!` line.
 * @param {Record<string, string>} variables
 */
function install(variables) {
  const env = { ...process.env, ...variables, PATH };
  return spawnSync("sh", ["-c", '"$@" 2>&1', "sh", ...process.argv.slice(2)], { env, encoding: "utf8", maxBuffer: 2 ** 28 });
}

/** @param {string[]} names */
function installsWithout(names) {
  restore(plan.locks);
  for (const file of plan.manifests) {
    const manifest = manifestIn(file);
    const kept = Object.entries(manifest.devDependencies ?? {}).filter(([name]) => !names.includes(name));
    if (manifest.devDependencies) fs.writeFileSync(file, JSON.stringify({ ...manifest, devDependencies: Object.fromEntries(kept) }));
  }
  const { status } = install(WITHOUT_RETRIES);
  restore(plan.manifests);
  return status === 0;
}

/**
 * Those of `suspects` that cannot be had. Each part is tried alone, since a small install is a quick one.
 * @param {string[]} suspects
 * @param {(names: string[]) => boolean} installsAlone
 * @param {number} room how many more may be found before the search is given up
 * @returns {string[]}
 */
function culprits(suspects, installsAlone, room) {
  if (room < 0 || suspects.length === 0 || installsAlone(suspects)) return [];
  if (suspects.length === 1) return suspects;
  const first = culprits(suspects.slice(0, suspects.length / 2), installsAlone, room);
  return [...first, ...culprits(suspects.slice(suspects.length / 2), installsAlone, room - first.length)];
}

/**
 * Leaves the rest installed.
 * @param {string} clues the log of the install that failed, and what earlier installs lacked
 * @returns {string[] | undefined} nothing if no few packages are the cause
 */
function findMissing(clues) {
  /** @param {string[]} names */
  const installsAlone = (names) => installsWithout(spare.filter((name) => !names.includes(name)));
  if (spare.length === 0 || !installsAlone([])) return undefined;
  const [named, others] = [true, false].map((isNamed) => spare.filter((name) => clues.includes(name) === isNamed));
  /** @type {string[]} */
  const missing = [];
  for (const suspects of [named, others]) {
    missing.push(...culprits(suspects, installsAlone, MAX_MISSING - missing.length));
    if (missing.length > MAX_MISSING) return undefined;
    // If none is found at all, the first failure may have been the network's.
    if ((missing.length > 0 || suspects === others) && installsWithout(missing)) return missing;
  }
  return undefined;
}

// Another project of this workspace may have been here first.
const known = isPlain(plan.list) ? fs.readFileSync(plan.list, "utf8").split("\n") : [];
const earlier = isPlain(plan.earlier) ? fs.readFileSync(plan.earlier, "utf8") : "";
// A manager waits for minutes between its tries, and that was in vain the last time.
const isLikelyToFail = earlier.split("\n").some((name) => spare.includes(name));
const { status, stdout } = install(isLikelyToFail ? WITHOUT_RETRIES : {});
const missing = status === 0 ? [] : findMissing(stdout + earlier);
process.stdout.write(stdout);
if (!missing) {
  restore(plan.locks);
  process.exitCode = status ?? 1;
} else if (known.length + missing.length > 0) {
  fs.mkdirSync(path.dirname(plan.list), { recursive: true });
  if (!isPlain(path.dirname(plan.list))) throw new Error(`${path.dirname(plan.list)} is a link`);
  fs.rmSync(plan.list, { force: true });
  fs.writeFileSync(plan.list, [...new Set([...known, ...missing])].join("\n"));
  fs.writeFileSync(plan.shortfall, "");
  fs.rmSync(plan.earlier, { force: true });
  fs.writeFileSync(plan.earlier, missing.join("\n"));
}
