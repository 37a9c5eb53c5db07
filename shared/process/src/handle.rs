//! The driver's end of a supervisor: starting one, giving it a child to run, and hearing how that ended.

use std::cell::RefCell;
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::UnixStream;
use tokio::process::{Child, Command};

use crate::sandbox::{FileStamps, Policy};
use crate::supervisor::{self, Order, Report};

/// Once this is dropped, the supervisor and everything below it are gone.
pub struct Supervisor {
    process: Child,
    line: Lines<BufReader<UnixStream>>,
    policy: Option<Policy>,
    /// As they were when it was confined.
    file_stamps: Option<FileStamps>,
    is_busy: bool,
    /// It has been asked to stop or has died, and runs nothing more.
    is_spent: bool,
}

/// Idle supervisors. Starting and confining one costs several times as much as starting a small child.
#[derive(Default)]
pub struct Pool(RefCell<Vec<Supervisor>>);

impl Pool {
    pub fn take(&self, policy: Option<&Policy>) -> Option<Supervisor> {
        let mut idle = self.0.borrow_mut();
        let stamps = policy.map(Policy::file_stamps);
        // Two mounts of one layer would not see each other's changes.
        idle.retain(|supervisor| match supervisor.policy.as_ref().zip(policy) {
            Some((own, wanted)) if own == wanted => supervisor.file_stamps == stamps,
            Some((own, wanted)) => !own.shares_a_layer_with(wanted),
            None => true,
        });
        let position = idle.iter().position(|supervisor| supervisor.policy.as_ref() == policy)?;
        Some(idle.swap_remove(position))
    }

    pub fn give_back(&self, supervisor: Supervisor) {
        self.0.borrow_mut().extend((!supervisor.is_spent).then_some(supervisor));
    }
}

impl Supervisor {
    pub fn start(policy: Option<Policy>, temporary_folder: Option<&str>) -> io::Result<Self> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let file_stamps = policy.as_ref().map(Policy::file_stamps);
        let mut command = Command::from(supervisor::command(policy.as_ref())?);
        command.current_dir("/").env_clear().envs(temporary_folder.map(|folder| ("TMPDIR", folder)));
        let process =
            command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self {
            process,
            line: BufReader::new(UnixStream::from_std(ours)?).lines(),
            file_stamps,
            policy,
            is_busy: false,
            is_spent: false,
        })
    }

    /// `streams` become the child's stdin, stdout and stderr.
    pub async fn begin(&mut self, order: &Order, streams: [OwnedFd; 3]) -> io::Result<()> {
        let (socket, order) =
            (self.line.get_mut().get_mut(), postcard::to_stdvec(order).map_err(io::Error::other)?);
        let (mut space, streams) =
            ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))], streams.each_ref().map(AsFd::as_fd));
        let mut attached = SendAncillaryBuffer::new(&mut space);
        attached.push(SendAncillaryMessage::ScmRights(&streams));
        self.is_busy = true;
        rustix::net::sendmsg(
            &*socket,
            &[IoSlice::new(&order.len().to_ne_bytes())],
            &mut attached,
            SendFlags::empty(),
        )?;
        socket.write_all(&order).await
    }

    /// Completes when the child and all that it started are gone. May be dropped, and called again.
    pub async fn report(&mut self) -> io::Result<Report> {
        if let Ok(Some(line)) = self.line.next_line().await {
            self.is_busy = false;
            return Ok(serde_json::from_str(&line)?);
        }
        self.is_spent = true;
        self.process.wait().await.map(|status| Ok(supervisor::shell_code(status.code(), status.signal())))
    }

    pub fn ask_to_stop(&mut self) {
        self.is_spent = true;
        // A stopped process would hold the request for ever.
        for (pid, signal) in self.pid().into_iter().flat_map(|pid| [(pid, Signal::TERM), (pid, Signal::CONT)])
        {
            let _ = rustix::process::kill_process(pid, signal);
        }
    }

    /// Like dropping it, but work goes on while the system takes its mounts down.
    pub fn dismiss(mut self) {
        self.hang_up();
        tokio::spawn(async move { self.process.wait().await });
    }

    fn hang_up(&mut self) {
        let _ = rustix::net::shutdown(self.line.get_ref().get_ref(), rustix::net::Shutdown::Both);
    }

    fn pid(&self) -> Option<Pid> {
        Pid::from_raw(self.process.id()?.try_into().ok()?)
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        if self.is_busy {
            self.ask_to_stop();
        }
        self.hang_up();
        if let Some(pid) = self.pid() {
            let exited =
                || rustix::process::waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
            let _ = rustix::io::retry_on_intr(exited);
        }
    }
}
