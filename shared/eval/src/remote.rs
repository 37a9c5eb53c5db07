//! A run as an order that any host can carry out. What to run next is decided as ever, by whoever conducts.

use std::slice;

use async_trait::async_trait;
use ddc_core::Result;
use ddc_core::model::{ModelRef, Role};
use ddc_core::usage::{Spend, Usage};
use ddc_store::Home;
use serde::{Deserialize, Serialize};

use crate::bench::Bench;
use crate::case::Case;
use crate::lab::Lab;
use crate::matrix::{self, Probe};
use crate::run::{CostSource, Kept};
use crate::subject::Cast;
use crate::trial::Trial;
use crate::{Monitor, Options};

/// Has runs made elsewhere.
#[async_trait(?Send)]
pub trait Remote {
    /// An order that has been carried out before gives the same result again.
    async fn perform(&self, order: Order) -> Result<Performed>;
    /// Whether somebody has asked that no more runs start.
    fn is_stopping(&self) -> bool;
}

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub case_id: String,
    /// What an attempt is charged if it is never heard of again.
    pub guess: Charge,
    pub(crate) errand: Errand,
    pub(crate) earlier: Kept,
}

/// Every model is named, since hosts may differ in their defaults.
#[derive(Clone, Serialize, Deserialize)]
pub enum Errand {
    Trial { role: Role, subject: Option<ModelRef>, judge: Option<ModelRef>, repeat: u32 },
    Verify { model: ModelRef, prompt: String, gold: bool, repeat: u32 },
    Team { arm: usize, repeat: u32 },
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Charge {
    pub usage: Usage,
    pub estimated: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Performed {
    pub(crate) kept: Kept,
    /// The attempts that did not count.
    pub repeats: Vec<Charge>,
}

impl Kept {
    /// What it has cost beyond this.
    pub(crate) fn charge_since(&self, billed: Usage) -> Charge {
        let estimated = self.run.cost_source == Some(CostSource::Estimated);
        Charge { usage: self.run.usage.unwrap_or_default().less(billed), estimated }
    }
}

impl Order {
    /// With this host's runtimes and confinement.
    pub async fn carry_out(self, case: &Case, options: &Options, home: &Home) -> Result<Performed> {
        let (settings, cases, mut cast) =
            (crate::settings(options, home)?, slice::from_ref(case), Cast::new(home, options));
        let bench = Bench::prepare(cases, &settings, home, options.no_sandbox).await?;
        let lab = Lab::new(options, &settings, bench, home.open_store()?, &Unwatched, None)?;
        let attempt = async |earlier| match self.errand {
            Errand::Trial { role, subject, judge, repeat } => {
                let subject = subject.map(|name| cast.worker(case, &name)).transpose()?;
                let judge = judge.map(|name| cast.subject(case, &name)).transpose()?;
                Ok(Trial { case, role, subject, judge }.perform(&lab, repeat, earlier).await)
            }
            Errand::Verify { model, prompt, gold, .. } => {
                Ok(matrix::verify(&lab, case, &*cast.subject(case, &model)?, &prompt, gold).await)
            }
            Errand::Team { arm, .. } => Ok(Probe::plan(cases, options, &mut cast)?.score(&lab, 0, arm).await),
        };
        Performed::timing(attempt(self.earlier)).await
    }
}

impl Performed {
    /// What this attempt alone has cost.
    pub fn charge(&self) -> Charge {
        self.kept.charge_since(self.kept.billed)
    }

    pub(crate) async fn timing(run: impl Future<Output = Result<Kept>>) -> Result<Self> {
        let (started, mut kept) = (std::time::Instant::now(), run.await?);
        kept.run.duration_ms = started.elapsed().as_millis() as u64;
        Ok(Self { kept, repeats: vec![] })
    }
}

struct Unwatched;

impl Monitor for Unwatched {
    fn notice(&self, _: &str) {}
    fn expect(&self, _: usize) {}
    fn finished(&self, _: Spend) {}
}
