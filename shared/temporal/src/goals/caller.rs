//! Sending a goal off, passing decisions on to it, and taking it back.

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

use super::{Checkpoint, Order, Parcel, fetch_snapshots, send_snapshots};
use crate::errand::{Queue, Receipt};
use crate::guest::Wishes;
use crate::link::{self, Link};

/// Keeps one connection to each server.
#[derive(Default)]
pub struct Escort(RefCell<HashMap<String, Rc<OnceCell<Rc<Link>>>>>);

#[async_trait(?Send)]
impl RemoteExecutor for Escort {
    async fn escort(
        &self,
        goals: &Goals,
        goal: Goal,
        posting: RemoteAssignment,
        watcher: &dyn Watcher,
        interrupt: LocalBoxFuture<'_, ()>,
    ) -> Result<Goal> {
        let id = &goal.id;
        let keeps = |error: Error| {
            let hint = error.hint.clone().map(|hint| hint + "; ").unwrap_or_default();
            error.hint(format!("{hint}the goal is kept, for `ddc-goal resume {id}`"))
        };
        let link = self.link(goals, &posting.address).await.map_err(keeps)?;
        let trip = match posting.trip {
            Some(trip) => trip,
            None => match send_off(&link, goals, id, watcher).await.map_err(keeps)? {
                Some(trip) => trip,
                None => return goals.store().find(id),
            },
        };
        watcher.notice(&format!("Goal {id} is {} at {}", trip.workflow, link.address));
        tokio::select! {
            receipt = link.follow(Queue::Goals, &trip.workflow, trip.parcel, |line| watcher.notice(line), |_| {}) => {
                take_back(&link, goals, id, &trip, receipt.map_err(keeps)?, watcher).await
            }
            () = interrupt => {
                watcher.notice(&format!("Goal {id} goes on there. `ddc-goal resume {id}` waits for it, and `stop` ends it."));
                goals.store().find(id)
            }
        }
    }
}

impl Escort {
    /// Takes back the goals that have ended or paused while nobody waited for them.
    pub async fn catch_up(&self, goals: &Goals, watcher: &dyn Watcher) -> Result<()> {
        for RemoteAssignment { goal_id, address, .. } in goals.store().away()? {
            let Some(_lease) = goals.home().lease(&goal_id)? else { continue };
            let Some(trip) = goals.store().posting(&goal_id)?.and_then(|posting| posting.trip) else {
                continue;
            };
            let link = self.link(goals, &address).await?;
            if link.has_finished(&trip.workflow).await? {
                let receipt = link.see_through(Queue::Goals, &trip.workflow, trip.parcel).await?;
                let goal = take_back(&link, goals, &goal_id, &trip, receipt, watcher).await;
                goals
                    .deliver(goal.map_err(|error| error.within(format!("goal {goal_id}")))?, watcher)
                    .await?;
            }
        }
        Ok(())
    }

    /// Passes a decision on to a goal that is away. False if the goal is here, to be decided on as usual.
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
            && let Some(RemoteAssignment { address, trip: Some(trip), .. }) = goals.store().posting(id)?
        {
            goals.check_decision(&goals.store().find(id)?, decision)?;
            let link = self.link(goals, &address).await?;
            if matches!(decision, Decision::Approve | Decision::Deny) && !is_asking(&link, &trip).await? {
                return Err(Error::input(format!(
                    "cannot {decision} goal {id}: it is not waiting for an approval"
                )));
            }
            let order = Order { decision: decision.clone(), nonce: fastrand::u32(..) };
            let order = link.shelf.put(&ddc_redact::masked_json(&order)).await?;
            // Its caller may have died between noting the trip and starting it.
            link.start(Queue::Goals, &trip.workflow, trip.parcel).await.map_err(Error::system)?;
            if link.send_order(&trip.workflow, order).await? {
                return Ok(true);
            }
            self.catch_up(goals, watcher).await?;
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(false)
    }

    async fn link(&self, goals: &Goals, address: &str) -> Result<Rc<Link>> {
        let cell = Rc::clone(self.0.borrow_mut().entry(address.to_owned()).or_default());
        let open = async || Link::open(address, &goals.home().settings(None)?.temporal).await.map(Rc::new);
        cell.get_or_try_init(open).await.cloned()
    }
}

async fn is_asking(link: &Link, trip: &RemoteRun) -> Result<bool> {
    let Some(latest) = link.bulletin(&trip.workflow).await?.checkpoint else { return Ok(false) };
    let state = link.shelf.get::<Checkpoint>(latest).await?.traveller.goal.state;
    Ok(state.permits.waiting().is_some() || state.pause.is_some())
}

/// `None` if the goal has paused or ended here instead.
async fn send_off(link: &Link, goals: &Goals, id: &str, watcher: &dyn Watcher) -> Result<Option<RemoteRun>> {
    link.require_worker(Queue::Goals).await?;
    loop {
        let goal = goals.store().find(id)?;
        let traveller =
            if goal.state.effect().is_some() { goals.set_out(&goal, watcher).await? } else { None };
        let Some(traveller) = traveller else { return Ok(None) };
        let (workspace, mut packs) = (Workspace::open(&goal.setup.root, goals.home().dir())?, Vec::new());
        send_snapshots(&traveller, &workspace, &mut Reach::default(), &link.shelf, &mut packs).await?;
        let parcel = Parcel {
            wishes: Wishes::of(goals.home())?,
            start: Checkpoint { traveller, packs, bundles: vec![], obeyed: vec![] },
        };
        let trip = RemoteRun {
            workflow: link::fresh_id(&format!("goal-{id}")),
            parcel: link.shelf.put(&parcel).await?,
        };
        if goals.store().depart(id, &parcel.start.traveller.goal.state, &trip)? {
            return Ok(Some(trip));
        }
    }
}

/// After a failure too, whatever was done and spent comes back. The caller holds the goal's lease.
async fn take_back(
    link: &Link,
    goals: &Goals,
    id: &str,
    trip: &RemoteRun,
    receipt: Receipt,
    watcher: &dyn Watcher,
) -> Result<Goal> {
    let (shelf, goal) = (&link.shelf, goals.store().find(id)?);
    let last = match &receipt.result {
        Ok(checkpoint) => Some(*checkpoint),
        Err(_) => link.bulletin(&trip.workflow).await?.checkpoint,
    };
    let start = shelf.get::<Parcel>(trip.parcel).await?.start;
    let latest = if let Some(last) = last { Some(shelf.get(last).await?) } else { None };
    let checkpoint = latest.as_ref().unwrap_or(&start);
    let mut bundles = Vec::new();
    for bundle in &checkpoint.bundles {
        bundles.push((*bundle, shelf.get_file(*bundle).await?));
    }
    let (events, hosts) = match verify(bundles, &goal, &checkpoint.traveller.goal) {
        Ok(verified) => verified,
        Err(error) => {
            return goals
                .store()
                .post(&RemoteAssignment { goal_id: goal.id, address: link.address.clone(), trip: None })
                .and(Err(error));
        }
    };
    fetch_snapshots(&checkpoint.packs, &Workspace::open(&goal.setup.root, goals.home().dir())?, shelf)
        .await?;
    let mut late = Vec::new();
    for order in receipt.orders.iter().filter(|order| !checkpoint.obeyed.contains(order)) {
        late.push(shelf.get::<Order>(*order).await?.decision);
    }
    goals.welcome_back(
        &start.traveller,
        &checkpoint.traveller,
        events,
        json!({"workflow": trip.workflow, "hosts": hosts}),
        watcher,
    )?;
    // A yes or a no was for a question that has since gone.
    for decision in
        late.into_iter().filter(|decision| !matches!(decision, Decision::Approve | Decision::Deny))
    {
        goals.decide(id, decision).err().into_iter().for_each(|refusal| watcher.notice(&refusal.to_string()));
    }
    receipt.result.and_then(|_| goals.store().find(id))
}

/// The hosts' records must lead, one after another, from the goal as it left to the goal as it came back.
fn verify(
    bundles: Vec<(Digest, impl BufRead + Seek)>,
    left: &Goal,
    back: &Goal,
) -> Result<(Vec<StoredEvent>, Vec<Value>)> {
    let (mut events, mut hosts, mut state_hash) = (Vec::new(), Vec::new(), hash_of(&left.state)?);
    for (digest, bundle) in bundles {
        let mut host = read_bundle(bundle, &left.id, &mut state_hash, &mut events)?;
        host["bundle"] = json!(digest);
        hosts.push(host);
    }
    let is_sound = state_hash == hash_of(&back.state)? && back.id == left.id;
    if is_sound {
        Ok((events, hosts))
    } else {
        Err(unsound("it does not lead to the state that came with it"))
    }
}

/// Verifies one host's record, which must begin at `state_hash`, and adds its own events. Returns who signed for what.
fn read_bundle(
    mut bundle: impl BufRead + Seek,
    id: &str,
    state_hash: &mut Value,
    events: &mut Vec<StoredEvent>,
) -> Result<Value> {
    let found = bundle::verify(&mut bundle, Pins::default())?;
    if !found.ok || found.goal_id.as_deref() != Some(id) {
        return Err(unsound(found.reason.as_deref().unwrap_or("it is another goal's")));
    }
    bundle.rewind().context("cannot read a temporary file")?;
    let mut has_arrived = false;
    for line in bundle.lines().skip(1) {
        let event = Chained::parse(&line.context("cannot read a temporary file")?)?.into_event()?;
        if event.kind == ARRIVED && event.data["state_hash"] != *state_hash {
            return Err(unsound("it does not begin where the goal was left"));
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

fn unsound(reason: &str) -> Error {
    Error::system(format!("a worker's record does not verify: {reason}"))
        .hint("nothing of it was taken in, and the goal is as it left")
}
