// What the observers of tape, tap and AVA have in common. None of these can be asked for exactly one test, or reports
// an error as it was thrown, so an observer in the test's process does both. Each event is a line of JSON.
"use strict";

const { appendFileSync } = require("node:fs");
const { createRequire } = require("node:module");
const { changeOwner } = require("./mark.cjs");

// A test may replace any of these.
const { stringify } = JSON;
const now = performance.now.bind(performance);
const [startedIn, bytesOf] = [process.cwd(), Buffer.from.bind(Buffer)];

const SEPARATOR = " > ";
/** The one test to run. With none, all run. */
const wanted = process.env.BREAKER_TEST;
/** @type {ObservedTest[]} */
let running = [];

/**
 * @param {string} name
 * @param {string} event
 * @param {object} [details]
 */
function record(name, event, details) {
  appendFileSync("/breaker/out/report.json", `${stringify({ name, event, ...details })}\n`);
}

/**
 * Replaces lone surrogates, which a strict JSON reader refuses.
 * @param {string} text
 */
function wellFormed(text) {
  return bytesOf(text).toString();
}

class ObservedTest {
  /**
   * @param {unknown} title
   * @param {ObservedTest} [parent]
   */
  constructor(title, parent) {
    const own = wellFormed(String(title)).replace(/\p{Cc}/gu, " ").trim() || "(anonymous)";
    /** The subtests of the wanted test are parts of it. @type {boolean} */
    this.isPart = parent !== undefined && parent.name === wanted;
    /** @type {string} */
    this.name = parent ? (this.isPart ? parent.name : parent.name + SEPARATOR + own) : own;
    this.isWanted = wanted === undefined || this.name === wanted;
    /** A subtest cannot run without the tests around it. */
    this.isNeeded = this.isWanted || Boolean(wanted?.startsWith(this.name + SEPARATOR));
    this.since = 0;
  }

  start() {
    this.since = now();
    running.push(this);
    changeOwner("", this.name);
    if (!this.isPart) record(this.name, "started");
  }

  end() {
    running = running.filter((test) => test !== this);
    changeOwner("", innermost()?.name ?? "");
    if (!this.isPart) record(this.name, "ended", { millis: this.elapsed() });
  }

  skip() {
    if (this.isNeeded && !this.isPart) record(this.name, "skipped");
  }

  /** @param {string} stack */
  fail(stack) {
    record(this.name, "failed", { stack: wellFormed(stack) });
  }

  /** @param {number} limit in milliseconds */
  timeOut(limit) {
    record(this.name, "timed-out", { millis: Math.round(limit) });
  }

  /** Something that the test needs has failed, so it says nothing of the code. */
  failAround() {
    record(this.name, "hook-failed");
  }

  elapsed() {
    return Math.round(now() - this.since);
  }
}

/** @returns {ObservedTest | undefined} */
function innermost() {
  return running[running.length - 1];
}

/** Loads a package as the project's tests would. */
const requireInProject = createRequire(`${startedIn}/`);

// A program that a test starts has an owner already.
if (!process.env.BREAKER_TRACE_OWNER) changeOwner("", "");

module.exports = { ObservedTest, innermost, requireInProject, wanted };
