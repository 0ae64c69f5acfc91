// Says what can be compared of a JavaScript value, for the probes' worker and the variations' recorder.
//
// Types are known by their names, because Jest gives each test file a set of built-in objects of its own.
"use strict";

/** @typedef {"opaque" | {plain: string} | {shown: [string, string]} | {parts: [string, [string, any][]]}} Content */

const MAX_LITERAL_LENGTH = 2000;
const MAX_PARTS = 100;
const MAX_DEPTH = 6;
// Stands for the rest of a value that is only read in part.
const UNREAD = Symbol();

/**
 * Source code for a value that is plain data; otherwise it throws.
 * @param {any} value
 * @param {number} depth
 * @returns {string}
 */
function literal(value, depth = 0) {
  if (depth > MAX_DEPTH || value?.length > MAX_LITERAL_LENGTH) throw new RangeError();
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (value == null || typeof value === "boolean" || typeof value === "number") return Object.is(value, -0) ? "-0" : String(value);
  /** @param {Iterable<any>} items */
  const list = (items) => `[${Array.from(items, (item) => literal(item, depth + 1)).join(", ")}]`;
  const type = Object.getPrototypeOf(value)?.constructor?.name;
  if (type === "Array" && Object.keys(value).length === value.length) return list(value);
  // Sorted, because the test's `deepStrictEqual` does not see their order.
  if (type === "Map" || type === "Set") return `new ${type}([${Array.from(value, (item) => literal(item, depth + 1)).sort().join(", ")}])`;
  if (ArrayBuffer.isView(value) && type === "Buffer") return `Buffer.from(${list(/** @type {any} */ (value))})`;
  if (ArrayBuffer.isView(value) && type.endsWith("Array")) return `new ${type}(${list(/** @type {any} */ (value))})`;
  if (type === "Date" && !Number.isNaN(Number(value))) return `new Date(${Number(value)})`;
  if (type !== "Object" || Object.getOwnPropertySymbols(value).length > 0) throw new TypeError();
  const keys = Object.keys(value).sort();
  if (keys.some((key) => key.startsWith("_"))) throw new TypeError();
  return `{${keys.map((key) => `${JSON.stringify(key)}: ${literal(value[key], depth + 1)}`).join(", ")}}`;
}

/**
 * What can be compared of a value. A view is an expression that reads something from `{0}`.
 * @param {any} value
 * @param {{parts: number}} budget
 * @param {number} depth
 * @returns {Content}
 */
function content(value, budget = { parts: MAX_PARTS }, depth = 0) {
  const plain = attempt(() => literal(value));
  if (plain !== undefined && plain.length <= MAX_LITERAL_LENGTH) return { plain };
  const type = Object.getPrototypeOf(value)?.constructor?.name ?? "Object";
  const shown = attempt(() => shownAs(value, type, depth));
  if (shown && typeof shown[1] === "string" && shown[1].length <= MAX_LITERAL_LENGTH) return { shown };
  const parts = (depth < MAX_DEPTH && attempt(() => partsOf(value, type))) || [];
  /** @type {(part: any) => Content} */
  const read = (part) => (part !== UNREAD && budget.parts-- > 0 ? content(part, budget, depth + 1) : "opaque");
  return parts.length > 0 ? { parts: [type, parts.map(([view, part]) => [view, read(part)])] } : "opaque";
}

/**
 * @template T
 * @param {() => T} action
 * @returns {T | undefined}
 */
function attempt(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/**
 * A view that gives all of a value as text, and that text.
 * @param {any} value
 * @param {string} type
 * @param {number} depth
 * @returns {[string, string] | undefined}
 */
function shownAs(value, type, depth) {
  if (type === "URL") return ["{0}.href", value.href];
  if (["Date", "RegExp", "URLSearchParams", "Symbol"].includes(type)) return ["String({0})", String(value)];
  if (type === "ArrayBuffer") return ["new Uint8Array({0}).join()", new Uint8Array(value).join()];
  // An error's wording promises nothing.
  if (Object.prototype.toString.call(value) === "[object Error]") return ["{0}.name", value.name];
  // An instance that is itself the result has its methods called, this one among them.
  const isSerializable = depth > 0 && !ArrayBuffer.isView(value) && typeof value.toJSON === "function";
  return isSerializable ? ["JSON.stringify({0})", JSON.stringify(value)] : undefined;
}

/**
 * An instance of a class has none, because nothing at run time tells which of its fields TypeScript keeps private.
 * @param {any} value
 * @param {string} type
 * @returns {[string, any][]}
 */
function partsOf(value, type) {
  if (["Map", "Set", "Headers"].includes(type) || ArrayBuffer.isView(value)) return [["Array.from({0})", Array.from(value)]];
  if (type === "Object" || type === "Array") {
    const fields = Object.entries(Object.getOwnPropertyDescriptors(value.length > 50 ? {} : value));
    const open = fields.filter(([key, field]) => !key.startsWith("_") && "value" in field);
    /** @type {[string, any][]} */
    const parts = open.map(([key, field]) => [/^[a-z]\w*$/i.test(key) ? `{0}.${key}` : `{0}[${/^(0|[1-9]\d{0,8})$/.test(key) ? key : JSON.stringify(key)}]`, field.value]);
    parts.sort(([one], [other]) => Number(other === "{0}.length") - Number(one === "{0}.length"));
    if (fields.length > 0) return open.length === Reflect.ownKeys(value).length ? parts : [...parts, ["{0}", UNREAD]];
  }
  const piece = type === "String" ? 250 : 50;
  if ((type !== "String" && type !== "Array") || value.length <= piece) return [];
  /** @type {[string, any][]} */
  const parts = [["{0}.length", value.length]];
  if (value.length > 40 * piece) return [...parts, ["{0}", UNREAD]];
  for (let at = 0; at < value.length; at += piece) parts.push([`{0}.slice(${at}, ${at + piece})`, value.slice(at, at + piece)]);
  return parts;
}

module.exports = { attempt, content };
