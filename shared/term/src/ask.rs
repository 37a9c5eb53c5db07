//! Questions to the person at the terminal.

use std::io::{self, IsTerminal};

use dialoguer::{Confirm, Select};

use crate::output::note;
use crate::signals::Interrupt;

pub fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// The answer is no unless a person at a terminal says yes.
pub fn confirm(question: &str) -> bool {
    can_ask() && Confirm::new().with_prompt(question).default(false).interact().unwrap_or(false)
}

impl Interrupt {
    /// `None` on Escape or Ctrl-C.
    pub fn choose(&self, question: &str, labels: &[&str]) -> Option<usize> {
        note("");
        let chosen =
            self.while_idle(|| Select::new().with_prompt(question).items(labels).default(0).interact_opt());
        let _ = console::Term::stderr().show_cursor();
        chosen.ok().flatten()
    }
}
