//! A moment in a goal's history at which its workspace was saved.

use ddc_core::goal::State;
use ddc_core::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HistoryPoint {
    Start,
    /// The end of the worker's turn in this round.
    Round(u32),
    Best,
}

impl HistoryPoint {
    /// How many rounds lie before this point.
    pub fn rounds_before(self, goal_id: &str, state: &State) -> Result<usize> {
        let finished = state.works().count();
        let number = match self {
            Self::Start => Some(0),
            Self::Round(number) => Some(number),
            Self::Best => state.best_round(),
        };
        number.map(|number| number as usize).filter(|number| *number <= finished).ok_or_else(|| {
            let rounds = ddc_text::count(finished, "round");
            Error::input(format!("goal {goal_id} has no such round: it has finished {rounds}"))
                .hint(format!("see `ddc-goal show {goal_id}`"))
        })
    }
}

impl std::str::FromStr for HistoryPoint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_lowercase().as_str() {
            "start" | "0" => Ok(Self::Start),
            "best" => Ok(Self::Best),
            number => number
                .parse()
                .map(Self::Round)
                .map_err(|_| Error::input("expected a round's number, best or start")),
        }
    }
}
