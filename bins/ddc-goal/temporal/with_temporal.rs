//! Goals on other hosts, in a build that has Temporal.

use std::num::NonZeroUsize;
use std::rc::Rc;

use ddc_core::Result;
use ddc_core::goal::Decision;
use ddc_goal::Goals;
use ddc_temporal::{Escort, Shift};
use ddc_term::{Exit, Interrupt, Narrator};

use crate::Session;

pub struct TemporalClient {
    escort: Rc<Escort>,
    address: Option<String>,
}

impl TemporalClient {
    pub fn new(address: Option<String>) -> Result<Self> {
        Ok(Self { escort: Rc::default(), address })
    }

    pub fn equip(&self, goals: Goals) -> Goals {
        goals.with_courier(self.escort.clone(), self.address.clone())
    }

    /// A server that cannot be reached keeps nobody from looking at what is here.
    pub async fn catch_up(&self, session: &Session) -> Result<()> {
        if session.home.existing_store()?.is_some_and(|store| store.away().is_ok_and(|away| !away.is_empty()))
            && let Err(error) = self.escort.catch_up(&session.runner()?, &session.narrator(false)).await
        {
            ddc_term::note(&error.to_string());
        }
        Ok(())
    }

    /// False if the goal is here.
    pub async fn forward(
        &self,
        session: &Session,
        goals: &Goals,
        id: &str,
        decision: &Decision,
    ) -> Result<bool> {
        self.escort.forward(goals, id, decision, &session.narrator(false)).await
    }
}

pub async fn serve(session: &Session, address: &str, jobs: NonZeroUsize, no_sandbox: bool) -> Result<Exit> {
    let (shift, interrupt) = (
        Shift { home: &session.home, address, jobs, no_sandbox, tell: ddc_term::note },
        Interrupt::listen()?,
    );
    ddc_temporal::serve_goals(&shift, interrupt.wait()).await.map(|()| interrupt.exit().unwrap_or(Exit::Yes))
}
