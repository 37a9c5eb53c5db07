// Reports `node --test`. It listens to the stream that feeds the reporters, since naming another reporter would
// replace the default one.
"use strict";

const { Readable } = require("stream");
const { resolve } = require("path");
const report = require("./report.cjs");

/** The process of one test file. The runner counts it as passed if it exits with 0, however early. */
function watchFile() {
  report.hideFromChildren();
  if (!report.isSelected(process.argv[1])) process.exit(0);
  if (process.execArgv.includes("--test-force-exit")) return;
  let hasFinished = false;
  process.once("beforeExit", () => (hasFinished = true));
  process.once("exit", (code) => {
    if (!hasFinished && code === 0) {
      report.start("node");
      report.end(false);
    }
  });
}

function watchRunner() {
  const titlesOfFile = new Map();
  const errorOutput = new Map();
  let hasStarted = false;
  let isComplete = true;

  function finish(type, { name, nesting, file, skip, todo, details }, titles) {
    const isWholeFile = nesting === 0 && resolve(name) === file;
    const error = details?.error;
    if (isWholeFile && !report.isSelected(file)) return;
    if (isWholeFile && type === "test:fail") {
      isComplete &&= !error?.signal;
      return report.test(file, [], "Failed", errorOutput.get(file) ?? report.describe(error), true);
    }
    // A suite counts only for a failure of its own, such as in a hook.
    if (details?.type === "suite" && !skip && (!error || error.failureType === "subtestsFailed")) return;
    const outcome = skip || todo ? "Skipped" : type === "test:pass" ? "Passed" : "Failed";
    const path = isWholeFile ? [] : [...titles.slice(0, nesting), name];
    report.test(file, path, outcome, error ? report.describe(error.cause ?? error) : "");
  }

  const hear = report.safely((event) => {
    if (!hasStarted) report.start("node");
    hasStarted = true;
    if (event === null) return report.end(isComplete);
    const { type, data } = event;
    const titles = titlesOfFile.get(data.file) ?? [];
    titlesOfFile.set(data.file, titles);
    if (type === "test:start") titles[data.nesting] = data.name;
    if (type === "test:pass" || type === "test:fail") finish(type, data, titles);
    if (type === "test:stderr") {
      const file = resolve(data.file);
      errorOutput.set(file, ((errorOutput.get(file) ?? "") + data.message).slice(-6000));
    }
  });

  const { push } = Readable.prototype;
  let stream;
  Readable.prototype.push = function (event, ...rest) {
    if (this.constructor?.name === "TestsStream") stream ??= this;
    if (this === stream) hear(event);
    return push.call(this, event, ...rest);
  };
}

if (process.env.NODE_TEST_CONTEXT) watchFile();
else watchRunner();
