//! ddc's end of a supervisor: starting one, giving it a child to run, and learning how that child ended.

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

use crate::own_executable;
use crate::policy::{FileStamps, Policy};
use crate::protocol::{ChildOutcome, ChildRequest, SUPERVISOR_NAME, shell_code};

/// Once this is dropped, the supervisor and everything below it are gone.
pub struct Supervisor {
    process: Child,
    socket: Lines<BufReader<UnixStream>>,
    policy: Option<Policy>,
    /// The stamps of the policy's files when the supervisor started.
    file_stamps: Option<FileStamps>,
    is_busy: bool,
    /// A supervisor that was asked to stop or has died runs no more children.
    is_reusable: bool,
}

/// Idle supervisors. Starting and confining one costs several times as much as starting a small child.
#[derive(Default)]
pub struct SupervisorPool(RefCell<Vec<Supervisor>>);

impl SupervisorPool {
    /// Returns an idle supervisor that enforces this policy, and drops any that is outdated or in its way.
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
        self.0.borrow_mut().extend(supervisor.is_reusable.then_some(supervisor));
    }
}

impl Supervisor {
    pub fn start(policy: Option<Policy>, temporary_folder: Option<&str>) -> io::Result<Self> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let file_stamps = policy.as_ref().map(Policy::file_stamps);
        let mut command = Command::from(own_executable::command(SUPERVISOR_NAME)?);
        command.arg(std::process::id().to_string()).arg(serde_json::to_string(&policy)?);
        command.current_dir("/").env_clear().envs(temporary_folder.map(|folder| ("TMPDIR", folder)));
        let process =
            command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self {
            process,
            socket: BufReader::new(UnixStream::from_std(ours)?).lines(),
            file_stamps,
            policy,
            is_busy: false,
            is_reusable: true,
        })
    }

    /// `streams` become the child's stdin, stdout and stderr.
    pub async fn start_child(&mut self, request: &ChildRequest, streams: [OwnedFd; 3]) -> io::Result<()> {
        let (socket, request) =
            (self.socket.get_mut().get_mut(), postcard::to_stdvec(request).map_err(io::Error::other)?);
        let (mut space, streams) =
            ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))], streams.each_ref().map(AsFd::as_fd));
        let mut attached = SendAncillaryBuffer::new(&mut space);
        attached.push(SendAncillaryMessage::ScmRights(&streams));
        self.is_busy = true;
        rustix::net::sendmsg(
            &*socket,
            &[IoSlice::new(&request.len().to_ne_bytes())],
            &mut attached,
            SendFlags::empty(),
        )?;
        socket.write_all(&request).await
    }

    /// Completes when the child and all that it started are gone. The future may be dropped and asked for again.
    pub async fn outcome(&mut self) -> io::Result<ChildOutcome> {
        if let Ok(Some(line)) = self.socket.next_line().await {
            self.is_busy = false;
            return Ok(serde_json::from_str(&line)?);
        }
        self.is_reusable = false;
        self.process
            .wait()
            .await
            .map(|status| ChildOutcome::Exited(shell_code(status.code(), status.signal())))
    }

    pub fn ask_to_stop(&mut self) {
        self.is_reusable = false;
        // A suspended process would not act on the first signal without the second.
        for (pid, signal) in self.pid().into_iter().flat_map(|pid| [(pid, Signal::TERM), (pid, Signal::CONT)])
        {
            let _ = rustix::process::kill_process(pid, signal);
        }
    }

    /// Lets an idle supervisor exit while work goes on, since taking its mounts down takes time. If the runtime is
    /// dropped first, it drops the task, and that waits for the supervisor.
    pub fn drop_in_background(mut self) {
        self.close_requests();
        tokio::spawn(async move { self.process.wait().await });
    }

    /// Unlike closing the socket, this works while a process that another thread is starting has a copy of it.
    fn close_requests(&mut self) {
        let _ = rustix::net::shutdown(self.socket.get_ref().get_ref(), rustix::net::Shutdown::Write);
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
        self.close_requests();
        if let Some(pid) = self.pid() {
            // Tokio reaps a process that has exited when its `Child` is dropped, which needs no runtime.
            let exited =
                || rustix::process::waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
            let _ = rustix::io::retry_on_intr(exited);
        }
    }
}
