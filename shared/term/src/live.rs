//! Showing work as it goes on: one moving line for each goal on a terminal, and plain lines anywhere else.

use std::cell::RefCell;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressState, ProgressStyle};

use crate::output::{clock, note, printable};

const ACTION_CHARACTERS: usize = 160;

static LINES: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Prints with the moving lines out of the way.
pub fn above_live_lines<T>(print: impl FnOnce() -> T) -> T {
    LINES.suspend(print)
}

pub struct Live {
    /// Starts each line, so that the lines of several goals can be told apart.
    label: String,
    bar: ProgressBar,
    started: Instant,
    shown: RefCell<Shown>,
}

#[derive(Default)]
struct Shown {
    stage: String,
    spend: String,
}

impl Live {
    pub fn start() -> Self {
        Self::labelled(String::new())
    }

    pub fn labelled(label: String) -> Self {
        let elapsed = |state: &ProgressState, out: &mut dyn std::fmt::Write| {
            let _ = out.write_str(&clock(state.elapsed()));
        };
        let style = ProgressStyle::with_template("{spinner:.cyan} {clock} {prefix:.bold} {wide_msg:.dim}");
        let bar = LINES
            .add(ProgressBar::new_spinner())
            .with_style(style.expect("the template is valid").with_key("clock", elapsed));
        Self { label, bar, started: Instant::now(), shown: RefCell::default() }
    }

    /// Prints a line that is not overwritten.
    pub fn say(&self, text: &str) {
        above_live_lines(|| note(&format!("{}{text}", self.label)));
    }

    /// Prints a line that is not overwritten, with the time since the start.
    pub fn log(&self, text: &str) {
        self.say(&format!("[{}] {text}", clock(self.started.elapsed())));
    }

    pub fn stage(&self, stage: &str) {
        if self.shown.borrow().stage == stage {
            return;
        }
        stage.clone_into(&mut self.shown.borrow_mut().stage);
        if self.bar.is_hidden() {
            return self.log(&self.heading());
        }
        self.bar.set_message("");
        self.bar.set_prefix(self.label.clone() + &self.heading());
        self.bar.enable_steady_tick(Duration::from_millis(120));
    }

    pub fn action(&self, action: &str) {
        let action = printable(&ddc_text::one_line(action, ACTION_CHARACTERS));
        if self.bar.is_hidden() { self.log(&format!("  {action}")) } else { self.bar.set_message(action) }
    }

    pub fn spend(&self, spend: String) {
        self.shown.borrow_mut().spend = spend;
        if !self.shown.borrow().stage.is_empty() {
            self.bar.set_prefix(self.label.clone() + &self.heading());
        }
    }

    fn heading(&self) -> String {
        let Shown { stage, spend } = &*self.shown.borrow();
        if spend.is_empty() { stage.clone() } else { format!("{stage} ({spend})") }
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
        LINES.remove(&self.bar);
    }
}
