//! Many runs at once: a bar with the spend and the time left on a terminal, and now and then a line anywhere else.

use std::cell::Cell;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::output::{clock, note};

const BETWEEN_LINES: Duration = Duration::from_secs(30);

pub struct Gauge {
    bar: ProgressBar,
    last_line: Cell<Instant>,
}

impl Gauge {
    pub fn start() -> Self {
        let style = ProgressStyle::with_template("{wide_bar:.cyan/dim} {pos}/{len} {msg}up to {eta} left");
        Self {
            bar: ProgressBar::new(0).with_style(style.expect("the template is valid")),
            last_line: Instant::now().into(),
        }
    }

    pub fn say(&self, text: &str) {
        self.bar.suspend(|| note(text));
    }

    pub fn expect(&self, more: usize) {
        self.bar.set_length(self.bar.position() + more as u64);
    }

    pub fn advance(&self, spend: String) {
        self.bar.set_message(if spend.is_empty() { spend } else { spend + ", " });
        self.bar.inc(1);
        if self.bar.is_hidden() && self.last_line.get().elapsed() > BETWEEN_LINES {
            self.last_line.set(Instant::now());
            let bar = &self.bar;
            note(&format!(
                "[{}] {} runs done, {}up to {} left",
                clock(bar.elapsed()),
                bar.position(),
                bar.message(),
                clock(bar.eta())
            ));
        }
    }
}

impl Drop for Gauge {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
