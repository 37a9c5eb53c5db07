// Appends a line to the report for each start, test and end. `records.rs` reads them.
"use strict";

// Bound now, since tests replace such functions with mocks.
const { closeSync, openSync, realpathSync, writeSync } = require("fs");
const { join, relative, resolve } = require("path");
const { stringify } = JSON;
const settings = require("./settings.json");

const LONGEST_DETAIL = 3000;
const root = realpathSync(settings.dir);
// A test's name starts with its file, and a selected test is run with the rest of that file.
const selected = new Set([...settings.files, ...settings.tests.map((name) => name.split(" > ")[0])]);

/** Wraps a listener so that a fault in it never reaches the runner. */
function safely(listener) {
  return function (...values) {
    try {
      listener.apply(this, values);
    } catch {
      // The report lacks this event.
    }
  };
}

const append = safely((record) => {
  const descriptor = openSync(join(__dirname, "report.jsonl"), "a");
  // Half of a surrogate pair is not valid in the reader's JSON.
  const wellFormed = (_, value) => (typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "?") : value);
  writeSync(descriptor, `${stringify(record, wellFormed)}\n`);
  closeSync(descriptor);
});

const fileOf = (path) => relative(root, resolve(path.replace(/^file:\/\/.*/, require("url").fileURLToPath)));

/** Runners that the tests start are not reported. */
function hideFromChildren() {
  const options = (process.env.NODE_OPTIONS ?? "").replace(`--require="${__dirname}/preload.cjs"`, "").trim();
  if (options) process.env.NODE_OPTIONS = options;
  else delete process.env.NODE_OPTIONS;
}

function test(path, titles, outcome, detail = "", isLoadError = false) {
  const file = path ? fileOf(path) : null;
  const isOwnLine = (line) => !/^\s*at .*(node_modules\/|node:|<anonymous>\)$)/.test(line);
  append({
    event: "test",
    name: [file, ...titles].filter(Boolean).join(" > "),
    outcome,
    file,
    detail: detail.split("\n").filter(isOwnLine).join("\n").slice(0, LONGEST_DETAIL),
    is_load_error: isLoadError,
  });
}

/** An error's message and stack. The stack usually holds the message, but it need not. */
function describe(error) {
  const [message, stack] = [String(error?.message ?? error ?? ""), String(error?.stack ?? "")];
  return stack.includes(message) ? stack : `${message}\n${stack}`;
}

module.exports = {
  describe,
  hideFromChildren,
  safely,
  test,
  start: (runner) => append({ event: "start", runner }),
  end: (isComplete) => append({ event: "end", is_complete: Boolean(isComplete) }),
  isSelected: (path) => selected.size === 0 || selected.has(fileOf(path)),
};
