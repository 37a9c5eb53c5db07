//! Conducting an evaluation, and making one run.

use std::cell::Cell;
use std::collections::HashMap;

use async_trait::async_trait;
use ddc_core::evidence::Digest;
use ddc_core::usage::Spend;
use ddc_core::{Error, Result};
use ddc_eval::{Charge, Monitor, Options, Order, Performed, Remote};
use ddc_store::Filter;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::suite::{self, Fixtures, PackedCase};
use super::{Evaluation, Findings, Run, Terms};
use crate::bulletin::{self, Board};
use crate::errand::Queue;
use crate::guest::Guest;
use crate::worker::{Host, Shift};

/// A conductor mostly waits.
const MOST_EVALUATIONS: usize = 8;
const STORE_FILE: &str = "ddc.db";

/// Written before an attempt at a run can cost anything, and again when it is over.
#[derive(Serialize, Deserialize)]
struct Attempt {
    charge: Charge,
    result: Option<Digest>,
}

pub async fn serve_evals(shift: &Shift<'_>, interrupt: impl Future) -> Result<()> {
    let fixtures = Fixtures::default();
    let queues = [(Queue::Runs, shift.jobs.get()), (Queue::Evals, MOST_EVALUATIONS)];
    let attempt = async |host: &Host<'_>, queue, workflow: &str, parcel| {
        let work = async {
            match queue {
                Queue::Runs => run(host, &fixtures, workflow, host.link.shelf.get(parcel).await?).await,
                _ => conduct(host, &fixtures, workflow, host.link.shelf.get(parcel).await?).await,
            }
        };
        tokio::select! {
            result = work => result,
            () = host.leaving() => Err(Error::system("the worker was stopped")),
        }
    };
    shift.serve(&queues, interrupt, attempt).await
}

async fn settle_in(host: &Host<'_>, terms: Digest) -> Result<(Options, Guest)> {
    let Terms { options, wishes } = host.link.shelf.get(terms).await?;
    Ok((Options { no_sandbox: host.shift.no_sandbox, record: false, ..options }, host.lodge(&wishes)?))
}

async fn run(
    host: &Host<'_>,
    fixtures: &Fixtures,
    workflow: &str,
    Run { terms, case, order }: Run,
) -> Result<Digest> {
    let shelf = &host.link.shelf;
    let earlier = shelf.notes::<Attempt>(workflow).await?;
    // Only the word that it was done got lost.
    if let Some(result) = earlier.iter().find_map(|attempt| attempt.result) {
        return Ok(result);
    }
    let (options, guest) = settle_in(host, terms).await?;
    let case = case.unpack(shelf, fixtures, &host.cache, guest.home.dir()).await?;
    shelf.put_note(workflow, earlier.len(), &Attempt { charge: order.guess, result: None }).await?;
    let mut performed = order.carry_out(&case, &options, &guest.home).await?;
    // Read again, since an attempt that was taken for dead may have finished meanwhile, and said what it cost.
    let others = if earlier.is_empty() { vec![] } else { shelf.notes::<Attempt>(workflow).await? };
    performed.repeats = others.iter().take(earlier.len()).map(|attempt| attempt.charge).collect();
    let result = shelf.put(&ddc_redact::masked_json(&performed)).await?;
    shelf
        .put_note(workflow, earlier.len(), &Attempt { charge: performed.charge(), result: Some(result) })
        .await?;
    Ok(result)
}

async fn conduct(
    host: &Host<'_>,
    fixtures: &Fixtures,
    workflow: &str,
    evaluation: Evaluation,
) -> Result<Digest> {
    let (shelf, board) = (&host.link.shelf, Board::take_over(&host.link, workflow).await?);
    let (mut options, guest) = settle_in(host, evaluation.terms).await?;
    let (home, store_file) = (&guest.home, guest.home.dir().join(STORE_FILE));
    options.baseline = evaluation.baseline.map(|_| home.dir().join("baseline.json"));
    for (digest, file) in
        [(evaluation.baseline, options.baseline.as_ref()), (evaluation.earlier, Some(&store_file))]
    {
        if let Some((digest, file)) = digest.zip(file) {
            shelf.copy_to(digest, file).await?;
        }
    }
    let mut cases = Vec::new();
    for case in &evaluation.cases {
        cases.push(case.unpack(shelf, fixtures, &host.cache, home.dir()).await?);
    }
    let conductor = Conductor {
        host,
        workflow,
        evaluation: &evaluation,
        cases: cases.iter().map(|case| case.id.as_str()).zip(&evaluation.cases).collect(),
        made_before: board.bulletin.borrow().finished,
        board: &board,
        made: Cell::new(0),
        is_told_to_stop: Cell::new(false),
    };
    let (after, _) = home.open_store()?.head(None)?;
    let outcome = tokio::select! {
        outcome = ddc_eval::conduct(&cases, &options, home, &conductor, Some(&conductor)) => outcome,
        never = conductor.listen() => match never {},
        never = board.keep_posting() => match never {},
    };
    board.post().await?;
    let mut events = Vec::new();
    home.open_store()?.each_event(Filter { after, ..Filter::default() }, |event| {
        events.push(ddc_event::Entry::from(event).event)
    })?;
    let (report, failure) = outcome.map_or_else(|error| (None, Some(error)), |report| (report, None));
    let findings = Findings { report, failure, events, results: suite::put_file(&store_file, shelf).await? };
    shelf.put(&ddc_redact::masked_json(&findings)).await
}

struct Conductor<'a> {
    host: &'a Host<'a>,
    workflow: &'a str,
    evaluation: &'a Evaluation,
    cases: HashMap<&'a str, &'a PackedCase>,
    board: &'a Board<'a>,
    made: Cell<usize>,
    /// By a conductor that was lost. They are fetched again even after a stop.
    made_before: usize,
    is_told_to_stop: Cell<bool>,
}

impl Conductor<'_> {
    async fn listen(&self) -> ! {
        loop {
            tokio::time::sleep(bulletin::INTERVAL).await;
            if self.host.link.orders(self.workflow).await.is_some_and(|orders| !orders.is_empty()) {
                self.is_told_to_stop.set(true);
            }
        }
    }
}

#[async_trait(?Send)]
impl Remote for Conductor<'_> {
    async fn perform(&self, order: Order) -> Result<Performed> {
        let (link, case) = (&self.host.link, self.cases[order.case_id.as_str()].clone());
        let parcel = link.shelf.put(&Run { terms: self.evaluation.terms, case, order }).await?;
        let receipt =
            link.see_through(Queue::Runs, &format!("{}-{parcel}", self.evaluation.name), parcel).await?;
        link.shelf.get(receipt.result?).await
    }

    fn is_stopping(&self) -> bool {
        self.is_told_to_stop.get() && self.made.get() >= self.made_before
    }
}

impl Monitor for Conductor<'_> {
    fn notice(&self, text: &str) {
        self.board.tell(text);
    }

    fn expect(&self, runs: usize) {
        self.board.bulletin.borrow_mut().expected = runs;
    }

    fn finished(&self, spent: Spend) {
        self.made.update(|made| made + 1);
        let mut bulletin = self.board.bulletin.borrow_mut();
        (bulletin.finished, bulletin.spend) = (self.made.get().max(self.made_before), spent);
        bulletin.expected = bulletin.expected.saturating_sub(1);
    }
}
