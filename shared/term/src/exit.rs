//! Exit codes.

use ddc_core::Error;
use ddc_core::error::ErrorKind;
use ddc_core::goal::{PauseReason, State, Status};

use crate::output::{Tone, labelled};

/// How a command ends, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Yes,
    No,
    BadInput,
    Paused,
    CouldNotFindOut,
    Signal(u8),
}

impl Exit {
    pub fn yes_if(condition: bool) -> Self {
        if condition { Self::Yes } else { Self::No }
    }

    pub fn of_goal(state: &State) -> Self {
        match &state.pause {
            Some(pause) if pause.reason == PauseReason::Infra => Self::CouldNotFindOut,
            Some(_) => Self::Paused,
            None => Self::yes_if(state.status() == Status::Done),
        }
    }

    pub(crate) fn code(self) -> u8 {
        match self {
            Self::Yes => 0,
            Self::No => 1,
            Self::BadInput => 2,
            Self::Paused => 3,
            Self::CouldNotFindOut => 4,
            Self::Signal(number) => 128 + number,
        }
    }
}

/// Tells the operator of an error, and gives the exit that it calls for.
pub fn report(error: &Error) -> Exit {
    labelled(Tone::Bad, "error:", &error.message);
    error.hint.iter().for_each(|hint| labelled(Tone::Waiting, "hint:", hint));
    match error.kind {
        ErrorKind::Input => Exit::BadInput,
        ErrorKind::Invalid => Exit::No,
        ErrorKind::System => Exit::CouldNotFindOut,
    }
}
