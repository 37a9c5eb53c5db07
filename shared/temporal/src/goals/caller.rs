//! The caller's side: sends a goal to a worker, forwards decisions to it, and imports the result.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{BufRead, Seek};
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use ddc_audit::{Pins, bundle};
use ddc_core::evidence::Digest;
use ddc_core::goal::{Decision, Goal};
use ddc_core::{Context, Error, Result};
use ddc_event::{ChainLink, Entry, Event, HostRecord, StoredEvent, Watcher};
use ddc_goal::{RemoteExecutor, Transfer, WritableHome, check_decision, decide, deliver};
use ddc_store::{PortableGoal, RemoteAssignment, RemoteRun};
use ddc_workspace::{ObjectSet, Workspace};
use futures::future::LocalBoxFuture;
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
    async fn execute(
        &self,
        home: &WritableHome,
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
        let server = self.connection(home, &assignment.address).await.map_err(with_resume_hint)?;
        let remote_run = match assignment.run {
            Some(remote_run) => remote_run,
            None => match dispatch(&server, home, id, watcher).await.map_err(with_resume_hint)? {
                Some(remote_run) => remote_run,
                None => return home.store.find(id),
            },
        };
        watcher.notice(&format!("Goal {id} is {} at {}", remote_run.workflow, server.address));
        tokio::select! {
            output = status::follow(&server, TaskQueue::Goals, &remote_run.workflow, remote_run.input, |line| watcher.notice(line), |_| {}) => {
                collect(&server, home, id, &remote_run, output.map_err(with_resume_hint)?, watcher).await
            }
            () = interrupt => {
                watcher.notice(&format!("Goal {id} goes on there. `ddc-goal resume {id}` waits for it, and `stop` ends it."));
                home.store.find(id)
            }
        }
    }
}

impl GoalDispatcher {
    /// Imports the goals that have ended or paused while nobody waited for them.
    pub async fn catch_up(&self, home: &WritableHome, watcher: &dyn Watcher) -> Result<()> {
        for RemoteAssignment { goal_id, address, .. } in home.store.away()? {
            let Some(_lease) = home.home.lease(&goal_id)? else { continue };
            let Some(remote_run) =
                home.store.remote_assignment(&goal_id)?.and_then(|assignment| assignment.run)
            else {
                continue;
            };
            let server = self.connection(home, &address).await?;
            if server.has_finished(&remote_run.workflow).await? {
                let output = server.run_job(TaskQueue::Goals, &remote_run.workflow, remote_run.input).await?;
                let goal = collect(&server, home, &goal_id, &remote_run, output, watcher).await;
                deliver(home, goal.map_err(|error| error.within(format!("goal {goal_id}")))?, watcher)
                    .await?;
            }
        }
        Ok(())
    }

    /// Forwards a decision to a goal that is on another host. Returns false if the goal is here, to be decided on as usual.
    pub async fn forward(
        &self,
        home: &WritableHome,
        id: &str,
        decision: &Decision,
        watcher: &dyn Watcher,
    ) -> Result<bool> {
        let is_for_a_running_goal = matches!(
            decision,
            Decision::Steer { .. } | Decision::Stop { .. } | Decision::Approve | Decision::Deny
        );
        while is_for_a_running_goal
            && let Some(RemoteAssignment { address, run: Some(remote_run), .. }) =
                home.store.remote_assignment(id)?
        {
            check_decision(home, &home.store.find(id)?, decision)?;
            let server = self.connection(home, &address).await?;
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
                .start(TaskQueue::Goals, &remote_run.workflow, remote_run.input)
                .await
                .map_err(Error::system)?;
            if server.send_signal(&remote_run.workflow, signal).await? {
                return Ok(true);
            }
            self.catch_up(home, watcher).await?;
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(false)
    }

    async fn connection(&self, home: &WritableHome, address: &str) -> Result<Rc<ServerConnection>> {
        let cell = Rc::clone(self.0.borrow_mut().entry(address.to_owned()).or_default());
        let open =
            async || ServerConnection::open(address, &home.home.settings(None)?.temporal).await.map(Rc::new);
        cell.get_or_try_init(open).await.cloned()
    }
}

async fn is_waiting_for_approval(server: &ServerConnection, remote_run: &RemoteRun) -> Result<bool> {
    let Some(latest) = status::latest(&server.shared_store, &remote_run.workflow).await?.checkpoint else {
        return Ok(false);
    };
    let state = server.shared_store.get::<GoalCheckpoint>(latest).await?.packed.goal.decode()?.state;
    Ok(state.permissions.waiting().is_some() || state.pause.is_some())
}

/// Uploads the goal, and stores its workflow id. Returns `None` if the goal has paused or ended here instead.
async fn dispatch(
    server: &ServerConnection,
    home: &WritableHome,
    id: &str,
    watcher: &dyn Watcher,
) -> Result<Option<RemoteRun>> {
    server.require_worker(TaskQueue::Goals).await?;
    loop {
        let goal = home.store.find(id)?;
        let packed = if goal.state.effect().is_some() {
            Transfer(home).pack_for_sending(&goal, watcher).await?
        } else {
            None
        };
        let Some(packed) = packed else { return Ok(None) };
        let (workspace, mut packs) = (Workspace::open(&goal.setup.root, home.dir())?, Vec::new());
        send_snapshots(&packed, &workspace, &mut ObjectSet::default(), &server.shared_store, &mut packs)
            .await?;
        let payload = GoalPayload {
            settings: CallerSettings::of(&home.home)?,
            start: GoalCheckpoint { packed, packs, bundles: vec![], applied_signals: vec![] },
        };
        let remote_run = RemoteRun {
            workflow: connection::fresh_id(&format!("goal-{id}")),
            input: server.shared_store.put(&payload).await?,
        };
        if home.store.start_remote_run(id, &payload.start.packed.goal.decode()?.state, &remote_run)? {
            return Ok(Some(remote_run));
        }
    }
}

/// Imports what the hosts did and spent, even if the job failed. The caller must hold the goal's lease.
async fn collect(
    server: &ServerConnection,
    home: &WritableHome,
    id: &str,
    remote_run: &RemoteRun,
    output: WorkflowOutput,
    watcher: &dyn Watcher,
) -> Result<Goal> {
    let (shared_store, goal) = (&server.shared_store, home.store.find(id)?);
    let last = match &output.result {
        Ok(checkpoint) => Some(*checkpoint),
        Err(_) => status::latest(&server.shared_store, &remote_run.workflow).await?.checkpoint,
    };
    let start = shared_store.get::<GoalPayload>(remote_run.input).await?.start;
    let latest = if let Some(last) = last { Some(shared_store.get(last).await?) } else { None };
    let checkpoint = latest.as_ref().unwrap_or(&start);
    let mut bundles = Vec::new();
    for bundle in &checkpoint.bundles {
        bundles.push((*bundle, shared_store.get_file(*bundle).await?));
    }
    let (events, hosts) = match verify(bundles, &home.store.portable(id)?, &checkpoint.packed.goal) {
        Ok(verified) => verified,
        Err(error) => {
            return home
                .store
                .assign_remotely(&RemoteAssignment {
                    goal_id: goal.id,
                    address: server.address.clone(),
                    run: None,
                })
                .and(Err(error));
        }
    };
    fetch_snapshots(&checkpoint.packs, &Workspace::open(&goal.setup.root, home.dir())?, shared_store).await?;
    let mut late = Vec::new();
    for signal in output.signals.iter().filter(|signal| !checkpoint.applied_signals.contains(signal)) {
        late.push(shared_store.get::<ForwardedDecision>(*signal).await?.decision);
    }
    Transfer(home).take_back(
        &start.packed,
        &checkpoint.packed,
        events,
        &Event::GoalReturned { workflow: remote_run.workflow.clone(), hosts },
        watcher,
    )?;
    // A late approval or denial is dropped, since the request that it answered is gone.
    for decision in
        late.into_iter().filter(|decision| !matches!(decision, Decision::Approve | Decision::Deny))
    {
        decide(home, id, decision).err().into_iter().for_each(|refusal| watcher.notice(&refusal.to_string()));
    }
    output.result.and_then(|_| home.store.find(id))
}

/// The hosts' records must lead, one after another, from the goal as it left to the goal as it came back.
fn verify(
    bundles: Vec<(Digest, impl BufRead + Seek)>,
    sent: &PortableGoal,
    returned: &PortableGoal,
) -> Result<(Vec<StoredEvent>, Vec<HostRecord>)> {
    let (id, mut state_hash) = (sent.decode()?.id, sent.state_hash());
    let (mut events, mut hosts) = (Vec::new(), Vec::new());
    for (digest, mut bundle) in bundles {
        let found = bundle::verify(&mut bundle, Pins::default())?;
        if !found.ok || found.goal_id.as_ref() != Some(&id) {
            return Err(unverified(found.reason.as_deref().unwrap_or("it is another goal's")));
        }
        hosts.push(HostRecord {
            key: found.key.map(|key| key.to_string()),
            head: found.head,
            events: found.events,
            bundle: digest,
        });
        bundle.rewind().context("cannot read a temporary file")?;
        events.extend(events_since_arrival(bundle, &mut state_hash)?);
    }
    if state_hash != returned.state_hash() || returned.decode()?.id != id {
        return Err(unverified("it does not lead to the state that came with it"));
    }
    Ok((events, hosts))
}

/// One host's own events. They must begin at `state_hash`, which is moved on to where they end.
fn events_since_arrival(bundle: impl BufRead, state_hash: &mut Digest) -> Result<Vec<StoredEvent>> {
    let mut events = Vec::new();
    for line in bundle.lines().skip(1) {
        let entry =
            Entry::from(ChainLink::parse(&line.context("cannot read a temporary file")?)?.into_event()?);
        let is_arrival = matches!(entry.event, Event::GoalArrived {});
        let hash_after = entry.state.map(|state| state.state_hash);
        if is_arrival && hash_after != Some(*state_hash) {
            return Err(unverified("it does not begin where the goal was left"));
        }
        if is_arrival || !events.is_empty() {
            *state_hash = hash_after.unwrap_or(*state_hash);
            events.push(entry.stored);
        }
    }
    Ok(events)
}

fn unverified(reason: &str) -> Error {
    Error::system(format!("a worker's record does not verify: {reason}"))
        .hint("nothing of it was taken in, and the goal is as it left")
}
