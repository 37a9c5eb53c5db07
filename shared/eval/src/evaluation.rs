//! An evaluation from its options to its report.

use std::slice;

use ddc_core::Result;
use ddc_process::Scratch;
use ddc_store::Home;

use crate::case::EvalCase;
use crate::context::RunContext;
use crate::matrix::comparison::ComparisonPlan;
use crate::matrix::probe::ProbePlan;
use crate::matrix::verifier;
use crate::models::ModelResolver;
use crate::monitor::{Monitor, SilentMonitor};
use crate::options::Options;
use crate::remote::{RemoteRunner, RunKind, RunRequest, RunResponse};
use crate::report::fields::EvalReport;
use crate::runner::EvalRunner;
use crate::selection::select_cases;
use crate::single::SuitePlan;
use crate::trial::Trial;

/// What is to be run. Making a plan finds every model and file that it needs, and costs nothing.
enum EvalPlan<'a> {
    Suite(SuitePlan<'a>),
    Comparison(ComparisonPlan<'a>),
    Probe(ProbePlan<'a>),
}

/// Runs an evaluation on this host, and returns `None` after a dry run.
/// Every result is stored as it arrives, so this future may be dropped.
pub async fn evaluate(options: &Options, home: &Home, monitor: &dyn Monitor) -> Result<Option<EvalReport>> {
    evaluate_cases(&select_cases(options, home, monitor)?, options, home, monitor, None).await
}

/// Runs an evaluation of cases that are already selected. If there is a `remote`, it makes every run that costs money.
pub async fn evaluate_cases(
    cases: &[EvalCase],
    options: &Options,
    home: &Home,
    monitor: &dyn Monitor,
    remote: Option<&dyn RemoteRunner>,
) -> Result<Option<EvalReport>> {
    let settings = RunContext::settings(options, home)?;
    let mut models = ModelResolver::new(home, options);
    let plan = if options.probe.team_2x2 {
        EvalPlan::Probe(ProbePlan::new(cases, options, &mut models)?)
    } else if options.matrix.matrix {
        EvalPlan::Comparison(ComparisonPlan::new(cases, options, &mut models)?)
    } else {
        EvalPlan::Suite(SuitePlan::new(cases, options, &mut models)?)
    };
    monitor.notice(&match &plan {
        EvalPlan::Suite(plan) => plan.forecast(options),
        EvalPlan::Comparison(plan) => plan.forecast(options),
        EvalPlan::Probe(plan) => plan.forecast(options),
    });
    if options.dry_run {
        if options.is_resuming() {
            monitor.notice("That includes the runs whose results are stored, and would be used again.");
        }
        return Ok(None);
    }
    models.probe().await?;
    Scratch::sweep();
    let starts_no_program = options.replay
        && cases
            .iter()
            .all(|case| case.expect.checks.is_empty() && (options.no_judge || case.rubric.is_none()));
    let is_unconfined = options.no_sandbox || starts_no_program;
    let context = RunContext::prepare(cases, options, settings, home, monitor, is_unconfined).await?;
    let runner = EvalRunner::new(&context, remote);
    let report = match plan {
        EvalPlan::Suite(plan) => plan.run(&runner).await?,
        EvalPlan::Comparison(plan) => plan.run(&runner).await?,
        EvalPlan::Probe(plan) => plan.run(&runner).await?,
    };
    context.cache.flush()?;
    Ok(Some(EvalReport {
        usage: runner.spend(),
        stopped: runner.stop_reason(),
        repeated: Some(runner.lost_attempts()).filter(|lost| *lost > 0),
        ..report
    }))
}

/// Makes one run that another host has asked for, with this host's runtimes and confinement.
pub async fn perform_request(
    request: RunRequest,
    case: &EvalCase,
    options: &Options,
    home: &Home,
) -> Result<RunResponse> {
    let (settings, cases) = (RunContext::settings(options, home)?, slice::from_ref(case));
    let context =
        RunContext::prepare(cases, options, settings, home, &SilentMonitor, options.no_sandbox).await?;
    let mut models = ModelResolver::new(home, options);
    let run = async {
        match request.kind {
            RunKind::Trial { role, model, judge, repeat } => {
                let model = model.map(|name| models.worker(case, &name)).transpose()?;
                let judge = judge.map(|name| models.model(case, &name)).transpose()?;
                Ok(Trial { case, role, model, judge }.perform(&context, repeat, request.earlier).await)
            }
            RunKind::Verify { model, prompt, gold, .. } => {
                Ok(verifier::verify(&context, case, &*models.model(case, &model)?, &prompt, gold).await)
            }
            RunKind::Team { arm, .. } => {
                Ok(ProbePlan::new(cases, options, &mut models)?.perform(&context, 0, arm).await)
            }
        }
    };
    RunResponse::timed(run).await
}
