//! Sharing one cap among calls that run side by side, whose cost is not known until they end.

use ddc_core::usage::{Cap, Dollars, Usage};

/// With less than this part of what is left unreserved, it is better to wait for the calls under way.
const SMALLEST_USEFUL_PART: u64 = 20;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Budget {
    /// The cap, less what finished calls have used.
    pub left: Cap,
    pub reservations: Vec<Reservation>,
}

/// What is set aside for a call that is under way.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Reservation {
    pub amount: Cap,
    /// What the call has reported so far. It counts in place of the amount once it is larger.
    pub used: Usage,
}

impl Budget {
    /// What is left once every call under way has used what it holds.
    pub fn unreserved(&self) -> Cap {
        let held = |Reservation { amount, used }: &Reservation| Usage {
            input_tokens: amount.max_tokens.max(used.total_tokens()),
            cost_usd: Some(amount.max_usd.map_or(0.0, |amount| amount.0).max(used.cost_usd.unwrap_or(0.0))),
            ..Usage::default()
        };
        self.left.less(&self.reservations.iter().map(held).fold(Usage::default(), |sum, held| sum + held))
    }

    /// An equal part of what is unreserved, for one of so many calls that may run at once.
    /// `None` if the call should wait until another has ended.
    pub fn share(&self, side_by_side: usize) -> Option<Cap> {
        let (free, left) = (self.unreserved(), self.left);
        let is_scarce = free
            .max_usd
            .zip(left.max_usd)
            .is_some_and(|(free, left)| free.0 * (SMALLEST_USEFUL_PART as f64) < left.0)
            || free
                .max_tokens
                .zip(left.max_tokens)
                .is_some_and(|(free, left)| free < left.div_ceil(SMALLEST_USEFUL_PART));
        let parts = side_by_side.saturating_sub(self.reservations.len()).max(1) as u64;
        (!is_scarce).then(|| Cap {
            max_usd: free.max_usd.map(|free| Dollars((free.0 * 1e9 / parts as f64).round() / 1e9)),
            max_tokens: free.max_tokens.map(|free| free.div_ceil(parts)),
        })
    }
}
