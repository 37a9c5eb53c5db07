//! The order of a round. Each step looks at the board first, so none that has been finished is paid for again.

use std::cell::RefCell;
use std::collections::HashMap;

use ddc_core::Result;
use ddc_core::assertion::canonical_tool_name;
use ddc_core::contract::OutcomeSpec;
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::goal::Input;
use ddc_core::model::{Effort, Role};
use ddc_core::team::{
    ArtifactReceipt, GateDecision, GateMeasures, GateReason, GateRuling, PlannedTurns, TeamInput,
    TeamProgress, ToolScope, VerifierVerdict,
};
use ddc_core::usage::Usage;
use ddc_event::Event;

use crate::member::Assignment;
use crate::receipts::Inspector;
use crate::{TeamRound, briefing};

const STAGES: f64 = 3.0;

pub enum TeamRoundOutcome {
    /// The gate left the round to one worker, with the plan if one was drawn.
    Solo { effort_hint: Option<Effort>, plan: Option<String> },
    Team {
        account: String,
        receipts: Vec<ArtifactReceipt>,
        /// False if only the verifier had a turn left, which is told no directions.
        was_briefed: bool,
    },
}

pub(crate) struct Round<'a> {
    pub mission: &'a TeamRound<'a>,
    pub board: RefCell<TeamProgress>,
    /// What each call under way has used so far, by member.
    pub in_flight: RefCell<HashMap<String, Usage>>,
}

impl TeamRound<'_> {
    /// Carries on from where the board stands.
    pub async fn play(&self, board: TeamProgress) -> Result<TeamRoundOutcome, Failure> {
        let briefed_turns =
            |board: &TeamProgress| board.turns.iter().filter(|turn| turn.role != Role::Verifier).count();
        let briefed_before = briefed_turns(&board);
        let round = Round { mission: self, board: board.into(), in_flight: RefCell::default() };
        if round.board().formation().is_none() {
            round.open()?;
        }
        if round.board().formation() != Some(GateDecision::Solo) {
            round.plan().await?;
        }
        if round.board().formation() == Some(GateDecision::Solo) {
            let board = round.board();
            let plan = board.plan().ordered().filter(|tasks| !tasks.is_empty()).map(briefing::packets);
            return Ok(TeamRoundOutcome::Solo {
                effort_hint: board.ruling.and_then(|ruling| ruling.effort_hint),
                plan,
            });
        }
        round.execute().await?;
        let mut inspector = Inspector::default();
        let mut receipts = inspector.receipts(&round)?;
        if round.board().verification().is_none() {
            round.verify(&receipts).await?;
        }
        if round.needs_repair() {
            round.repair().await?;
            receipts = inspector.receipts(&round)?;
        }
        Ok(TeamRoundOutcome::Team {
            account: round.account(),
            receipts,
            was_briefed: briefed_turns(&round.board()) > briefed_before,
        })
    }
}

impl Round<'_> {
    pub fn board(&self) -> TeamProgress {
        self.board.borrow().clone()
    }

    pub fn commit(&self, change: TeamInput) {
        self.board.borrow_mut().apply(change.clone());
        self.mission.driver.caller().observer.record(Event::Input(Input::Team(change)));
    }

    pub fn note(&self, note: Event) {
        self.mission.driver.caller().observer.record(note);
    }

    fn open(&self) -> Result<()> {
        let TeamRound { team, contract, settings, view, .. } = self.mission;
        let measures = GateMeasures {
            estimated_tokens: Some(
                view.workspace()
                    .text_bytes(self.mission.before, self.mission.dir)?
                    .saturating_add(self.mission.situation.len() as u64)
                    / 4,
            ),
            context_window: team.context_window,
            criteria: Some(contract.criteria.len()),
            produces_artifacts: Some(
                matches!(contract.outcome, OutcomeSpec::Files(_)) || contract.all_checks().next().is_some(),
            ),
            sandbox_enabled: Some(settings.container.sandbox_enabled),
            mode: Some(team.spec.gate),
            ..self.mission.measures.clone()
        };
        let mut ruling = measures.rule();
        let board = self.board();
        let can_pay =
            settings.dispatch.team_budget.degrade_steps(self.still_to_come(), board.spawns).is_some();
        // Nobody should be called to a goal over work that was never started.
        if ruling.decision != GateDecision::Solo && !can_pay && !board.has_formed {
            ruling =
                GateRuling { decision: GateDecision::Solo, reason: GateReason::TeamBudgetTooSmall, ..ruling };
        }
        self.commit(TeamInput::TeamGate(ruling));
        Ok(())
    }

    async fn plan(&self) -> Result<(), Failure> {
        if self.board().plan().0.is_empty() {
            self.afford(self.still_to_come())?;
            let budget = &self.mission.settings.dispatch.team_budget;
            let others = PlannedTurns { executors: 0, ..self.still_to_come() }.spawns() + self.board().spawns;
            let scope =
                ToolScope { allowed: ["Read", "Grep", "Glob"].map(str::to_owned).to_vec(), denied: vec![] };
            let prompt = self.mission.planner_prompt(budget.spawns().saturating_sub(others).max(1));
            let assignment =
                Assignment { scope, ..Assignment::new(Role::Planner, &self.mission.team.planner, prompt) };
            let mut member = self.member(assignment, self.mission.view)?;
            let reply = member.ask().await?;
            if member.finish(None).packets.is_empty() {
                let said = ddc_text::one_line(&reply, 300);
                return Err(Failure::new(
                    FailureKind::NoPlan,
                    format!("the planner handed off no sub-task. It said: {said}"),
                ));
            }
        }
        let board = self.board();
        let Some(GateRuling { measures, .. }) =
            board.ruling.clone().filter(|ruling| ruling.measures.independent_items.is_none())
        else {
            return Ok(());
        };
        let (plan, irreversible_tools) =
            (board.plan(), &self.mission.settings.capabilities.irreversible_tools);
        let is_irreversible = |tool: &String| {
            irreversible_tools.iter().any(|listed| canonical_tool_name(listed) == canonical_tool_name(tool))
        };
        let irreversible = plan.0.iter().any(|task| {
            task.irreversible || task.tool_scope.iter().flat_map(|scope| &scope.allowed).any(is_irreversible)
        });
        let measures = GateMeasures {
            independent_items: Some(plan.independent_items()),
            dependency_hubs: Some(plan.hubs()),
            irreversible: Some(irreversible),
            ..measures
        };
        self.commit(TeamInput::TeamGate(measures.rule_on_plan()));
        if self.board().formation() == Some(GateDecision::Team) {
            let interval = self.mission.settings.goal_loop.progress_report_minutes;
            self.note(Event::TeamRoundStarted {
                estimated_minutes: (interval > 0.0).then_some(interval * STAGES),
            });
        }
        Ok(())
    }

    pub fn still_to_come(&self) -> PlannedTurns {
        let (settings, wanted) = (self.mission.settings, self.board.borrow().still_to_come());
        PlannedTurns { repair: wanted.repair && settings.dispatch.team_budget.turns() > 1, ..wanted }
    }

    /// Gives up what must be given up for these turns to be paid for.
    pub fn afford(&self, wanted: PlannedTurns) -> Result<(), Failure> {
        let (budget, board) = (&self.mission.settings.dispatch.team_budget, self.board());
        let spawns_left = budget.spawns().saturating_sub(board.spawns);
        let steps = budget.degrade_steps(wanted, board.spawns).ok_or_else(|| {
            let message = format!(
                "The team has {} left of `dispatch.team_budget.max_spawns_per_task` = {}, too few for this round.",
                ddc_text::count(spawns_left, "spawn"),
                budget.spawns()
            );
            Failure::new(FailureKind::OverBudget, message)
        })?;
        let new_steps = steps.iter().filter(|step| !board.given_up.contains(step));
        new_steps.for_each(|&step| self.commit(TeamInput::TeamDegraded { step, spawns_left }));
        Ok(())
    }

    fn needs_repair(&self) -> bool {
        let board = self.board();
        let most_turns = self.mission.settings.dispatch.team_budget.turns();
        let has_failed =
            board.verification().is_some_and(|(_, opinion)| opinion.verdict == VerifierVerdict::Fail);
        if !has_failed || board.plan().0.iter().any(|task| board.tries(&task.packet_id).count() >= most_turns)
        {
            return false;
        }
        self.afford(self.still_to_come()).is_ok() && self.still_to_come().repair
    }

    /// What the judge is given in place of a lone worker's reply.
    fn account(&self) -> String {
        let board = self.board();
        if matches!(self.mission.contract.outcome, OutcomeSpec::Json(_)) {
            return board
                .landed()
                .filter_map(|turn| turn.reply.clone())
                .filter(|reply| reply.contains(['{', '[']))
                .last()
                .unwrap_or_default();
        }
        let parts = board.landed().flat_map(|turn| {
            turn.packets.iter().map(briefing::claims).chain(turn.reply.clone()).chain(turn.breaches.clone())
        });
        Vec::from_iter(parts.filter(|part| !part.is_empty())).join("\n\n")
    }
}
