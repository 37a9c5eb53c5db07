//! The process that stands between ddc and a child, and leaves nothing of the child's running.
//!
//! A process group is not enough: agent CLIs start their commands in groups of their own, and daemons
//! leave theirs. On Linux the supervisor adopts every orphan below it, so that all can be found. Being
//! a process apart, it also outlives a ddc that is killed, and clears up after it.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{self, Child, Command};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use ddc_core::evidence::Exit;
use ddc_core::{Context, Result};
use rustix::process::{Pid, Signal, WaitOptions, getpid, getppid, kill_process, kill_process_group, wait};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::sandbox::Policy;

const NAME: &str = "ddc-supervisor";
const OWN_FAILURE: i32 = 125;
/// How long a child has to end by itself once it is asked to.
const GRACE: Duration = Duration::from_secs(2);
const WATCH_INTERVAL: Duration = Duration::from_millis(25);

/// The start of a command line that runs its remaining arguments under a supervisor.
pub fn command(policy: Option<&Policy>) -> Result<Command> {
    // This link stays valid when the binary is replaced while it runs.
    let exe = if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { env::current_exe() };
    let mut command = Command::new(exe.context("cannot find ddc's own executable")?);
    command.arg0(NAME).arg(process::id().to_string()).arg(serde_json::json!(policy).to_string());
    Ok(command)
}

/// Why the supervisor could not start the child, if that is what happened.
pub fn own_failure(exit: Exit, stderr: &str) -> Option<&str> {
    stderr.strip_prefix(NAME)?.strip_prefix(": ").filter(|_| exit == Exit::Code(OWN_FAILURE)).map(str::trim)
}

pub fn shell_code(code: Option<i32>, signal: Option<i32>) -> i32 {
    code.unwrap_or(128 + signal.unwrap_or_default())
}

/// Returns at once, unless this process was started as a supervisor.
pub fn supervise_if_asked() {
    let args: Vec<OsString> = env::args_os().collect();
    let [name, driver, policy, program, args @ ..] = &args[..] else { return };
    if name != NAME {
        return;
    }
    let driver = driver.to_str().and_then(|pid| Pid::from_raw(pid.parse().ok()?));
    let start = || {
        let prepare = |command: &mut Command| _ = command.args(args).process_group(0);
        let Some(policy) = serde_json::from_slice::<Option<Policy>>(policy.as_encoded_bytes())? else {
            let mut command = Command::new(program);
            prepare(&mut command);
            return command.spawn();
        };
        policy.spawn(program, prepare)
    };
    process::exit(supervise(driver, start).unwrap_or_else(|error| {
        eprintln!("{NAME}: {error}");
        OWN_FAILURE
    }))
}

fn supervise(driver: Option<Pid>, start: impl FnOnce() -> io::Result<Child>) -> io::Result<i32> {
    // With no terminal, a child cannot prompt the operator, and Ctrl-C reaches only the driver.
    rustix::process::setsid()?;
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(getpid()))?;
    let stop_requests = Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    let child = Pid::from_child(&start()?);
    thread::spawn(move || stop_when_due(child, driver, stop_requests));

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
    Ok(shell_code(status.exit_status(), status.terminating_signal()))
}

fn stop_when_due(child: Pid, driver: Option<Pid>, mut stop_requests: Signals) {
    let mut asked_at = None;
    loop {
        thread::sleep(WATCH_INTERVAL);
        if asked_at.is_none() && stop_requests.pending().next().is_some() {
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
