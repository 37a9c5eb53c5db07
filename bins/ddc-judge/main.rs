//! `ddc-judge`: cases or a branch in, verdicts out.

mod cli;
mod recorder;
mod show;

use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::ExitCode;

use ddc_agent::CallScope;
use ddc_core::contract::{Contract, OutcomeSpec};
use ddc_core::model::JudgeChoice;
use ddc_core::verdict::Verdict;
use ddc_core::{Error, Result};
use ddc_judge::{Case, ContractArgs, Judge, JudgeBackend, Submission, WorkHistory, WorkLocation};
use ddc_process::{Sandbox, Scratch};
use ddc_store::Home;
use ddc_term::{Common, Exit, Interrupt};
use ddc_workspace::{CheckRunner, Project, ProjectPath, UserSecrets, View, Workspace};

use cli::{Cli, Command, Run};
use show::Display;

fn main() -> ExitCode {
    ddc_term::main(async |Cli { command: Command::Run(args), common }| run(&args, &common).await)
}

async fn run(args: &Run, common: &Common) -> Result<Exit> {
    let home = Home::locate(common.home.as_deref(), common.config.as_deref())?;
    let (settings, place) =
        (home.settings(None)?, ProjectPath::around(args.dir.as_deref().unwrap_or(Path::new(".")))?);
    let flags = args
        .terms
        .bind(Contract { goal: args.goal.clone().unwrap_or("each case's".into()), ..Contract::default() })?;
    if args.goal.is_none() && io::stdin().is_terminal() {
        return Err(Error::input("there is nothing to judge").hint("pipe in a case, or pass --goal"));
    }
    let backend = JudgeBackend::choose(
        args.terms.judge.as_ref(),
        &settings,
        JudgeBackend::usual_worker(&settings),
        settings.model.effort,
    )?;
    let sandbox =
        ddc_agent::sandbox(&settings, &place.root, home.dir(), &home.config_file(), args.terms.no_sandbox)
            .await?;
    let display = Display::new(args, common, &home)?;
    let judge = Judge {
        backend: &backend,
        settings: &settings,
        sandbox: &sandbox,
        caller: ddc_agent::Caller::unlimited(&display.recorder),
        home: home.dir(),
        scope: CallScope::default(),
    };
    let has_commits = args.goal.is_some() && Workspace::has_commits(&place.root).await;
    let (base, has_checks) =
        (args.base.as_deref().or(has_commits.then_some("HEAD")), flags.all_checks().next().is_some());
    let site =
        WorkLocation { root: &place.root, dir: &place.dir, view: None, opening_checks: &[], history: None };
    if base.is_none() && !has_checks {
        // Cases may have come from anywhere, so this folder is evidence only if the operator points to it.
        let is_wanted =
            args.goal.is_some() || args.dir.is_some() || matches!(flags.outcome, OutcomeSpec::Files(_));
        return judge_all(args, &judge, is_wanted.then_some(site), &display).await;
    }
    // Inside a goal's run, ddc's home is out of reach.
    let scratch = Sandbox::encloses_us(home.dir()).then(Scratch::create).transpose()?;
    let store = scratch.as_ref().map_or_else(|| home.folder(""), |scratch| scratch.folder("home"))?;
    let workspace = Workspace::open(&place.root, &store)?;
    let work = match base {
        Some(base) => Some(workspace.work_since(base).await?),
        None => None,
    };
    let project = base.map(|base| Project { root: &place.root, base });
    let secrets =
        work.as_ref().map(|(span, _)| UserSecrets::of(&workspace, &[*span], project)).transpose()?;
    let history = work.as_ref().zip(secrets.as_ref()).map(|((span, changes), secrets)| WorkHistory {
        workspace: &workspace,
        start: span.before,
        end: span.after,
        changes,
        unapproved: changes,
        has_approval: false,
        secrets,
    });
    let mut view = None;
    if has_checks {
        let now = match history {
            Some(history) => history.end,
            None => workspace.first_snapshot().await?,
        };
        let view = view.insert(View::of(&workspace, now)?);
        view.confine(&View::confinement(&sandbox, &workspace, &flags).await)?;
        let runner = CheckRunner {
            contract: &flags,
            dir: site.relative_dir(),
            settings: &settings.goal_loop,
            observer: &display.recorder,
        };
        view.set_up(&runner, now).await?;
    }
    judge_all(args, &judge, Some(WorkLocation { view: view.as_ref(), history, ..site }), &display).await
}

/// A case that is malformed, or gets no verdict, does not keep the others from theirs.
async fn judge_all(
    args: &Run,
    judge: &Judge<'_>,
    site: Option<WorkLocation<'_>>,
    display: &Display,
) -> Result<Exit> {
    let mut cases = match &args.goal {
        Some(goal) => {
            let result = args
                .result
                .clone()
                .unwrap_or("(There is no account of the work. Go by the evidence.)".into());
            ddc_judge::Cases::one(Case { task: goal.clone(), result, ..Case::default() })
        }
        None => ddc_judge::Cases::read(io::stdin()),
    };
    let (interrupt, mut worst) = (Interrupt::listen()?, None);
    let work = async {
        while let Some((line, case)) = cases.next().await {
            case.iter().for_each(|case| display.recorder.begin(case));
            let exit =
                display.outcome(async { judge_one(case?, &args.terms, judge, site).await }.await, line);
            worst = worst.max(Some(exit));
        }
    };
    interrupt.unless_signalled(work).await;
    display.write_junit()?;
    interrupt
        .exit()
        .or(worst)
        .ok_or_else(|| Error::input("there is no case on stdin").hint("pipe one in, or pass --goal"))
}

async fn judge_one(
    mut case: Case,
    terms: &ContractArgs,
    judge: &Judge<'_>,
    site: Option<WorkLocation<'_>>,
) -> Result<Verdict> {
    let contract = terms.bind(case.contract())?;
    if terms.judge == Some(JudgeChoice::Checks)
        && contract.all_checks().next().is_none()
        && case.checks.is_empty()
    {
        return Err(ContractArgs::no_check_error());
    }
    if !contract.protect.is_empty()
        && site.is_none_or(|site| site.history.is_none())
        && case.diff.is_none()
        && case.changes.is_empty()
    {
        return Err(Error::input("--protect has no changes to look at")
            .hint("pass --base, or give the case a `diff` or `changes`"));
    }
    let account = ddc_judge::account::read(&case.result, Some(&contract.numbered_criteria()), &[]);
    case.result.clone_from(&account.reply);
    let reviewed = judge.review(Submission { contract: &contract, account: &account, case, site }).await;
    reviewed.map(|review| review.verdict).map_err(|failure| Error::system(format!("no verdict: {failure}")))
}
