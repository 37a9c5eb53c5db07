// Node loads this first, through NODE_OPTIONS. It hooks the process only if that is a test runner.
"use strict";

function hookOfProcess() {
  const program = process.argv[1] ?? "";
  if (process.env.NODE_TEST_CONTEXT || process.execArgv.includes("--test")) return "./node-test.cjs";
  if (/\/(jest(\.js)?|(react-scripts|craco)\/(dist\/)?scripts\/test(\.js)?)$/.test(program)) return "./jest.cjs";
  if (/\/vitest(\.mjs)?$/.test(program)) return "./vitest.cjs";
  if (/\/(_?mocha(\.js)?|mocha\/lib\/cli\/cli(\.js)?)$/.test(program)) return "./mocha.cjs";
}

try {
  const hook = hookOfProcess();
  if (hook && require("worker_threads").isMainThread) require(hook);
} catch {
  // The run goes on without a report.
}
