//! The process that stands between ddc and a child, and leaves nothing of the child's running.
//!
//! A process group is not enough: agent CLIs start their commands in groups of their own, and daemons
//! leave theirs. On Linux the supervisor adopts every orphan below it, so that all can be found. Being
//! a process apart, it also outlives a ddc that is killed, and clears up after it.

use std::ffi::OsString;
use std::io::{IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{self, Command};
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use rustix::process::{Pid, Signal, WaitOptions, getpid, getppid, kill_process, kill_process_group, wait};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::sandbox::{Enclosure, Policy};
use crate::token_sync;

const NAME: &str = "ddc-supervisor";
/// How long a child has to end by itself once it is asked to.
const GRACE: Duration = Duration::from_secs(2);
const WATCH_INTERVAL: Duration = Duration::from_millis(25);

/// The child that is running, or 0.
static CHILD: AtomicI32 = AtomicI32::new(0);
static LEFT_ALONE_UNTIL: Mutex<Option<Instant>> = Mutex::new(None);

/// A child to run. It comes on the supervisor's stdin, which is a socket, after its length and its three streams.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub dir: OsString,
    pub environment: Vec<(OsString, OsString)>,
    /// For this long the child is not ended, whoever asks or dies.
    pub left_alone_for: Duration,
}

/// The child's exit code, or why it could not be started.
pub type Report = Result<i32, String>;

pub fn this_executable(name: &str) -> io::Result<Command> {
    // This link stays valid when the binary is replaced while it runs.
    let mut command =
        Command::new(if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { env::current_exe()? });
    command.arg0(name);
    Ok(command)
}

pub fn command(policy: Option<&Policy>) -> io::Result<Command> {
    let mut command = this_executable(NAME)?;
    command.arg(process::id().to_string()).arg(serde_json::json!(policy).to_string());
    Ok(command)
}

pub fn shell_code(code: Option<i32>, signal: Option<i32>) -> i32 {
    code.unwrap_or(128 + signal.unwrap_or_default())
}

/// Returns at once, unless this process was started as a supervisor or to sync a login's tokens.
pub fn supervise_if_asked() {
    let served = match &Vec::from_iter(env::args_os())[..] {
        [name, driver, policy] if name == NAME => {
            let driver = driver.to_str().and_then(|pid| Pid::from_raw(pid.parse().ok()?));
            serve(driver, policy.as_encoded_bytes())
        }
        [name] if name == token_sync::NAME => token_sync::serve(),
        _ => return,
    };
    process::exit(i32::from(served.is_err()))
}

/// Runs one child after another, until the driver hangs up.
fn serve(driver: Option<Pid>, policy: &[u8]) -> io::Result<()> {
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let enclosure = settle_in(driver, policy).map_err(|error| error.to_string());
    while let Some((order, [stdin, stdout, stderr])) = receive(&mut socket)? {
        *LEFT_ALONE_UNTIL.lock().unwrap_or_else(PoisonError::into_inner) =
            Instant::now().checked_add(order.left_alone_for);
        let prepare = |command: &mut Command| {
            command.args(&order.args).current_dir(&order.dir).env_clear().envs(order.environment);
            command.stdin(stdin).stdout(stdout).stderr(stderr).process_group(0);
        };
        let run =
            |enclosure: &Enclosure| see_out(Pid::from_child(&enclosure.spawn(&order.program, prepare)?));
        let report: Report = enclosure
            .as_ref()
            .map_err(Clone::clone)
            .and_then(|enclosure| run(enclosure).map_err(|error| error.to_string()));
        socket.write_all(format!("{}\n", serde_json::json!(report)).as_bytes())?;
    }
    Ok(())
}

fn settle_in(driver: Option<Pid>, policy: &[u8]) -> io::Result<Enclosure> {
    // With no terminal, a child cannot prompt the operator, and Ctrl-C reaches only the driver.
    rustix::process::setsid()?;
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(getpid()))?;
    let (stop_requests, requester) = UnixStream::pair()?;
    stop_requests.set_read_timeout(Some(WATCH_INTERVAL))?;
    for signal in [SIGTERM, SIGINT, SIGHUP] {
        signal_hook::low_level::pipe::register(signal, requester.try_clone()?)?;
    }
    let enclosure = Enclosure::enter(serde_json::from_slice(policy)?)?;
    thread::spawn(move || stop_when_due(driver, stop_requests));
    Ok(enclosure)
}

fn receive(socket: &mut UnixStream) -> io::Result<Option<(Order, [OwnedFd; 3])>> {
    let (mut length, mut space) =
        ([0; size_of::<usize>()], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))]);
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    rustix::io::retry_on_intr(|| {
        rustix::net::recvmsg(&*socket, &mut [IoSliceMut::new(&mut length)], &mut attached, RecvFlags::empty())
    })?;
    let Some(RecvAncillaryMessage::ScmRights(streams)) = attached.drain().next() else { return Ok(None) };
    let streams: [OwnedFd; 3] = Vec::from_iter(streams).try_into().map_err(|_| io::ErrorKind::InvalidData)?;
    streams.iter().try_for_each(|stream| rustix::io::fcntl_setfd(stream, rustix::io::FdFlags::CLOEXEC))?;
    let mut order = vec![0; usize::from_ne_bytes(length)];
    socket.read_exact(&mut order)?;
    Ok(Some((postcard::from_bytes(&order).map_err(io::Error::other)?, streams)))
}

/// Waits for the child, then ends whatever it has left running.
fn see_out(child: Pid) -> io::Result<i32> {
    CHILD.store(child.as_raw_nonzero().get(), Ordering::SeqCst);
    let status = loop {
        match rustix::io::retry_on_intr(|| wait(WaitOptions::empty()))? {
            Some((pid, status)) if pid == child => break status,
            _ => {}
        }
    };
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
    CHILD.store(0, Ordering::SeqCst);
    Ok(shell_code(status.exit_status(), status.terminating_signal()))
}

fn stop_when_due(driver: Option<Pid>, mut stop_requests: UnixStream) {
    let (mut is_asked, mut asked_at) = (false, None);
    loop {
        is_asked |= stop_requests.read(&mut [0]).is_ok();
        let Some(child) = Pid::from_raw(CHILD.load(Ordering::SeqCst)) else { continue };
        if *LEFT_ALONE_UNTIL.lock().unwrap_or_else(PoisonError::into_inner) > Some(Instant::now()) {
            continue;
        }
        if asked_at.is_none() && is_asked {
            signal_tree(child, Signal::TERM);
            asked_at = Some(Instant::now());
        }
        if getppid() != driver || asked_at.is_some_and(|time| time.elapsed() > GRACE) {
            signal_tree(child, Signal::KILL);
        }
    }
}

/// Signals the child's group and every descendant, and returns how many of the latter were reached.
fn signal_tree(child: Pid, signal: Signal) -> usize {
    let descendants = descendants();
    let _ = kill_process_group(child, signal);
    descendants.into_iter().filter(|&pid| kill_process(pid, signal).is_ok()).count()
}

/// Empty where there is no `/proc`.
fn descendants() -> Vec<Pid> {
    let with_parent = |entry: std::fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        // The state and the parent follow the name, which may hold any character.
        let parent = String::from_utf8_lossy(&stat).rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()?;
        Some((pid, Pid::from_raw(parent)?))
    };
    let processes: Vec<_> =
        std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(with_parent).collect();
    let mut family = vec![getpid()];
    let mut next = 0;
    while let Some(&ancestor) = family.get(next) {
        family.extend(processes.iter().filter(|(_, parent)| *parent == ancestor).map(|(pid, _)| *pid));
        next += 1;
    }
    family.split_off(1)
}
