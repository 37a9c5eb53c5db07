// Reports mocha. It listens to the runner's events, since mocha takes only one reporter.
"use strict";

const { realpathSync } = require("fs");
const { dirname, join } = require("path");
const report = require("./report.cjs");

const home = realpathSync(require.resolve(process.argv[1])).replace(/\/(bin|lib\/cli)\/[^/]+$/, "");
const isLibrary = (path) => dirname(path ?? "") === join(home, "lib") && /\/mocha\.c?js$/.test(path);
let hasStarted = false;

function start(mocha) {
  if (hasStarted) return;
  hasStarted = true;
  report.hideFromChildren();
  report.start("mocha");
  // Other files may hold hooks that the selected tests need.
  mocha.files = mocha.files.filter((file) => report.isSelected(file) || !holdsTests(file));
}

function holdsTests(file) {
  return /\b(it|test|specify)(\.\w+)?\(/.test(require("fs").readFileSync(file, "utf8"));
}

function watchLoading({ prototype }) {
  const { loadFilesAsync } = prototype;
  prototype.loadFilesAsync = async function (...values) {
    let loading;
    report.safely(start)(this);
    this.suite.on("pre-require", (_, file) => (loading = file));
    try {
      return await loadFilesAsync.apply(this, values);
    } catch (error) {
      report.safely(report.test)(loading, [], "Failed", report.describe(error), true);
      throw error;
    }
  };
}

function watchEvents({ prototype }) {
  const OUTCOMES = { pass: "Passed", fail: "Failed", pending: "Skipped" };
  let [runner, finished] = [undefined, 0];
  const hear = report.safely(function (event, test, error) {
    if (event === "start" && !runner) {
      runner = this;
      // In parallel mode, this process loads no test.
      start({ files: [] });
    }
    if (this !== runner) return;
    // Tests are left out after `--bail`, and after a hook that failed.
    if (event === "end") report.end(finished >= this.total && !(this.failures && this.suite.bail()));
    if (!Object.hasOwn(OUTCOMES, event)) return;
    finished += test.type === "hook" ? 0 : 1;
    report.test(test.file, test.titlePath(), OUTCOMES[event], error ? report.describe(error) : "");
  });
  const { emit } = prototype;
  prototype.emit = function (...values) {
    hear.apply(this, values);
    return emit.apply(this, values);
  };
}

// Mocha is hooked once it has loaded itself, since the order in which its files load matters.
const Module = require("module");
const { load } = Module.prototype;
Module.prototype.load = function (path) {
  const loaded = load.call(this, path);
  if (isLibrary(path)) {
    Module.prototype.load = load;
    report.safely(watchLoading)(this.exports);
    report.safely(watchEvents)(this.exports.Runner);
  }
  return loaded;
};
