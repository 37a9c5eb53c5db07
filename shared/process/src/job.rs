//! Starting a child, feeding and draining it at once, and stopping it.

use std::borrow::Cow;
use std::cell::Cell;
use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::rc::Rc;
use std::time::{Duration, Instant};

use ddc_core::evidence::ExitStatus;
use ddc_core::{Context, Result};
use futures_util::stream::{self, LocalBoxStream, Stream, StreamExt};
use signal_hook::consts::SIGTERM;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tracing::debug;

use crate::capture::{BoundedCapture, LineSplitter};
use crate::deadline::ScopeDeadline;
use crate::environment::{Environment, INSIDE};
use crate::handle::{Supervisor, SupervisorPool};
use crate::policy::Policy;
use crate::protocol::{ChildOutcome, ChildRequest, shell_code};
use crate::relocation::Relocation;

/// How long a child may go on after its result, and how long its pipes may stay open after its exit.
const LINGER: Duration = Duration::from_secs(3);
/// How long a child may do nothing but retry.
const LONGEST_RETRYING: Duration = Duration::from_mins(3);
/// The supervisor keeps the timeout. If it has not answered this long afterwards, it may have been suspended.
const SUPERVISOR_OVERDUE: Duration = Duration::from_secs(5);
/// These variables are not relocated: the user's home and ddc's stay where they are, even inside the workspace.
const HOMES: [&str; 3] = ["HOME", "DDC_HOME", INSIDE];
const LONGEST_LOGGED_ARGUMENT: usize = 200;
const LONGEST_LOGGED_COMMAND: usize = 600;

/// A command to run as a child, under a supervisor.
pub struct Job<'a> {
    program: OsString,
    args: Vec<OsString>,
    dir: PathBuf,
    environment: Environment,
    stdin: LocalBoxStream<'a, Cow<'a, str>>,
    timeout: Duration,
    supervision: Supervision,
    is_uninterruptible: bool,
    is_logged: bool,
}

/// What a sandbox decides about a job. By default the child is unconfined and has a supervisor to itself.
#[derive(Default)]
pub struct Supervision {
    pub policy: Option<Policy>,
    pub pool: Option<Rc<SupervisorPool>>,
    /// This is applied to the child's program, arguments, folder and variables.
    pub relocation: Relocation,
    /// The supervisor empties this folder if ddc is killed.
    pub private_folder: Option<PathBuf>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Finished {
    pub exit: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// What the reader of a child's lines expects after each one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StreamState {
    More,
    /// The child is retrying by itself. If that is all it does for long, it is ended as timed out.
    Retrying,
    /// The child has given its result. If it then fails to exit, it is ended and counts as having succeeded.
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
            supervision: Supervision::default(),
            is_uninterruptible: false,
            is_logged: true,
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

    /// Only its own timeout ends the child. Dropping the job does not, nor does the deadline of a scope, nor the death
    /// of this process.
    pub fn uninterruptible(self) -> Self {
        Self { is_uninterruptible: true, ..self }
    }

    /// Keeps the job out of the log.
    pub(crate) fn unlogged(self) -> Self {
        Self { is_logged: false, ..self }
    }

    pub(crate) fn map_environment(self, change: impl FnOnce(Environment) -> Environment) -> Self {
        Self { environment: change(self.environment), ..self }
    }

    pub(crate) fn supervised(self, supervision: Supervision) -> Self {
        Self { supervision, ..self }
    }

    pub fn stdin(self, text: &'a str) -> Self {
        Self { stdin: stream::iter([text.into()]).boxed_local(), ..self }
    }

    /// Runs the job to its end. Dropping the future ends the child's whole tree too.
    pub async fn run(self) -> Result<Finished> {
        self.run_into(BoundedCapture::default()).await
    }

    /// Like [`run`](Self::run), but keeps this many bytes of each end of stdout.
    pub async fn run_keeping(self, end_bytes: usize) -> Result<Finished> {
        self.run_into(BoundedCapture::keeping(end_bytes)).await
    }

    async fn run_into(self, mut stdout: BoundedCapture) -> Result<Finished> {
        let finished = self.execute(|bytes| stdout.push(bytes), watch::channel(StreamState::More).1).await?;
        Ok(Finished { stdout: stdout.into_text(), ..finished })
    }

    /// Like [`run`](Self::run), but keeps every byte of stdout. It is for programs that ddc trusts.
    pub async fn capture(self) -> Result<(Finished, Vec<u8>)> {
        let mut stdout = Vec::new();
        let finished = self
            .execute(|bytes| stdout.extend_from_slice(bytes), watch::channel(StreamState::More).1)
            .await?;
        Ok((finished, stdout))
    }

    /// Like [`run`](Self::run), but hands over each line of stdout as it comes and keeps none.
    pub async fn stream(self, mut on_line: impl FnMut(&str) -> StreamState) -> Result<Finished> {
        let (mut lines, (report, reading)) = (LineSplitter::default(), watch::channel(StreamState::More));
        let mut read = |line: &str| {
            let next = on_line(line);
            report.send_if_modified(|last| {
                *last != StreamState::Complete && std::mem::replace(last, next) != next
            });
        };
        let finished = self.execute(|bytes| lines.push(bytes, &mut read), reading).await?;
        lines.end_line(read);
        Ok(finished)
    }

    /// Like [`stream`](Self::stream), for a child that is sent lines for as long as it runs.
    pub async fn exchange(
        self,
        lines: impl Stream<Item = String> + 'a,
        on_line: impl FnMut(&str) -> StreamState,
    ) -> Result<Finished> {
        Self { stdin: lines.map(|line| (line + "\n").into()).boxed_local(), ..self }.stream(on_line).await
    }

    async fn execute(
        mut self,
        on_stdout: impl FnMut(&[u8]),
        reading: watch::Receiver<StreamState>,
    ) -> Result<Finished> {
        let deadline = ScopeDeadline::current().filter(|_| !self.is_uninterruptible);
        if let Some(deadline) = deadline.as_ref().filter(|deadline| deadline.has_passed()) {
            return deadline.expire().await;
        }
        let mut log = self.log_start();
        let mut input = std::mem::replace(&mut self.stdin, stream::empty().boxed_local());
        let failed = || format!("cannot start {}", self.program.display());
        let (mut supervisor, mut stdin, stdout, stderr) = self
            .start(deadline.as_ref())
            .await
            .inspect_err(|error| log.failed(error))
            .with_context(failed)?;
        let (mut errors, drained) = (BoundedCapture::default(), Cell::new(false));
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
            let mut ending = pin!(wait(&mut supervisor, self.timeout, deadline.as_ref(), reading));
            let exit = tokio::select! {
                exit = &mut ending => exit,
                () = &mut pipes => ending.await,
            };
            if !drained.get() {
                let _ = timeout(LINGER, pipes).await;
            }
            exit.inspect_err(|error| log.failed(error)).with_context(failed)?
        };
        log.ended(exit);
        match &self.supervision.pool {
            Some(pool) => pool.give_back(supervisor),
            None => supervisor.drop_in_background(),
        }
        Ok(Finished { exit, stdout: String::new(), stderr: errors.into_text() })
    }

    fn log_start(&self) -> JobLog {
        if self.is_logged {
            let confined = if self.supervision.policy.is_some() { "confined" } else { "unconfined" };
            debug!(
                "Running `{}` in {}, {confined}.",
                command_line(&self.program, &self.args),
                self.dir.display()
            );
        }
        JobLog { program: self.is_logged.then(|| self.program.clone()), started_at: Instant::now() }
    }

    /// Returns the child's supervisor, and its stdin, stdout and stderr.
    async fn start(
        &self,
        deadline: Option<&ScopeDeadline>,
    ) -> io::Result<(Supervisor, Sender, Receiver, Receiver)> {
        let Supervision { policy, pool, relocation, private_folder } = &self.supervision;
        let idle = pool.as_ref().and_then(|pool| pool.take(policy.as_ref()));
        let mut supervisor =
            idle.map_or_else(|| Supervisor::start(policy.clone(), self.environment.get("TMPDIR")), Ok)?;
        let (stdin, stdout, stderr) = (io::pipe()?, io::pipe()?, io::pipe()?);
        let variable = |(name, value): (&OsString, &OsString)| {
            let is_a_home = HOMES.iter().any(|home| name == home);
            (name.clone(), if is_a_home { value.clone() } else { relocation.word(value) })
        };
        let request = ChildRequest {
            program: relocation.word(&self.program),
            args: self.args.iter().map(|arg| relocation.word(arg)).collect(),
            dir: relocation.path(&self.dir).into(),
            environment: self.environment.iter().map(variable).collect(),
            timeout: self.timeout,
            deadline: deadline.map(|deadline| deadline.time),
            is_uninterruptible: self.is_uninterruptible,
            private_folder: private_folder.clone().map(OsString::from),
        };
        supervisor.start_child(&request, [stdin.0.into(), stdout.1.into(), stderr.1.into()]).await?;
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

/// Waits until the child is gone. If the deadline of its scope ended it, this never returns.
async fn wait(
    supervisor: &mut Supervisor,
    timeout: Duration,
    deadline: Option<&ScopeDeadline>,
    reading: watch::Receiver<StreamState>,
) -> io::Result<ExitStatus> {
    let reason_to_stop = async {
        tokio::select! {
            exit = stalled(reading) => exit,
            () = sleep(timeout.saturating_add(SUPERVISOR_OVERDUE)) => ExitStatus::TimedOut,
        }
    };
    let (outcome, exit_if_stopped) = tokio::select! {
        biased;
        // Without a request from here, the child is stopped only if its supervisor was sent a signal.
        outcome = supervisor.outcome() => (outcome?, ExitStatus::Code(shell_code(None, Some(SIGTERM)))),
        exit = reason_to_stop => {
            supervisor.ask_to_stop();
            (supervisor.outcome().await?, exit)
        }
    };
    match (outcome, deadline) {
        (ChildOutcome::Exited(code), _) => Ok(ExitStatus::Code(code)),
        (ChildOutcome::PastDeadline, Some(deadline)) => deadline.expire().await,
        (ChildOutcome::TimedOut | ChildOutcome::PastDeadline, _) => Ok(ExitStatus::TimedOut),
        (ChildOutcome::Stopped, _) => Ok(exit_if_stopped),
        (ChildOutcome::NotStarted(reason), _) => Err(io::Error::other(reason)),
    }
}

/// Completes when the child has retried for too long or lingers after its result, with the status that it then gets.
async fn stalled(mut reading: watch::Receiver<StreamState>) -> ExitStatus {
    loop {
        let (allowed, exit) = match *reading.borrow_and_update() {
            StreamState::More => (Duration::MAX, ExitStatus::TimedOut),
            StreamState::Retrying => (LONGEST_RETRYING, ExitStatus::TimedOut),
            StreamState::Complete => (LINGER, ExitStatus::SUCCESS),
        };
        tokio::select! {
            () = sleep(allowed) => return exit,
            Ok(()) = reading.changed() => {}
        }
    }
}

/// Logs how a job ended, also when the job is dropped.
struct JobLog {
    /// This is `None` if there is nothing more to log.
    program: Option<OsString>,
    started_at: Instant,
}

impl JobLog {
    fn ended(&mut self, how: impl Display) {
        if let Some(program) = self.program.take() {
            debug!("`{}` {how} after {:.1?}.", program.display(), self.started_at.elapsed());
        }
    }

    fn failed(&mut self, error: &io::Error) {
        self.ended(format_args!("could not be started ({error})"));
    }
}

impl Drop for JobLog {
    fn drop(&mut self) {
        self.ended("was stopped");
    }
}

/// Quotes a command for the log. An argument that is long or has several lines could be a prompt, so only its size shows.
fn command_line(program: &OsStr, args: &[OsString]) -> String {
    let shown = |word: &OsStr| {
        let text = word.to_string_lossy();
        let is_short = text.len() <= LONGEST_LOGGED_ARGUMENT && !text.contains('\n');
        // Quoting could change a secret so that masking no longer recognises it.
        let masked = ddc_redact::mask(&text);
        let quoted = shlex::try_quote(&masked).ok().filter(|_| is_short);
        quoted.map_or_else(|| format!("<{} bytes>", word.len()), Cow::into_owned)
    };
    let words = Vec::from_iter([program].into_iter().chain(args.iter().map(OsString::as_os_str)).map(shown));
    ddc_text::one_line(&words.join(" "), LONGEST_LOGGED_COMMAND)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_logged_command_is_quoted_and_shows_no_prompt_or_secret() {
        let args = ["-m", "two words", "Your task:\nanything", "ghp_a1b2c3d4e5f6"].map(OsString::from);
        assert_eq!(command_line("git".as_ref(), &args), "git -m 'two words' <19 bytes> '***'");
    }
}
