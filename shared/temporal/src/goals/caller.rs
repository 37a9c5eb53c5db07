//! The caller's side: sends a goal to a worker, forwards decisions to it, and imports the result.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{BufRead, Seek};
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use ddc_audit::{Pins, bundle};
use ddc_core::evidence::Digest;
use ddc_core::goal::{Decision, Goal, State};
use ddc_core::{Context, Error, Result};
use ddc_event::{ChainLink as Chained, StoredEvent, Watcher};
use ddc_goal::{ARRIVED, Goals, RemoteExecutor};
use ddc_store::{RemoteAssignment, RemoteRun};
use ddc_workspace::{Reach, Workspace};
use futures::future::LocalBoxFuture;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::payload::{ForwardedDecision, GoalCheckpoint, GoalPayload, fetch_snapshots, send_snapshots};
use crate::caller_settings::CallerSettings;
use crate::connection::{self, ServerConnection};
use crate::status;
use crate::workflow::{TaskQueue, WorkflowOutput};

/// Runs goals on other hosts. It keeps one connection to each server.
#[derive(Default)]
pub struct GoalDispatcher(RefCell<HashMap<String, Rc<OnceCell<Rc<ServerConnection>>>>>);

#[async_trait(?Send)]
impl RemoteExecutor for GoalDispatcher {
    async fn escort(
        &self,
        goals: &Goals,
        goal: Goal,
        assignment: RemoteAssignment,
        watcher: &dyn Watcher,
        interrupt: LocalBoxFuture<'_, ()>,
    ) -> Result<Goal> {
        let id = &goal.id;
        let with_resume_hint = |error: Error| {
            let hint = error.hint.clone().map(|hint| hint + "; ").unwrap_or_default();
            error.hint(format!("{hint}the goal is kept, for `ddc-goal resume {id}`"))
        };
        let server = self.connection(goals, &assignment.address).await.map_err(with_resume_hint)?;
        let remote_run = match assignment.trip {
            Some(remote_run) => remote_run,
            None => match dispatch(&server, goals, id, watcher).await.map_err(with_resume_hint)? {
                Some(remote_run) => remote_run,
                None => return goals.store().find(id),
            },
        };
        watcher.notice(&format!("Goal {id} is {} at {}", remote_run.workflow, server.address));
        tokio::select! {
            output = status::follow(&server, TaskQueue::Goals, &remote_run.workflow, remote_run.parcel, |line| watcher.notice(line), |_| {}) => {
                collect(&server, goals, id, &remote_run, output.map_err(with_resume_hint)?, watcher).await
            }
            () = interrupt => {
                watcher.notice(&format!("Goal {id} goes on there. `ddc-goal resume {id}` waits for it, and `stop` ends it."));
                goals.store().find(id)
            }
        }
    }
}

impl GoalDispatcher {
    /// Imports the goals that have ended or paused while nobody waited for them.
    pub async fn catch_up(&self, goals: &Goals, watcher: &dyn Watcher) -> Result<()> {
        for RemoteAssignment { goal_id, address, .. } in goals.store().away()? {
            let Some(_lease) = goals.home().lease(&goal_id)? else { continue };
            let Some(remote_run) = goals.store().posting(&goal_id)?.and_then(|assignment| assignment.trip)
            else {
                continue;
            };
            let server = self.connection(goals, &address).await?;
            if server.has_finished(&remote_run.workflow).await? {
                let output =
                    server.run_job(TaskQueue::Goals, &remote_run.workflow, remote_run.parcel).await?;
                let goal = collect(&server, goals, &goal_id, &remote_run, output, watcher).await;
                goals
                    .deliver(goal.map_err(|error| error.within(format!("goal {goal_id}")))?, watcher)
                    .await?;
            }
        }
        Ok(())
    }

    /// Forwards a decision to a goal that is on another host. Returns false if the goal is here, to be decided on as usual.
    pub async fn forward(
        &self,
        goals: &Goals,
        id: &str,
        decision: &Decision,
        watcher: &dyn Watcher,
    ) -> Result<bool> {
        let is_for_a_running_goal = matches!(
            decision,
            Decision::Steer { .. } | Decision::Stop { .. } | Decision::Approve | Decision::Deny
        );
        while is_for_a_running_goal
            && let Some(RemoteAssignment { address, trip: Some(remote_run), .. }) =
                goals.store().posting(id)?
        {
            goals.check_decision(&goals.store().find(id)?, decision)?;
            let server = self.connection(goals, &address).await?;
            if matches!(decision, Decision::Approve | Decision::Deny)
                && !is_waiting_for_approval(&server, &remote_run).await?
            {
                return Err(Error::input(format!(
                    "cannot {decision} goal {id}: it is not waiting for an approval"
                )));
            }
            let signal = ForwardedDecision { decision: decision.clone(), nonce: fastrand::u32(..) };
            let signal = server.shared_store.put(&ddc_redact::masked_json(&signal)).await?;
            // The process that sent the goal may have died after storing the workflow id, and before starting the workflow.
            server
                .start(TaskQueue::Goals, &remote_run.workflow, remote_run.parcel)
                .await
                .map_err(Error::system)?;
            if server.send_signal(&remote_run.workflow, signal).await? {
                return Ok(true);
            }
            self.catch_up(goals, watcher).await?;
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(false)
    }

    async fn connection(&self, goals: &Goals, address: &str) -> Result<Rc<ServerConnection>> {
        let cell = Rc::clone(self.0.borrow_mut().entry(address.to_owned()).or_default());
        let open = async || {
            ServerConnection::open(address, &goals.home().settings(None)?.temporal).await.map(Rc::new)
        };
        cell.get_or_try_init(open).await.cloned()
    }
}

async fn is_waiting_for_approval(server: &ServerConnection, remote_run: &RemoteRun) -> Result<bool> {
    let Some(latest) = status::latest(&server.shared_store, &remote_run.workflow).await?.checkpoint else {
        return Ok(false);
    };
    let state = server.shared_store.get::<GoalCheckpoint>(latest).await?.packed.goal.state;
    Ok(state.permits.waiting().is_some() || state.pause.is_some())
}

/// Uploads the goal, and stores its workflow id. Returns `None` if the goal has paused or ended here instead.
async fn dispatch(
    server: &ServerConnection,
    goals: &Goals,
    id: &str,
    watcher: &dyn Watcher,
) -> Result<Option<RemoteRun>> {
    server.require_worker(TaskQueue::Goals).await?;
    loop {
        let goal = goals.store().find(id)?;
        let packed = if goal.state.effect().is_some() { goals.set_out(&goal, watcher).await? } else { None };
        let Some(packed) = packed else { return Ok(None) };
        let (workspace, mut packs) = (Workspace::open(&goal.setup.root, goals.home().dir())?, Vec::new());
        send_snapshots(&packed, &workspace, &mut Reach::default(), &server.shared_store, &mut packs).await?;
        let payload = GoalPayload {
            settings: CallerSettings::of(goals.home())?,
            start: GoalCheckpoint { packed, packs, bundles: vec![], applied_signals: vec![] },
        };
        let remote_run = RemoteRun {
            workflow: connection::fresh_id(&format!("goal-{id}")),
            parcel: server.shared_store.put(&payload).await?,
        };
        if goals.store().depart(id, &payload.start.packed.goal.state, &remote_run)? {
            return Ok(Some(remote_run));
        }
    }
}

/// Imports what the hosts did and spent, even if the job failed. The caller must hold the goal's lease.
async fn collect(
    server: &ServerConnection,
    goals: &Goals,
    id: &str,
    remote_run: &RemoteRun,
    output: WorkflowOutput,
    watcher: &dyn Watcher,
) -> Result<Goal> {
    let (shared_store, goal) = (&server.shared_store, goals.store().find(id)?);
    let last = match &output.result {
        Ok(checkpoint) => Some(*checkpoint),
        Err(_) => status::latest(&server.shared_store, &remote_run.workflow).await?.checkpoint,
    };
    let start = shared_store.get::<GoalPayload>(remote_run.parcel).await?.start;
    let latest = if let Some(last) = last { Some(shared_store.get(last).await?) } else { None };
    let checkpoint = latest.as_ref().unwrap_or(&start);
    let mut bundles = Vec::new();
    for bundle in &checkpoint.bundles {
        bundles.push((*bundle, shared_store.get_file(*bundle).await?));
    }
    let (events, hosts) = match verify(bundles, &goal, &checkpoint.packed.goal) {
        Ok(verified) => verified,
        Err(error) => {
            return goals
                .store()
                .post(&RemoteAssignment { goal_id: goal.id, address: server.address.clone(), trip: None })
                .and(Err(error));
        }
    };
    fetch_snapshots(&checkpoint.packs, &Workspace::open(&goal.setup.root, goals.home().dir())?, shared_store)
        .await?;
    let mut late = Vec::new();
    for signal in output.signals.iter().filter(|signal| !checkpoint.applied_signals.contains(signal)) {
        late.push(shared_store.get::<ForwardedDecision>(*signal).await?.decision);
    }
    goals.welcome_back(
        &start.packed,
        &checkpoint.packed,
        events,
        json!({"workflow": remote_run.workflow, "hosts": hosts}),
        watcher,
    )?;
    // A late approval or denial is dropped, since the request that it answered is gone.
    for decision in
        late.into_iter().filter(|decision| !matches!(decision, Decision::Approve | Decision::Deny))
    {
        goals.decide(id, decision).err().into_iter().for_each(|refusal| watcher.notice(&refusal.to_string()));
    }
    output.result.and_then(|_| goals.store().find(id))
}

/// The hosts' records must lead, one after another, from the goal as it left to the goal as it came back.
fn verify(
    bundles: Vec<(Digest, impl BufRead + Seek)>,
    sent: &Goal,
    returned: &Goal,
) -> Result<(Vec<StoredEvent>, Vec<Value>)> {
    let (mut events, mut hosts, mut state_hash) = (Vec::new(), Vec::new(), hash_of(&sent.state)?);
    for (digest, bundle) in bundles {
        let mut host = read_bundle(bundle, &sent.id, &mut state_hash, &mut events)?;
        host["bundle"] = json!(digest);
        hosts.push(host);
    }
    let is_continuous = state_hash == hash_of(&returned.state)? && returned.id == sent.id;
    if is_continuous {
        Ok((events, hosts))
    } else {
        Err(unverified("it does not lead to the state that came with it"))
    }
}

/// Verifies one host's record, which must begin at `state_hash`, and adds its own events. Returns its key, head and size.
fn read_bundle(
    mut bundle: impl BufRead + Seek,
    id: &str,
    state_hash: &mut Value,
    events: &mut Vec<StoredEvent>,
) -> Result<Value> {
    let found = bundle::verify(&mut bundle, Pins::default())?;
    if !found.ok || found.goal_id.as_deref() != Some(id) {
        return Err(unverified(found.reason.as_deref().unwrap_or("it is another goal's")));
    }
    bundle.rewind().context("cannot read a temporary file")?;
    let mut has_arrived = false;
    for line in bundle.lines().skip(1) {
        let event = Chained::parse(&line.context("cannot read a temporary file")?)?.into_event()?;
        if event.kind == ARRIVED && event.data["state_hash"] != *state_hash {
            return Err(unverified("it does not begin where the goal was left"));
        }
        has_arrived |= event.kind == ARRIVED;
        if has_arrived {
            event.data.get("state_hash").into_iter().for_each(|hash| *state_hash = hash.clone());
            events.push(event);
        }
    }
    Ok(json!({"key": found.key, "head": found.head, "events": found.events}))
}

fn hash_of(state: &State) -> Result<Value> {
    serde_json::to_string(state).map(|text| json!(Digest::of(text))).context("cannot read the goal")
}

fn unverified(reason: &str) -> Error {
    Error::system(format!("a worker's record does not verify: {reason}"))
        .hint("nothing of it was taken in, and the goal is as it left")
}
