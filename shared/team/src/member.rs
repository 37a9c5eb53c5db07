//! One member during one turn: its tools, its model calls, and the turn's record, which is made however it ends.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use ddc_agent::{
    CallScope, Caller, Model, ModelRequest, PacketReceiver, SpendingLimit, ToolHost, WorkspaceAccess,
};
use ddc_config::{Capabilities, Refusal, ToolAccess};
use ddc_core::Result;
use ddc_core::assertion::names_tool;
use ddc_core::evidence::{ToolCall, ToolStatus};
use ddc_core::failure::{Failure, FailureKind};
use ddc_core::goal::Input;
use ddc_core::model::Role;
use ddc_core::team::{
    Fidelity, MemberTurn, MergeConflict, Packet, TeamInput, ToolScope, TurnOutcome, TurnStart,
};
use ddc_core::usage::Cap;
use ddc_event::{Event, Observer, Progress, ProgressListener, Recorder};
use ddc_workspace::View;
use serde_json::Value;

use crate::handoff::PacketSender;
use crate::progress::ProgressQueries;
use crate::state::RoundState;

const REPLY_BYTES: usize = 32_000;

pub struct MemberAssignment<'a> {
    pub role: Role,
    pub model: &'a Model,
    pub prompt: String,
    pub scope: ToolScope,
    pub tasks: Vec<Packet>,
    pub repair: bool,
    /// The time limit that the sub-tasks set, if all of them set one.
    pub time: Option<Duration>,
    pub schema: Option<Value>,
}

pub struct Member<'a> {
    state: &'a RoundState<'a>,
    pub id: String,
    pub assignment: MemberAssignment<'a>,
    view: &'a View,
    pub turn: RefCell<MemberTurn>,
    capabilities: Capabilities,
    calls: RefCell<Vec<ToolCall>>,
    started: Instant,
    /// The failure that is recorded if the member is dropped now. `finish` clears it.
    failure: Option<Failure>,
}

impl<'a> MemberAssignment<'a> {
    pub fn new(role: Role, model: &'a Model, prompt: String) -> Self {
        Self {
            role,
            model,
            prompt,
            scope: ToolScope::default(),
            tasks: vec![],
            repair: false,
            time: None,
            schema: None,
        }
    }
}

impl<'a> Member<'a> {
    /// Records the start of a turn. Its end is recorded when the member is dropped.
    pub fn start(
        state: &'a RoundState<'a>,
        assignment: MemberAssignment<'a>,
        view: &'a View,
    ) -> Result<Self, Failure> {
        let (round, role) = (state.round, assignment.role);
        if round.host.is_stopping() {
            return Err(Failure::new(FailureKind::Stopped, "a person stopped the goal"));
        }
        let number = state.progress().members_started + 1;
        let id = format!("{role}-{}.{number}", round.round);
        let tasks = Vec::from_iter(assignment.tasks.iter().map(|task| task.packet_id.clone()));
        let start = TurnStart {
            role,
            member_id: id.clone(),
            binding: assignment.model.binding(),
            tasks,
            repair: assignment.repair,
        };
        state.commit(TeamInput::RoleStarted(start.clone()));
        Ok(Self {
            turn: MemberTurn::from(start).into(),
            capabilities: round.settings.capabilities.narrowed(&assignment.scope),
            view,
            state,
            id,
            assignment,
            calls: RefCell::default(),
            started: Instant::now(),
            failure: Some(Failure::new(FailureKind::Stopped, "ddc ended the turn")),
        })
    }

    /// Calls the member's model. There is no fallback to another model.
    pub async fn ask(&mut self) -> Result<String, Failure> {
        let (round, assignment) = (self.state.round, &self.assignment);
        let usual_time = round.settings.runtime.timeout_secs.0;
        let request = ModelRequest {
            role: assignment.role,
            system: &crate::prompt::system_prompt(
                assignment.role,
                &round.settings.dispatch.risk_boundary,
                round.soul,
            ),
            prompt: &assignment.prompt,
            workplace: Some(WorkspaceAccess {
                root: self.view.root(),
                dir: &self.view.folder(round.dir),
                tool_host: self,
            }),
            sandbox: self.view.sandbox(),
            schema: assignment.schema.as_ref(),
            timeout: assignment.time.map_or(usual_time, |time| time.min(usual_time)),
            max_turns: None,
            scope: CallScope {
                member_id: Some(&self.id),
                case_id: round.case_id,
                ..CallScope::of_round(round.goal_id, round.round)
            },
        };
        let answer = async {
            let _permit = round.host.admit().await?;
            assignment.model.ask(request, Caller { observer: self, limit: self, replies: None }).await
        }
        .await;
        self.record_if_failed(answer.map(|answer| answer.text))
    }

    /// Runs an executor's turn. Running out of the packet's time is not a failure, but a breach for the verifier to weigh.
    pub async fn work(&mut self) -> Result<(), Failure> {
        let reply = match self.ask().await {
            Err(failure)
                if failure.kind == FailureKind::TimedOut
                    && self.assignment.time.is_some_and(|time| self.started.elapsed() >= time) =>
            {
                self.turn.get_mut().breaches.push("It was stopped at the end of its packet's time.".into());
                String::new()
            }
            reply => reply?,
        };
        let breaches = self.breaches(&reply);
        self.turn.get_mut().breaches.extend(breaches);
        self.turn.get_mut().reply = Some(ddc_text::excerpt(&reply, REPLY_BYTES));
        Ok(())
    }

    pub fn record_if_failed<T>(&mut self, result: Result<T, impl Into<Failure>>) -> Result<T, Failure> {
        result.map_err(|failure| self.failure.insert(failure.into()).clone())
    }

    pub fn finish(mut self, conflict: Option<MergeConflict>) -> MemberTurn {
        (self.failure, self.turn.get_mut().conflict) = (None, conflict);
        self.turn.borrow().clone()
    }

    fn raise_fidelity(&self, fidelity: Fidelity) {
        let observed = &mut self.turn.borrow_mut().observation_fidelity;
        *observed = fidelity.max(*observed);
    }

    /// Lists the assertions and tool limits that the turn broke. Assertions about tools are tested only if the runtime
    /// reported tool calls.
    fn breaches(&self, reply: &str) -> Vec<String> {
        let (calls, turn) = (self.calls.borrow(), self.turn.borrow());
        let output = turn
            .packets
            .iter()
            .map(crate::prompt::claims)
            .fold(reply.to_owned(), |all, claims| all + "\n" + &claims);
        let assertions =
            self.assignment.tasks.iter().flat_map(|task| &task.acceptance).filter(|_| !turn.repair);
        let unmet = assertions.filter(|assertion| {
            (!assertion.is_about_tools() || !calls.is_empty()) && !assertion.holds(&output, &calls)
        });
        let is_denied = |call: &&ToolCall| {
            call.status != ToolStatus::Denied
                && self.assignment.scope.denied.iter().any(|tool| names_tool(tool, &call.tool))
        };
        let out_of_scope = calls
            .iter()
            .filter(is_denied)
            .take(1)
            .map(|call| format!("It used a denied tool: {}", call.summary()));
        unmet.map(|assertion| format!("Not met: {assertion}")).chain(out_of_scope).collect()
    }

    fn observer(&self) -> &dyn Observer {
        self.state.round.host.caller().observer
    }

    fn others_usage(&self) -> ddc_core::usage::Usage {
        let in_flight = self.state.in_flight.borrow();
        in_flight
            .iter()
            .filter(|(id, _)| **id != self.id)
            .fold(Default::default(), |sum, (_, usage)| sum + *usage)
    }
}

impl Drop for Member<'_> {
    fn drop(&mut self) {
        let mut turn = self.turn.borrow().clone();
        let observed = turn.observation_fidelity;
        for packet in &mut turn.packets {
            let claimed = std::mem::replace(&mut packet.fidelity, observed);
            if ![Fidelity::None, observed].contains(&claimed) {
                let (member_id, packet_id) = (self.id.clone(), packet.packet_id.clone());
                self.state.record(Event::TeamPacketFidelityCorrected {
                    member_id,
                    packet_id,
                    claimed,
                    observed,
                });
            }
        }
        turn.millis = self.started.elapsed().as_millis() as u64;
        turn.end(self.failure.as_ref());
        if let Some(error) = turn.error.clone().filter(|_| turn.outcome == TurnOutcome::Failed) {
            let (runtime, model) = (turn.runtime.clone(), turn.request_model.clone());
            self.state.record(Event::TeamStageFailed { role: turn.role, runtime, model, error });
        }
        self.state.in_flight.borrow_mut().remove(&self.id);
        self.state.commit(TeamInput::RoleTurn(turn.into()));
    }
}

impl PacketReceiver for Member<'_> {
    fn file(&self, given: Value) -> Result<Value, Refusal> {
        self.raise_fidelity(Fidelity::McpOnly);
        let sender =
            PacketSender { state: self.state, id: &self.id, role: self.assignment.role, view: self.view };
        sender.file(given, &mut self.turn.borrow_mut().packets)
    }
}

impl Recorder for Member<'_> {
    fn record(&self, mut event: Event) {
        match &mut event {
            Event::ToolCall(call) => {
                call.member_id = Some(self.id.clone());
                if names_tool(Capabilities::HANDOFF, &call.tool) {
                    // This tool's answer repeats the member's own words, which must never pass for evidence.
                    call.output.clear();
                    self.observer().progress(Progress::ToolOutput(""));
                } else {
                    self.raise_fidelity(Fidelity::Full);
                }
                self.calls.borrow_mut().push(call.clone());
            }
            Event::Input(Input::ModelCall(call)) => {
                self.state.in_flight.borrow_mut().insert(self.id.clone(), Default::default());
                let mut turn = self.turn.borrow_mut();
                turn.runtime_used = Some(call.requested.runtime.clone());
                turn.response_model = call.answered_by.clone().or(turn.response_model.take());
                turn.estimated |= call.estimated;
                if call.usage != Default::default() {
                    turn.usage = Some(turn.usage.unwrap_or_default() + call.usage);
                    *turn.usage_legs.get_or_insert(0) += 1;
                }
            }
            _ => {}
        }
        self.observer().record(event);
    }
}

impl ProgressListener for Member<'_> {
    fn progress(&self, progress: Progress<'_>) {
        match progress {
            Progress::Action(action) => {
                self.observer().progress(Progress::Action(&format!("{}: {action}", self.id)))
            }
            Progress::Usage { so_far, model } => {
                self.state.in_flight.borrow_mut().insert(self.id.clone(), so_far);
                self.observer().progress(Progress::Usage { so_far: so_far + self.others_usage(), model });
            }
            _ => self.observer().progress(progress),
        }
    }
}

impl SpendingLimit for Member<'_> {
    /// Executors that work side by side draw on one cap.
    fn remaining(&self) -> Cap {
        self.state.round.host.caller().limit.remaining().less(&self.others_usage())
    }

    fn share(&self, _side_by_side: usize) -> Option<Cap> {
        let round = self.state.round;
        let is_alone = self.view.root() == round.view.root();
        let executors = round.team.executors.len().min(self.state.progress().pending().len());
        self.state.round.host.caller().limit.share(if is_alone { 1 } else { executors })
    }
}

#[async_trait(?Send)]
impl ToolHost for Member<'_> {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn holds_grant(&self, tool: &str) -> bool {
        self.state.round.host.tool_host().holds_grant(tool)
    }

    async fn ask_person(&self, tool: &str, detail: &str, lasts: bool) -> bool {
        self.state.round.host.tool_host().ask_person(tool, detail, lasts).await
    }

    fn mailbox(&self) -> Option<&dyn PacketReceiver> {
        (self.capabilities.gate(Capabilities::HANDOFF) != ToolAccess::Withheld).then_some(self)
    }

    fn needs_tools(&self) -> bool {
        self.assignment.role != Role::Verifier
    }
}
