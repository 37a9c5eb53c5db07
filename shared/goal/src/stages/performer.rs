//! From an effect to the stage that performs it.

use ddc_core::Result;
use ddc_core::failure::Failure;
use ddc_core::goal::{Effect, Goal, Input, State, Work};
use ddc_process::Scratch;

use crate::calls::GoalCalls;
use crate::checks::unmasked_contract;
use crate::journal::Journal;
use crate::measuring::unfinished_work;
use crate::run_setup::RunSetup;
use crate::stages::context::{StageContext, SubGoalQueue};
use crate::stages::goal_view::GoalView;
use crate::stages::judging::judge_round;
use crate::stages::opening::{run_opening_checks, save_start};
use crate::stages::splitting::{should_split, split};
use crate::stages::worker_turn::run_turn;
use crate::writable_home::WritableHome;

pub struct Performer<'a> {
    pub context: StageContext<'a>,
    files: GoalView<'a>,
    /// How often the work at hand has passed on a tree that the operator had changed by then.
    rechecks: u8,
    /// Nothing has been done since this driver took the goal up, so a person may have edited files.
    has_just_resumed: bool,
}

impl<'a> Performer<'a> {
    /// The caller holds the folder's lease.
    pub async fn new(
        home: &'a WritableHome,
        goal: &'a Goal,
        run: RunSetup,
        journal: &'a Journal<'a>,
        sub_goal_queue: &'a dyn SubGoalQueue,
    ) -> Result<Self> {
        Scratch::sweep();
        home.home.reserve_room();
        let root = home.workspace_for_writing(&goal.setup.root)?;
        let contract = unmasked_contract(goal, &root)?;
        let context = StageContext {
            home,
            goal,
            journal,
            calls: GoalCalls::new(journal, run.run_cap),
            sub_goal_queue,
            contract,
            run,
        };
        let files = GoalView::open(&context, root).await?;
        context.run.models.judge.report_routing(&context.run.models.worker, journal);
        Ok(Self { context, files, rechecks: 0, has_just_resumed: true })
    }

    pub async fn perform(&mut self, effect: Effect<'_>, state: &State) -> Result<Input, Failure> {
        let (context, files) = (&mut self.context, &mut self.files);
        context.calls.begin_stage(state);
        if effect != Effect::Begin && self.has_just_resumed {
            let amendment = files.resume(state, &context.check_runner()).await?;
            self.has_just_resumed = false;
            if let Some(amendment) = amendment {
                return Ok(amendment);
            }
        }
        let settled = files.settled.take();
        // The large stages are boxed, since each future that awaits them would otherwise hold a copy on the stack.
        match effect {
            Effect::Begin => Ok(Input::GoalStarted {}),
            Effect::DraftPlan => {
                context.utility_model(state).draft_plan().await.map(|plan| Input::PlanDrafted { plan })
            }
            Effect::SaveStart => Ok(save_start(context, files).await?),
            Effect::RunOpeningChecks { start } => {
                run_opening_checks(context, files, start).await.map(Input::BaselineTaken)
            }
            Effect::StartRound { baseline } => {
                context.reread_settings(state);
                let now = settled.map_or_else(|| files.view.workspace().snapshot(baseline.start), Ok)?;
                let before = files.catch_up(state, now).await?;
                files.view.note_work()?;
                files.view.begin_turn()?;
                Ok(Input::RoundStarted { before })
            }
            Effect::RunWorker { .. } if should_split(context, state) => Box::pin(split(context, state)).await,
            Effect::RunWorker { before, .. } => Box::pin(run_turn(context, files, state, before)).await,
            Effect::Judge { .. } => {
                context.reread_settings(state);
                Box::pin(judge_round(context, files, state, &mut self.rechecks)).await
            }
        }
    }

    /// Lands what the worker had done when its turn failed or was stopped, like the work of any other turn.
    pub async fn land_unfinished_work(&mut self, state: &State) -> Result<Option<Work>> {
        if self.has_just_resumed || !matches!(state.effect(), Some(Effect::RunWorker { .. })) {
            return Ok(None);
        }
        let work = match unfinished_work(self.files.view.workspace(), state, true)? {
            Some(work) => Some(work),
            None => self.context.history(state)?.unjudged_work.filter(|work| work.pending_since.is_some()),
        };
        let Some(work) = work else { return Ok(None) };
        Ok(Some(self.files.land(state, work).await?.work()))
    }

    pub fn close(self, state: &State) -> Result<()> {
        self.files.close(state)
    }
}
