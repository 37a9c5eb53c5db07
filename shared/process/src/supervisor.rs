//! The process that stands between ddc and a child, keeps the child's deadline, and leaves nothing of it running.
//!
//! A process group is not enough: agent CLIs start their commands in groups of their own, and daemons
//! leave theirs. On Linux the supervisor adopts every orphan below it, so that all can be found. Since it is
//! a separate process, it goes on when ddc is blocked or killed.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io::{IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, io, thread};

use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use rustix::process::{Pid, Signal, WaitOptions, getpid, getppid, kill_process, kill_process_group, wait};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::enforcement::Spawner;
use crate::protocol::{ChildOutcome, ChildRequest, shell_code};
use crate::scratch::remove_tree;

/// How long a child has to end by itself once it is asked to.
const GRACE: Duration = Duration::from_secs(2);
const WATCH_INTERVAL: Duration = Duration::from_millis(25);
/// A token that a child renewed just before it was killed must reach the user's file before its copy is removed.
const TOKEN_SYNC_WAIT: Duration = Duration::from_secs(1);

/// The main thread waits for the child, while another thread watches its deadlines.
struct RunningChild {
    pid: Pid,
    started_at: Instant,
    timeout: Duration,
    deadline: Option<SystemTime>,
    is_uninterruptible: bool,
    /// When and why the child was asked to end.
    termination: Option<(Instant, ChildOutcome)>,
}

fn running_child() -> MutexGuard<'static, Option<RunningChild>> {
    static CHILD: Mutex<Option<RunningChild>> = Mutex::new(None);
    CHILD.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs one child after another, until ddc has no more requests or dies. `parent` is ddc's process id.
pub fn serve(parent: &OsStr, policy: &OsStr) -> io::Result<()> {
    let parent = parent.to_str().and_then(|pid| Pid::from_raw(pid.parse().ok()?));
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let spawner = initialise(parent, policy.as_encoded_bytes());
    let mut private_folders = BTreeSet::new();
    let mut answer_requests = || -> io::Result<()> {
        while let Some((request, streams)) = receive(&mut socket)? {
            private_folders.extend(request.private_folder.clone());
            let outcome = match &spawner {
                Ok(spawner) => run_child(spawner, request, streams).map_err(|error| error.to_string()),
                Err(error) => Err(error.to_string()),
            };
            let outcome = outcome.unwrap_or_else(ChildOutcome::NotStarted);
            socket.write_all(format!("{}\n", serde_json::json!(outcome)).as_bytes())?;
        }
        Ok(())
    };
    let answered = answer_requests();
    // A ddc that is alive keeps its end open until this process has exited.
    if socket.write_all(b"\n").is_err() {
        empty_abandoned_folders(&private_folders, parent);
    }
    answered
}

fn initialise(parent: Option<Pid>, policy: &[u8]) -> io::Result<Spawner> {
    // With no terminal, a child cannot prompt the operator, and Ctrl-C reaches only ddc.
    rustix::process::setsid()?;
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(getpid()))?;
    let (stop_requests, requester) = UnixStream::pair()?;
    stop_requests.set_read_timeout(Some(WATCH_INTERVAL))?;
    for signal in [SIGTERM, SIGINT, SIGHUP] {
        signal_hook::low_level::pipe::register(signal, requester.try_clone()?)?;
    }
    let spawner = Spawner::enter(serde_json::from_slice(policy)?)?;
    thread::spawn(move || watch_children(parent, stop_requests));
    Ok(spawner)
}

fn receive(socket: &mut UnixStream) -> io::Result<Option<(ChildRequest, [OwnedFd; 3])>> {
    let (mut length, mut space) =
        ([0; size_of::<usize>()], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))]);
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    rustix::io::retry_on_intr(|| {
        rustix::net::recvmsg(&*socket, &mut [IoSliceMut::new(&mut length)], &mut attached, RecvFlags::empty())
    })?;
    let Some(RecvAncillaryMessage::ScmRights(streams)) = attached.drain().next() else { return Ok(None) };
    let streams: [OwnedFd; 3] = Vec::from_iter(streams).try_into().map_err(|_| io::ErrorKind::InvalidData)?;
    streams.iter().try_for_each(|stream| rustix::io::fcntl_setfd(stream, rustix::io::FdFlags::CLOEXEC))?;
    let mut request = vec![0; usize::from_ne_bytes(length)];
    socket.read_exact(&mut request)?;
    Ok(Some((postcard::from_bytes(&request).map_err(io::Error::other)?, streams)))
}

fn run_child(spawner: &Spawner, request: ChildRequest, streams: [OwnedFd; 3]) -> io::Result<ChildOutcome> {
    let ChildRequest { program, args, dir, environment, timeout, deadline, is_uninterruptible, .. } = request;
    let [stdin, stdout, stderr] = streams;
    let pid = Pid::from_child(&spawner.spawn(&program, |command| {
        command.args(args).current_dir(dir).env_clear().envs(environment);
        command.stdin(stdin).stdout(stdout).stderr(stderr).process_group(0);
    })?);
    let started_at = Instant::now();
    *running_child() =
        Some(RunningChild { pid, started_at, timeout, deadline, is_uninterruptible, termination: None });
    let status = loop {
        match rustix::io::retry_on_intr(|| wait(WaitOptions::empty()))? {
            Some((reaped, status)) if reaped == pid => break status,
            _ => {}
        }
    };
    let termination = running_child().take().and_then(|child| child.termination);
    kill_leftovers(pid);
    // A child that was asked to end may exit with any code, even with success.
    let exited = ChildOutcome::Exited(shell_code(status.exit_status(), status.terminating_signal()));
    Ok(termination.map_or(exited, |(_, reason)| reason))
}

/// Kills and reaps whatever a child that has exited left running.
fn kill_leftovers(child: Pid) {
    let _ = kill_process_group(child, Signal::KILL);
    // Waiting fails once no child is left, which is at once after a well-behaved one.
    while let Ok(reaped) = wait(WaitOptions::NOHANG) {
        if reaped.is_none() {
            if signal_tree(child, Signal::KILL) == 0
                && wait(WaitOptions::NOHANG).is_ok_and(|any| any.is_none())
            {
                // What is left runs as another user, and is not ours to end.
                break;
            }
            thread::sleep(Duration::from_millis(1));
        }
    }
}

/// Ends the running child when its time is up, when ddc asks for that, or when ddc has died.
fn watch_children(parent: Option<Pid>, mut stop_requests: UnixStream) {
    let mut is_asked_to_stop = false;
    loop {
        is_asked_to_stop |= stop_requests.read(&mut [0]).is_ok();
        if let Some(child) = running_child().as_mut() {
            child.end_if_due(is_asked_to_stop, getppid() != parent);
        }
    }
}

impl RunningChild {
    fn end_if_due(&mut self, is_asked_to_stop: bool, is_orphaned: bool) {
        if self.termination.is_none() {
            let reason = if self.deadline.is_some_and(|deadline| SystemTime::now() >= deadline) {
                ChildOutcome::PastDeadline
            } else if self.started_at.elapsed() >= self.timeout {
                ChildOutcome::TimedOut
            } else if (is_asked_to_stop || is_orphaned) && !self.is_uninterruptible {
                ChildOutcome::Stopped
            } else {
                return;
            };
            self.termination = Some((Instant::now(), reason));
            if !is_orphaned {
                signal_tree(self.pid, Signal::TERM);
            }
        }
        if is_orphaned || self.termination.as_ref().is_some_and(|(asked_at, _)| asked_at.elapsed() > GRACE) {
            signal_tree(self.pid, Signal::KILL);
        }
    }
}

/// The folders themselves may be mount points here, so they are left for the next ddc to remove.
fn empty_abandoned_folders(folders: &BTreeSet<OsString>, parent: Option<Pid>) {
    let entries = Vec::from_iter(folders.iter().flat_map(fs::read_dir).flatten().flatten());
    if !entries.is_empty() {
        thread::sleep(TOKEN_SYNC_WAIT);
        if getppid() != parent {
            entries.iter().for_each(|entry| _ = remove_tree(&entry.path()));
        }
    }
}

/// Signals the child's group and every descendant, and returns how many of the latter were reached.
fn signal_tree(child: Pid, signal: Signal) -> usize {
    let descendants = descendants();
    let _ = kill_process_group(child, signal);
    descendants.into_iter().filter(|&pid| kill_process(pid, signal).is_ok()).count()
}

/// Returns every process below this one. Where there is no `/proc`, it finds none.
fn descendants() -> Vec<Pid> {
    let with_parent = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        // The state and the parent follow the name, which may hold any character.
        let parent = String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()?;
        Some((pid, Pid::from_raw(parent)?))
    };
    let processes: Vec<_> =
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(with_parent).collect();
    let mut tree = vec![getpid()];
    let mut next = 0;
    while let Some(&ancestor) = tree.get(next) {
        tree.extend(processes.iter().filter(|(_, parent)| *parent == ancestor).map(|(pid, _)| *pid));
        next += 1;
    }
    tree.split_off(1)
}
