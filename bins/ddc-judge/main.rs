//! `ddc-judge`: cases or a branch in, verdicts out.

mod cli;
mod recorder;
mod show;

use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::ExitCode;

use ddc_agent::CallScope;
use ddc_core::contract::{Contract, OutcomeSpec};
use ddc_core::{Error, Result};
use ddc_evidence::ProjectChecks;
use ddc_judge::{Case, Judge, JudgeBackend, JudgedWork, LocalProject};
use ddc_process::{Sandbox, Scratch};
use ddc_store::Home;
use ddc_term::{Common, Exit, Interrupt};
use ddc_workspace::{CheckRunner, ProjectPath};

use cli::{Cli, Command, JudgeRunArgs};
use show::VerdictPrinter;

fn main() -> ExitCode {
    ddc_term::main(async |Cli { command: Command::Run(args), common }| run(&args, &common).await)
}

async fn run(args: &JudgeRunArgs, common: &Common) -> Result<Exit> {
    let home = Home::locate(common.home.as_deref(), common.config.as_deref())?;
    let (settings, project) =
        (home.settings(None)?, ProjectPath::around(args.dir.as_deref().unwrap_or(Path::new(".")))?);
    // Each case brings its own goal. Until one is read, a placeholder lets the flags be validated.
    let mut contract = args
        .contract
        .bind(Contract { goal: args.goal.clone().unwrap_or("each case's".into()), ..Contract::default() })?;
    if args.goal.is_none() && io::stdin().is_terminal() {
        return Err(Error::input("there is nothing to judge").hint("pipe in a case, or pass --goal"));
    }
    let backend = JudgeBackend::choose(
        args.contract.judge.as_ref(),
        &settings,
        JudgeBackend::usual_worker(&settings),
        settings.model.effort,
    )?;
    let sandbox = ddc_agent::sandbox(
        &settings,
        &project.root,
        home.dir(),
        &home.config_file(),
        args.contract.no_sandbox,
    )
    .await?;
    let printer = VerdictPrinter::new(args, common, &home)?;
    let judge = Judge {
        backend: &backend,
        settings: &settings,
        sandbox: &sandbox,
        caller: ddc_agent::Caller::unlimited(&printer.recorder),
        home: home.dir(),
        scope: CallScope::default(),
    };
    let has_commits = args.goal.is_some() && ddc_workspace::Repository::at(&project.root).has_commits().await;
    let base = args.base.as_deref().or(has_commits.then_some("HEAD"));
    // Inside a goal's run, ddc's home is out of reach, so the snapshots go to a scratch folder.
    let scratch = Sandbox::is_inside_run(home.dir()).then(Scratch::create).transpose()?;
    let open = async || {
        let store = scratch.as_ref().map_or_else(|| home.folder(""), |scratch| scratch.folder("home"))?;
        LocalProject::open(&project, &store, base).await
    };
    let mut local = if base.is_some() { Some(open().await?) } else { None };
    // Cases may have come from anywhere, so this folder's own checks count only if the operator points to its work.
    if args.goal.is_some() || base.is_some() {
        let own = local.as_ref().map_or_else(|| ProjectChecks::read(&project), LocalProject::own_checks)?;
        contract = args.contract.add_project_checks(contract, own, &settings)?;
        ddc_evidence::found_check_notice(&contract).inspect(|notice| ddc_term::note(notice));
    }
    if local.is_none() && contract.all_checks().next().is_some() {
        local = Some(open().await?);
    }
    let Some(mut local) = local else {
        let is_evidence =
            args.goal.is_some() || args.dir.is_some() || matches!(contract.outcome, OutcomeSpec::Files(_));
        let work = is_evidence.then(|| JudgedWork::in_folder(&project.root, project.relative_dir()));
        return judge_all(args, &contract, &judge, work.as_ref(), &printer).await;
    };
    let runner = CheckRunner {
        contract: &contract,
        dir: project.relative_dir(),
        settings: &settings.goal_loop,
        observer: &printer.recorder,
    };
    local.prepare_checks(&runner, &sandbox).await?;
    judge_all(args, &contract, &judge, Some(&local.work()?), &printer).await
}

/// A case that is malformed, or gets no verdict, does not keep the others from being judged.
async fn judge_all(
    args: &JudgeRunArgs,
    terms: &Contract,
    judge: &Judge<'_>,
    work: Option<&JudgedWork<'_>>,
    printer: &VerdictPrinter,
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
    let judging = async {
        while let Some((line, case)) = cases.next().await {
            case.iter().for_each(|case| printer.recorder.begin(case));
            let exit = printer.outcome(async { judge.judge_case(case?, terms, work).await }.await, line);
            worst = worst.max(Some(exit));
        }
    };
    interrupt.unless_signalled(judging).await;
    printer.write_junit()?;
    interrupt
        .exit()
        .or(worst)
        .ok_or_else(|| Error::input("there is no case on stdin").hint("pipe one in, or pass --goal"))
}
