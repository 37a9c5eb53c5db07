// Reports vitest. It adds a reporter where vitest makes its list of them, since naming one on the command line
// would replace those of the project. Node before 22.15 cannot do this, and there the output is read.
"use strict";

const { registerHooks } = require("module");
const report = require("./report.cjs");

const OUTCOMES = { pass: "Passed", fail: "Failed" };

function reportTask(task, path, titles, inheritedErrors) {
  const errors = [...(task.result?.errors ?? []), ...inheritedErrors];
  const detail = errors.map(report.describe).join("\n");
  if (task.tasks?.length) {
    for (const child of task.tasks) reportTask(child, path, [...titles, child.name], errors);
  } else if (task.tasks) {
    if (errors.length > 0) report.test(path, titles, "Failed", detail, titles.length === 0);
  } else {
    const outcome = task.fails && task.result?.state === "pass" ? undefined : OUTCOMES[task.result?.state];
    // The tests behind a hook that failed are marked as skipped.
    const isBlocked = inheritedErrors.length > 0 && task.mode !== "todo";
    report.test(path, titles, isBlocked ? "Failed" : (outcome ?? "Skipped"), detail);
  }
}

const isUnfinished = (task) =>
  task.tasks?.some(isUnfinished) || ["run", "queued"].includes(task.result?.state ?? task.mode);

function narrow(specifications) {
  const glob = specifications.globTestSpecifications;
  specifications.globTestSpecifications = async function (...values) {
    return (await glob.apply(this, values)).filter(({ moduleId }) => report.isSelected(moduleId));
  };
}

let vitest;
let hasEnded = false;
const finish = report.safely(() => {
  if (hasEnded) return;
  hasEnded = true;
  const files = vitest.state.getFiles();
  for (const file of files) {
    reportTask(file, file.filepath, [], []);
  }
  // An error outside any test fails the run. A call of `process.exit` may be one.
  const errors = vitest.state.getUnhandledErrors();
  if (errors.length > 0) report.test(null, ["unhandled errors"], "Failed", errors.map(report.describe).join("\n"));
  const hasBailed = vitest.config.bail && files.some((file) => file.result?.state === "fail");
  report.end(!hasBailed && !files.some(isUnfinished));
});

globalThis[Symbol.for("ddc.reporter")] = {
  onInit: report.safely((context) => {
    vitest = context;
    report.start("vitest");
    if (context.specifications?.globTestSpecifications) narrow(context.specifications);
  }),
  onTestRunEnd: finish,
  // The name before vitest 3.
  onFinished: finish,
};

const ADD_REPORTER = `
;{
  const original = createReporters;
  createReporters = async (...values) => [...(await original(...values)), globalThis[Symbol.for("ddc.reporter")]];
}`;

const hooks = registerHooks({
  load(url, context, nextLoad) {
    const loaded = nextLoad(url, context);
    const source = url.includes("/vitest/dist/") ? Buffer.from(loaded.source ?? "").toString() : "";
    if (!/^(async )?function createReporters\(/m.test(source)) return loaded;
    queueMicrotask(() => hooks.deregister());
    return { ...loaded, source: source + ADD_REPORTER };
  },
});
report.hideFromChildren();
