//! Keeps a matrix under `--budget-usd`, although the cost of the runs that are under way is not yet known.

use std::cell::RefCell;
use std::collections::HashMap;

use ddc_agent::Model;
use ddc_config::price::Prices;
use ddc_core::usage::{Cap, Dollars, Usage};
use ddc_core::{Error, Result};
use ddc_schedule::{Budget, Reservation};
use tokio::sync::Notify;

use crate::run::RunCharge;

/// Sums of dollars that differ by less than this are equal.
const ROUNDING: f64 = 1e-9;

/// What a run of typical size costs on one model, or on one team of models.
pub struct RunPrice {
    /// The names of the models.
    pub name: String,
    /// It is `None` if a model has no price.
    pub typical_cost: Option<f64>,
}

impl RunPrice {
    /// The price of a run that calls each of these models once.
    pub fn of(models: &[&Model], prices: &Prices) -> Self {
        let typical_cost = |model: &&Model| prices.of(model.name.model.as_ref()?)?.cost(&Usage::GUESS);
        let name = Vec::from_iter(models.iter().map(|model| model.name.to_string())).join(" + ");
        Self { name, typical_cost: models.iter().map(typical_cost).sum() }
    }

    /// What an attempt is charged if its host is lost.
    pub fn estimate(&self) -> RunCharge {
        RunCharge { usage: Usage { cost_usd: self.typical_cost, ..Usage::GUESS }, estimated: true }
    }
}

/// Refuses a model whose runs could not be counted against a budget.
pub fn require_price(budget: Option<Dollars>, model: &Model, prices: &Prices) -> Result<()> {
    if budget.is_some() && RunPrice::of(&[model], prices).typical_cost.is_none() {
        let message = format!("--budget-usd cannot be kept to, since {} has no price", model.name);
        return Err(
            Error::input(message).hint(Prices::lines_to_add(model.name.model.as_deref().unwrap_or("MODEL")))
        );
    }
    Ok(())
}

/// Describes the cost of so many runs at each price, as in "for about $1.20".
pub fn cost_forecast<'a>(runs: impl Iterator<Item = (&'a RunPrice, usize)>) -> String {
    let cost: Option<f64> = runs.map(|(price, runs)| Some(price.typical_cost? * runs as f64)).sum();
    cost.map_or("at a cost that is unknown, since a model has no price".into(), |cost| {
        format!("for about ${:.2} at 25k tokens in and 4k out a call", cost.abs())
    })
}

/// A budget that decides how much to reserve for a run from what earlier runs of the same models have cost.
pub struct RunBudget {
    budget: RefCell<Budget>,
    /// The highest cost of a run so far, by the name of its price.
    highest_costs: RefCell<HashMap<String, f64>>,
    released: Notify,
}

impl RunBudget {
    pub fn new(max_usd: Option<Dollars>) -> Self {
        let budget = Budget { left: Cap { max_usd, max_tokens: None }, reservations: Vec::new() };
        Self { budget: budget.into(), highest_costs: RefCell::default(), released: Notify::new() }
    }

    /// Reserves twice the highest cost so far, or the typical cost for a first run. Returns `None` if that is not free.
    pub fn reserve(&self, price: &RunPrice) -> Option<Reservation> {
        let highest_cost = self.highest_costs.borrow().get(&price.name).copied();
        let amount = highest_cost.map(|cost| 2.0 * cost).or(price.typical_cost).unwrap_or(0.0);
        // The typical cost is only a guess, so a model's first run starts only when no other run is under way.
        let must_wait = highest_cost.is_none() && self.has_reservations();
        let mut budget = self.budget.borrow_mut();
        let fits = budget.unreserved().max_usd.is_none_or(|free| !must_wait && amount <= free.0 + ROUNDING);
        let amount = Cap { max_usd: Some(Dollars(amount)), max_tokens: None };
        let reservation = fits.then_some(Reservation { amount, used: Usage::default() });
        budget.reservations.extend(reservation);
        reservation
    }

    pub fn has_reservations(&self) -> bool {
        !self.budget.borrow().reservations.is_empty()
    }

    pub fn release(&self, reservation: Reservation) {
        let reservations = &mut self.budget.borrow_mut().reservations;
        if let Some(position) = reservations.iter().position(|held| *held == reservation) {
            reservations.swap_remove(position);
        }
        self.released.notify_waiters();
    }

    /// Completes when a reservation is next released.
    pub async fn released(&self) {
        self.released.notified().await;
    }

    pub fn charge(&self, price: &RunPrice, cost_usd: Option<f64>) {
        let Some(cost) = cost_usd else { return };
        let left = &mut self.budget.borrow_mut().left;
        *left = left.less(&Usage { cost_usd, ..Usage::default() });
        let mut highest_costs = self.highest_costs.borrow_mut();
        let highest_cost = highest_costs.entry(price.name.clone()).or_default();
        *highest_cost = cost.max(*highest_cost);
    }
}
