// The settings for Vitest of a package that takes over those of its workspace, and with them the list of the workspace's
// projects. Started in the workspace, Vitest ignores that copy of the list. Started in the package, it would find none.
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

/** @param {object} mode what Vite tells a function that makes settings */
export default async function settings(mode) {
  const vitest = createRequire(`${process.cwd()}/`).resolve("vitest/package.json");
  const { loadConfigFromFile } = await import(pathToFileURL(createRequire(vitest).resolve("vite")).href);
  const { config } = await loadConfigFromFile(mode, process.env.BREAKER_VITEST_CONFIG);
  return { ...config, test: { ...config.test, projects: undefined } };
}
