//! What every subcommand has at hand.

use ddc_core::Result;
use ddc_core::goal::Goal;
use ddc_goal::Publication;
use ddc_goal::{Runner, WritableHome};
use ddc_report::story::FullStory;
use ddc_report::story::Story;
use ddc_report::{GoalRecord, LoadedGoal};
use ddc_store::{Home, StoreReader};
use ddc_term::{Common, Narrator};

use crate::cli::EventArgs;
use crate::temporal::TemporalClient;

pub struct Session {
    pub common: Common,
    pub home: Home,
    pub temporal: TemporalClient,
}

impl Session {
    pub fn runner(&self) -> Result<Runner> {
        Runner::open(&self.home, self.temporal.access(), ddc_term::note)
    }

    pub fn writable_home(&self) -> Result<WritableHome> {
        WritableHome::open(&self.home)
    }

    pub fn narrator(&self, streams_events: bool) -> Narrator {
        Narrator::new(&self.common, streams_events)
    }

    /// Pushes the goal's branch and opens or updates its pull request, if that is due.
    pub async fn publish(&self, home: &WritableHome, goal: &Goal, stream: &EventArgs) -> Result<()> {
        self.publish_if(Publication::due_for(home, goal, false)?, home, stream).await
    }

    pub async fn publish_if(
        &self,
        due: Option<Publication>,
        home: &WritableHome,
        stream: &EventArgs,
    ) -> Result<()> {
        let Some(publication) = due else { return Ok(()) };
        let goals = publication.goals.iter().map(|goal| LoadedGoal::load(&home.store, goal.clone()));
        let report = match &goals.collect::<Result<Vec<_>>>()?[..] {
            [only] => FullStory::load(&self.home, &home.store, only)?.to_markdown(),
            goals => ddc_report::branch_as_markdown(goals),
        };
        publication.publish(home, &report, &self.narrator(stream.events)).await
    }

    /// Prints how a goal stands.
    pub fn present(&self, store: &StoreReader, goal: &Goal, stream: &EventArgs) -> Result<()> {
        let loaded = LoadedGoal::load(store, goal.clone())?;
        let outcome = || ddc_term::story::outcome(&Story::of(&loaded), &self.common);
        if self.common.json {
            ddc_term::print_json(&GoalRecord::from(&loaded));
        } else if stream.events {
            ddc_term::note(&outcome().into_text());
        } else {
            outcome().print();
        }
        Ok(())
    }
}
