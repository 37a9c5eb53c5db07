//! Starting a child, feeding and draining it at once, and stopping it.

use std::cell::Cell;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::Stdio;
use std::time::Duration;

use ddc_core::evidence::Exit;
use ddc_core::{Context, Error, Result};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::capture::{Ends, Lines};
use crate::sandbox::Policy;
use crate::{Access, Environment, Sandbox, supervisor};

/// How long a child may go on after its last word, or a stray holder of its pipes after its exit.
const LINGER: Duration = Duration::from_secs(3);

const RETRY_PATIENCE: Duration = Duration::from_mins(3);

pub struct Job<'a> {
    program: OsString,
    args: Vec<OsString>,
    dir: PathBuf,
    environment: Environment,
    stdin: &'a [u8],
    timeout: Duration,
    policy: Option<Policy>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Finished {
    pub exit: Exit,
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
            stdin: &[],
            timeout,
            policy: None,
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

    pub(crate) fn under(self, policy: Option<Policy>) -> Self {
        Self { policy, ..self }
    }

    pub fn stdin(self, text: &'a str) -> Self {
        Self { stdin: text.as_bytes(), ..self }
    }

    /// Runs the job to its end. Dropping the future ends the child's whole tree too.
    pub async fn run(self) -> Result<Finished> {
        let mut stdout = Ends::default();
        let finished = self.pump(|bytes| stdout.push(bytes), watch::channel(Reading::More).1).await?;
        Ok(Finished { stdout: stdout.into_text(), ..finished })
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

    async fn pump(self, on_stdout: impl FnMut(&[u8]), reading: watch::Receiver<Reading>) -> Result<Finished> {
        let mut tree = self.spawn()?;
        let (stdin, stdout, stderr) = (tree.0.stdin.take(), tree.0.stdout.take(), tree.0.stderr.take());
        let (mut errors, drained) = (Ends::default(), Cell::new(false));
        let exit = {
            let feed = async {
                // A child is free to exit without reading its input.
                stdin?.write_all(self.stdin).await.ok()
            };
            let mut pipes = pin!(async {
                tokio::join!(feed, drain(stdout, on_stdout), drain(stderr, |bytes| errors.push(bytes)));
                drained.set(true);
            });
            let mut ending = pin!(tree.wait(self.timeout, reading));
            let exit = tokio::select! {
                exit = &mut ending => exit,
                () = &mut pipes => ending.await,
            };
            if !drained.get() {
                let _ = timeout(LINGER, pipes).await;
            }
            exit?
        };
        let stderr = errors.into_text();
        match supervisor::own_failure(exit, &stderr) {
            Some(cause) => Err(Error::system(format!("cannot start {}: {cause}", self.program.display()))),
            None => Ok(Finished { exit, stdout: String::new(), stderr }),
        }
    }

    fn spawn(&self) -> Result<Tree> {
        let mut command = Command::from(supervisor::command(self.policy.as_ref())?);
        command
            .arg(&self.program)
            .args(&self.args)
            .current_dir(&self.dir)
            .env_clear()
            .envs(&self.environment.0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let child = command.spawn();
        child
            .map(Tree)
            .with_context(|| format!("cannot start {} in {}", self.program.display(), self.dir.display()))
    }
}

async fn drain(pipe: Option<impl AsyncRead + Unpin>, mut on_bytes: impl FnMut(&[u8])) {
    let Some(mut pipe) = pipe else { return };
    let mut buffer = vec![0; 64 << 10];
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        on_bytes(&buffer[..length]);
    }
}

/// A supervisor, which exits only when everything below it is gone.
struct Tree(Child);

impl Tree {
    async fn wait(&mut self, deadline: Duration, mut reading: watch::Receiver<Reading>) -> Result<Exit> {
        let overstayed = async {
            loop {
                let (patience, exit) = match *reading.borrow_and_update() {
                    Reading::More => (Duration::MAX, Exit::TimedOut),
                    Reading::Retrying => (RETRY_PATIENCE, Exit::TimedOut),
                    Reading::Complete => (LINGER, Exit::SUCCESS),
                };
                tokio::select! {
                    () = sleep(patience) => return exit,
                    Ok(()) = reading.changed() => {}
                }
            }
        };
        let exit = tokio::select! {
            status = self.0.wait() => {
                let status = status.context("cannot wait for a child")?;
                return Ok(Exit::Code(supervisor::shell_code(status.code(), status.signal())));
            }
            () = sleep(deadline) => Exit::TimedOut,
            exit = overstayed => exit,
        };
        self.ask_to_stop();
        self.0.wait().await.context("cannot wait for a child")?;
        Ok(exit)
    }

    fn ask_to_stop(&self) -> Option<Pid> {
        let pid = Pid::from_raw(self.0.id()?.try_into().ok()?)?;
        // A stopped process would hold the request for ever.
        [Signal::TERM, Signal::CONT]
            .into_iter()
            .try_for_each(|signal| rustix::process::kill_process(pid, signal))
            .ok()?;
        Some(pid)
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        if let Some(pid) = self.ask_to_stop() {
            let exited =
                || rustix::process::waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
            let _ = rustix::io::retry_on_intr(exited);
        }
    }
}
