//! What a model call needs from whoever makes it.

use ddc_core::call::ModelCall;
use ddc_core::model::{ModelRef, Role};
use ddc_core::usage::Cap;
use ddc_event::Observer;

/// Says how much a call may spend.
pub trait SpendingLimit {
    /// What may still be spent.
    fn remaining(&self) -> Cap;

    /// The amount to reserve for one of `side_by_side` concurrent calls. It is `None` while running calls hold the
    /// whole cap.
    fn share(&self, side_by_side: usize) -> Option<Cap>;
}

/// Holds the replies that were paid for before an interruption, so that those calls are not made again.
pub trait ReplyCache {
    fn take(&self, role: Role, model: &ModelRef) -> Option<ModelCall>;
}

#[derive(Clone, Copy)]
pub struct Caller<'a> {
    pub observer: &'a dyn Observer,
    pub limit: &'a dyn SpendingLimit,
    pub replies: Option<&'a dyn ReplyCache>,
}

impl<'a> Caller<'a> {
    /// A caller with no cap and no earlier replies.
    pub fn unlimited(observer: &'a dyn Observer) -> Self {
        Self { observer, limit: &Unlimited, replies: None }
    }
}

struct Unlimited;

impl SpendingLimit for Unlimited {
    fn remaining(&self) -> Cap {
        Cap::default()
    }

    fn share(&self, _: usize) -> Option<Cap> {
        Some(Cap::default())
    }
}
