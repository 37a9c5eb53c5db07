//! Starting a child, feeding and draining it at once, and stopping it.

use std::borrow::Cow;
use std::cell::Cell;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use ddc_core::evidence::ExitStatus;
use ddc_core::{Context, Result};
use futures_util::stream::{self, LocalBoxStream, Stream, StreamExt};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::capture::{Ends, Lines};
use crate::handle::{Pool, Supervisor};
use crate::sandbox::Policy;
use crate::supervisor::Order;
use crate::{Access, Environment, Relocation, Sandbox};

/// How long a child may go on after its last word, or a stray holder of its pipes after its exit.
const LINGER: Duration = Duration::from_secs(3);

const HOMES: [&str; 3] = ["HOME", "DDC_HOME", crate::sandbox::INSIDE];

const RETRY_PATIENCE: Duration = Duration::from_mins(3);

pub struct Job<'a> {
    program: OsString,
    args: Vec<OsString>,
    dir: PathBuf,
    environment: Environment,
    stdin: LocalBoxStream<'a, Cow<'a, str>>,
    timeout: Duration,
    policy: Option<Policy>,
    pool: Option<Rc<Pool>>,
    relocation: Relocation,
    must_finish: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Finished {
    pub exit: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// What the reader of a child's lines expects after each one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    More,
    /// The child is retrying by itself. If that is all it does for long, it is ended as timed out.
    Retrying,
    /// That was the child's last word. If it fails to exit, it is ended and counts as having succeeded.
    Complete,
}

impl<'a> Job<'a> {
    pub fn new(program: impl AsRef<OsStr>, dir: &Path, environment: Environment, timeout: Duration) -> Self {
        let environment = environment.with("PWD", dir);
        Self {
            program: program.as_ref().into(),
            args: vec![],
            dir: dir.into(),
            environment,
            stdin: stream::empty().boxed_local(),
            timeout,
            policy: None,
            pool: None,
            relocation: Relocation::default(),
            must_finish: false,
        }
    }

    /// A shell command whose stderr goes into its stdout, in the order that a person would see them.
    pub fn shell(command: &str, dir: &Path, environment: Environment, timeout: Duration) -> Self {
        Self::new("/bin/sh", dir, environment, timeout).args(["-c", &format!("exec 2>&1; {command}")])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    pub fn env(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        Self { environment: self.environment.with(name, value), ..self }
    }

    /// `own` are paths that this child alone may write.
    pub fn confined(self, sandbox: &Sandbox, access: Access, own: &[PathBuf]) -> Self {
        sandbox.confine(self, access, own)
    }

    /// Until its deadline, nothing ends the child early: neither dropping the job, nor the death of this process.
    pub fn uninterruptible(self) -> Self {
        Self { must_finish: true, ..self }
    }

    pub(crate) fn environment(&self) -> &Environment {
        &self.environment
    }

    pub(crate) fn under(self, policy: Option<Policy>, pool: Option<Rc<Pool>>) -> Self {
        Self { policy, pool, ..self }
    }

    pub(crate) fn relocated(self, relocation: Relocation) -> Self {
        Self { relocation, ..self }
    }

    pub fn stdin(self, text: &'a str) -> Self {
        Self { stdin: stream::iter([text.into()]).boxed_local(), ..self }
    }

    /// Runs the job to its end. Dropping the future ends the child's whole tree too.
    pub async fn run(self) -> Result<Finished> {
        let mut stdout = Ends::default();
        let finished = self.pump(|bytes| stdout.push(bytes), watch::channel(Reading::More).1).await?;
        Ok(Finished { stdout: stdout.into_text(), ..finished })
    }

    /// Like [`run`](Self::run), but keeps every byte of stdout. It is for programs that ddc trusts.
    pub async fn capture(self) -> Result<(Finished, Vec<u8>)> {
        let mut stdout = Vec::new();
        let finished =
            self.pump(|bytes| stdout.extend_from_slice(bytes), watch::channel(Reading::More).1).await?;
        Ok((finished, stdout))
    }

    /// Like [`run`](Self::run), but hands over each line of stdout as it comes and keeps none.
    pub async fn stream(self, mut on_line: impl FnMut(&str) -> Reading) -> Result<Finished> {
        let (mut lines, (report, reading)) = (Lines::default(), watch::channel(Reading::More));
        let mut read = |line: &str| {
            let next = on_line(line);
            report
                .send_if_modified(|last| *last != Reading::Complete && std::mem::replace(last, next) != next);
        };
        let finished = self.pump(|bytes| lines.push(bytes, &mut read), reading).await?;
        lines.end_line(read);
        Ok(finished)
    }

    /// Like [`stream`](Self::stream), for a child that is sent lines for as long as it runs.
    pub async fn talk(
        self,
        lines: impl Stream<Item = String> + 'a,
        on_line: impl FnMut(&str) -> Reading,
    ) -> Result<Finished> {
        Self { stdin: lines.map(|line| (line + "\n").into()).boxed_local(), ..self }.stream(on_line).await
    }

    async fn pump(
        mut self,
        on_stdout: impl FnMut(&[u8]),
        reading: watch::Receiver<Reading>,
    ) -> Result<Finished> {
        let mut input = std::mem::replace(&mut self.stdin, stream::empty().boxed_local());
        let failed = || format!("cannot start {}", self.program.display());
        let (mut supervisor, mut stdin, stdout, stderr) = self.start().await.with_context(failed)?;
        let (mut errors, drained) = (Ends::default(), Cell::new(false));
        let exit = {
            // A child is free to exit without reading its input.
            let feed = async move {
                while let Some(text) = input.next().await
                    && stdin.write_all(text.as_bytes()).await.is_ok()
                {}
                drop(stdin);
                std::future::pending().await
            };
            let mut pipes = pin!(async {
                let drain_both = async {
                    tokio::join!(drain(stdout, on_stdout), drain(stderr, |bytes| errors.push(bytes)))
                };
                tokio::select! {
                    () = feed => {}
                    _ = drain_both => {}
                }
                drained.set(true);
            });
            let mut ending = pin!(wait(&mut supervisor, self.timeout, reading));
            let exit = tokio::select! {
                exit = &mut ending => exit,
                () = &mut pipes => ending.await,
            };
            if !drained.get() {
                let _ = timeout(LINGER, pipes).await;
            }
            exit.with_context(failed)?
        };
        match &self.pool {
            Some(pool) => pool.give_back(supervisor),
            None => supervisor.dismiss(),
        }
        Ok(Finished { exit, stdout: String::new(), stderr: errors.into_text() })
    }

    async fn start(&self) -> io::Result<(Supervisor, Sender, Receiver, Receiver)> {
        let idle = self.pool.as_ref().and_then(|pool| pool.take(self.policy.as_ref()));
        let mut supervisor =
            idle.map_or_else(|| Supervisor::start(self.policy.clone(), self.environment.get("TMPDIR")), Ok)?;
        let (stdin, stdout, stderr) = (io::pipe()?, io::pipe()?, io::pipe()?);
        let relocated = |word: &OsString| self.relocation.word(word);
        // The user's home and ddc's stay where they are, even if they lie in the workspace.
        let variable = |(name, value): (&OsString, &OsString)| {
            (
                name.clone(),
                if HOMES.iter().any(|home| name == home) { value.clone() } else { relocated(value) },
            )
        };
        let order = Order {
            program: relocated(&self.program),
            args: self.args.iter().map(relocated).collect(),
            dir: self.relocation.path(&self.dir).into(),
            environment: self.environment.0.iter().map(variable).collect(),
            left_alone_for: if self.must_finish { self.timeout } else { Duration::ZERO },
        };
        supervisor.begin(&order, [stdin.0.into(), stdout.1.into(), stderr.1.into()]).await?;
        Ok((
            supervisor,
            Sender::from_owned_fd(stdin.1.into())?,
            Receiver::from_owned_fd(stdout.0.into())?,
            Receiver::from_owned_fd(stderr.0.into())?,
        ))
    }
}

async fn drain(mut pipe: Receiver, mut on_bytes: impl FnMut(&[u8])) {
    let mut buffer = Vec::with_capacity(64 << 10);
    while let Ok(1..) = pipe.read_buf(&mut buffer).await {
        on_bytes(&buffer);
        buffer.clear();
    }
}

async fn wait(
    supervisor: &mut Supervisor,
    deadline: Duration,
    mut reading: watch::Receiver<Reading>,
) -> io::Result<ExitStatus> {
    let overstayed = async {
        loop {
            let (patience, exit) = match *reading.borrow_and_update() {
                Reading::More => (Duration::MAX, ExitStatus::TimedOut),
                Reading::Retrying => (RETRY_PATIENCE, ExitStatus::TimedOut),
                Reading::Complete => (LINGER, ExitStatus::SUCCESS),
            };
            tokio::select! {
                () = sleep(patience) => return exit,
                Ok(()) = reading.changed() => {}
            }
        }
    };
    let exit = tokio::select! {
        report = supervisor.report() => return report?.map(ExitStatus::Code).map_err(io::Error::other),
        () = sleep(deadline) => ExitStatus::TimedOut,
        exit = overstayed => exit,
    };
    supervisor.ask_to_stop();
    supervisor.report().await.map(|_| exit)
}
