//! `ddc-team`: arguments in, text or JSON out.

mod cli;
mod packets;
mod roles;

use std::process::ExitCode;

use ddc_core::goal::GoalStage;
use ddc_core::team::GateMeasures;
use ddc_core::{Error, Result};
use ddc_goal::{GoalArgs, GoalDraft, RemoteAccess, Request, RunSetup, Runner};
use ddc_report::GoalChanges;
use ddc_store::Home;
use ddc_term::{Common, Exit, Interrupt, Narrator};

use cli::{Cli, Command};

fn main() -> ExitCode {
    ddc_term::main(async |Cli { command, common }| {
        let home = || common.home();
        match command {
            Command::Validate { agent } => roles::validate(&home()?, agent.as_deref(), &common),
            Command::Gate => gate(&common),
            Command::Packet { schema: true } => packets::print_schema(),
            Command::Packet { schema: false } => packets::validate(&common),
            Command::Handoff => packets::hand_off().await,
            Command::Mcp => ddc_agent::bridge().await.map(|()| Exit::Yes),
            Command::Run { draft, events } => run(&home()?, *draft, events, &common).await,
            Command::Roles { id } => {
                roles::list(&ddc_goal::open_for_reading(&home()?, Some(&id))?, &id, &common)
            }
        }
    })
}

fn gate(common: &Common) -> Result<Exit> {
    let signals = Some(packets::json_on_stdin("the signals")?).filter(|signals| signals.is_object());
    let measures: GateMeasures =
        ddc_document::typed(signals.ok_or_else(|| Error::input("the signals must be a JSON object"))?)?;
    let ruling = ddc_team::decide_gate(measures);
    if common.wants_json() {
        ddc_term::print_json(&ruling);
    } else {
        ddc_term::print(&format!(
            "{} ({}) {}",
            ruling.decision,
            ruling.reason,
            ddc_text::some_of(&ruling.signals, 4, ", ")
        ));
    }
    Ok(Exit::Yes)
}

async fn run(home: &Home, draft: GoalArgs, events: bool, common: &Common) -> Result<Exit> {
    let plan = match Request::read(GoalArgs { team: true, ..draft })? {
        request if request.is_dry_run() => return Err(Error::input("--dry-run is for ddc-goal")),
        Request::Goal(flags) => GoalDraft::of_one_goal(*flags).await?.into_new_goal(home).await?,
        Request::Plan(_) => {
            return Err(Error::input("a plan is more than one round").hint("use `ddc-goal run --team`"));
        }
    };
    let setup = RunSetup::prepare(home, &plan.setup, plan.limits.cap).await?.deferring_the_verdict();
    let (runner, interrupt) =
        (Runner::open(home, RemoteAccess::default(), ddc_term::note)?, Interrupt::listen()?);
    let goal = runner.run(plan, setup, &Narrator::new(common, events), interrupt.wait()).await?;
    runner.send_last_notices().await;
    let resume = common.suggest(&format!("ddc-goal resume {}", goal.id));
    match (&goal.state.stage, &goal.state.evidence) {
        (GoalStage::Reviewing { .. }, Some(_)) => {
            ddc_term::print_json(&GoalChanges::open(home, &goal)?.case(None)?);
            ddc_term::note(&format!("To have it judged and carried on as a goal: {resume}"));
            Ok(Exit::Yes)
        }
        _ => {
            let why = goal
                .state
                .pause
                .as_ref()
                .map_or(format!("it is {}", goal.state.status()), |pause| pause.detail.clone());
            ddc_term::report(
                &Error::input(format!("goal {} has no finished round: {why}", goal.id))
                    .hint(format!("carry on with `{resume}`")),
            );
            Ok(interrupt.exit().unwrap_or(Exit::of_goal(&goal.state)))
        }
    }
}
