// Reports jest. It wraps two functions that jest's packages export, since naming a reporter would replace those
// of the project.
"use strict";

const Module = require("module");
const report = require("./report.cjs");

const OUTCOMES = { passed: "Passed", failed: "Failed" };

const reportFile = report.safely(({ testFilePath, testResults, testExecError, failureMessage }) => {
  for (const { ancestorTitles, title, status, failureMessages, failing } of testResults) {
    const outcome = failing && status === "passed" ? "Skipped" : (OUTCOMES[status] ?? "Skipped");
    report.test(testFilePath, [...ancestorTitles, title], outcome, failureMessages.join("\n"));
  }
  if (testExecError) {
    const detail = failureMessage ?? report.describe(testExecError);
    report.test(testFilePath, [], "Failed", detail, testResults.length === 0);
  }
});

function narrow({ prototype }) {
  const { getTestPaths } = prototype;
  prototype.getTestPaths = async function (...values) {
    const found = await getTestPaths.apply(this, values);
    return { ...found, tests: found.tests.filter((test) => report.isSelected(test.path)) };
  };
}

const WRAPPERS = new Map(
  Object.entries({
    "@jest/test-result": (original) => ({
      addResult(all, file) {
        reportFile(file);
        return original.addResult(all, file);
      },
    }),
    "@jest/core": (original) => ({
      async runCLI(options, ...rest) {
        if (options.listTests || options.showConfig || options.clearCache) return original.runCLI(options, ...rest);
        report.hideFromChildren();
        report.start("jest");
        report.safely(narrow)(original.SearchSource);
        const outcome = await original.runCLI(options, ...rest);
        report.end(!outcome?.results?.wasInterrupted);
        return outcome;
      },
    }),
  }),
);

const load = Module._load;
Module._load = function (request, ...rest) {
  const original = load.call(this, request, ...rest);
  // The exports are read-only, so a copy takes their place.
  return WRAPPERS.has(request) ? { __esModule: true, ...original, ...WRAPPERS.get(request)(original) } : original;
};
