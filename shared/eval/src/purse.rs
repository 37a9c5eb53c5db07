//! Keeping a matrix under its budget, with runs under way whose cost is not yet known.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use ddc_agent::Model;
use ddc_config::price::Prices;
use ddc_core::usage::{Dollars, Usage};
use ddc_core::{Error, Result};

#[derive(Default)]
pub struct Purse {
    pub budget: Option<Dollars>,
    spent: Cell<f64>,
    reserved: Cell<f64>,
    /// By who made them.
    dearest_runs: RefCell<HashMap<String, f64>>,
}

/// Who makes a run, and what a run of usual size would cost them.
pub struct Payer {
    pub name: String,
    pub usual_cost: Option<f64>,
}

impl Payer {
    /// For a run that calls each of these once.
    pub fn of(models: &[&Model], prices: &Prices) -> Self {
        let usual = |model: &&Model| prices.of(model.name.model.as_ref()?)?.cost(&Usage::GUESS);
        let name = Vec::from_iter(models.iter().map(|model| model.name.to_string())).join(" + ");
        Self { name, usual_cost: models.iter().map(usual).sum() }
    }
}

impl Purse {
    pub fn new(budget: Option<Dollars>) -> Self {
        Self { budget, ..Self::default() }
    }

    pub fn admit(&self, model: &Model, prices: &Prices) -> Result<()> {
        if self.budget.is_some() && Payer::of(&[model], prices).usual_cost.is_none() {
            let message = format!("--budget-usd cannot be kept to, since {} has no price", model.name);
            return Err(Error::input(message)
                .hint(Prices::lines_to_add(model.name.model.as_deref().unwrap_or("MODEL"))));
        }
        Ok(())
    }

    /// Twice the payer's dearest run, once there has been one. `None` if that much is not left.
    pub fn reserve(&self, payer: &Payer) -> Option<f64> {
        let dearest = self.dearest_runs.borrow().get(&payer.name).copied();
        let amount = dearest.map(|cost| 2.0 * cost).or(payer.usual_cost).unwrap_or(0.0);
        // Until a payer has been seen at work its price is a guess, and no second run is staked on that.
        let is_blind = dearest.is_none() && self.is_awaiting();
        let fits = self.budget.is_none_or(|budget| {
            !is_blind && self.spent.get() + self.reserved.get() + amount <= budget.0 + 1e-9
        });
        fits.then(|| {
            self.reserved.update(|reserved| reserved + amount);
            amount
        })
    }

    /// Whether runs under way may yet leave room for another.
    pub fn is_awaiting(&self) -> bool {
        self.reserved.get() > 1e-12
    }

    pub fn settle(&self, payer: &Payer, reserved: f64, cost: Option<f64>) {
        self.reserved.update(|all| all - reserved);
        self.spent.update(|spent| spent + cost.unwrap_or(0.0));
        if let Some(cost) = cost {
            let mut dearest_runs = self.dearest_runs.borrow_mut();
            let dearest = dearest_runs.entry(payer.name.clone()).or_default();
            *dearest = cost.max(*dearest);
        }
    }
}
