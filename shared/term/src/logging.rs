//! `-v`: the `tracing` events of ddc's own crates, on stderr.

use std::io;

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::time::Uptime;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::live::above_live_lines;
use crate::output::printable;

pub(crate) fn log_to_stderr() {
    let lines = tracing_subscriber::fmt::layer()
        .with_timer(Uptime::default())
        .with_level(false)
        .with_writer(|| MaskedStderr);
    // Libraries log addresses and headers, which may hold secrets of a shape that ddc does not know.
    let own_crates = Targets::new().with_target("ddc_", LevelFilter::DEBUG);
    tracing_subscriber::registry().with(lines).with(own_crates).init();
}

/// The subscriber writes each event in one piece, so no secret is split between two writes.
struct MaskedStderr;

impl io::Write for MaskedStderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let line = printable(&String::from_utf8_lossy(bytes));
        above_live_lines(|| io::stderr().write_all(line.as_bytes())).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
