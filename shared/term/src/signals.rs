//! Handling the signals INT, TERM and HUP.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ddc_core::{Context, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::Mutex;

use crate::exit::Exit;

/// Once this exists, the signals no longer end the process, and the command must wind down by itself.
pub struct Interrupt {
    streams: Mutex<([Signal; 2], Option<Signal>)>,
    received: Cell<Option<i32>>,
    is_idle: Arc<AtomicBool>,
}

impl Interrupt {
    pub fn listen() -> Result<Self> {
        let is_idle = Arc::new(AtomicBool::new(false));
        let listen = || {
            let hangup = (!was_started_by_nohup()).then_some(SIGHUP);
            for number in hangup.into_iter().chain([SIGTERM]) {
                signal_hook::flag::register_conditional_shutdown(number, 128 + number, Arc::clone(&is_idle))?;
            }
            // A second INT exits at once. The supervisors notice, and end the children without grace.
            let was_interrupted = Arc::new(AtomicBool::new(false));
            signal_hook::flag::register_conditional_shutdown(
                SIGINT,
                128 + SIGINT,
                Arc::clone(&was_interrupted),
            )?;
            signal_hook::flag::register(SIGINT, was_interrupted)?;
            let stream = |number| signal(SignalKind::from_raw(number));
            std::io::Result::Ok(([stream(SIGINT)?, stream(SIGTERM)?], hangup.map(stream).transpose()?))
        };
        Ok(Self {
            streams: listen().context("cannot listen for signals")?.into(),
            received: Cell::new(None),
            is_idle,
        })
    }

    /// Completes when a signal has come.
    pub async fn wait(&self) {
        let ([int, term], hup) = &mut *self.streams.lock().await;
        if self.received.get().is_none() {
            self.received.set(Some(tokio::select! {
                _ = int.recv() => SIGINT,
                _ = term.recv() => SIGTERM,
                Some(()) = async { hup.as_mut()?.recv().await } => SIGHUP,
            }));
        }
    }

    /// Runs the work to its end, or drops it when a signal comes.
    pub async fn unless_signalled(&self, work: impl Future<Output = ()>) {
        tokio::select! {
            () = self.wait() => {}
            () = work => {}
        }
    }

    /// A prompt blocks the thread that handles signals. Nothing is running then, so a signal may end the process at once.
    pub(crate) fn while_idle<T>(&self, prompt: impl FnOnce() -> T) -> T {
        self.is_idle.store(true, Ordering::SeqCst);
        let answer = prompt();
        self.is_idle.store(false, Ordering::SeqCst);
        answer
    }

    pub fn exit(&self) -> Option<Exit> {
        self.received.get().map(|number| Exit::Signal(number as u8))
    }
}

/// Only Linux tells without unsafe code which signals a process ignores.
fn was_started_by_nohup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|signals| signals & 1 << (SIGHUP - 1) != 0)
}
