//! Enforcing a policy on Linux. Landlock needs no install and no privilege, but can only allow: to deny
//! one path, everything beside it is allowed.

use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use landlock::{
    ABI, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, NetPort, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, remove_capability_from_bounding_set};

use super::{mounts, network};
use crate::policy::Policy;

/// Before this version no file could be moved between folders, which every build does.
const OLDEST: ABI = ABI::V2;

/// The rules, made once for all the children of one supervisor.
pub struct LandlockRules {
    ruleset: RulesetCreated,
    temporary_folder: Option<PathBuf>,
}

/// Sets up the mounts, if the host allows them, and builds the rules. The process must not have started a thread.
pub fn enter(policy: &Policy) -> io::Result<LandlockRules> {
    let mut temporary_folder = None;
    if policy.may_mount {
        mounts::enter(policy)?;
    } else if policy.protected().any(|path| path.starts_with(std::env::temp_dir())) {
        // Nothing new can be made directly in a folder whose entries are allowed one by one, so children need another.
        let folder = std::env::temp_dir().join(format!("ddc-tmp-{}", rustix::process::getuid().as_raw()));
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(temporary_folder.insert(folder))?;
    }
    Ok(LandlockRules { ruleset: ruleset(policy, policy.may_mount).map_err(unavailable)?, temporary_folder })
}

fn unavailable(error: RulesetError) -> io::Error {
    io::Error::other(format!("Landlock is not available: {error}"))
}

pub fn spawn(rules: &LandlockRules, mut command: Command) -> io::Result<Child> {
    command.envs(rules.temporary_folder.iter().map(|folder| ("TMPDIR", folder)));
    let ruleset = rules.ruleset.try_clone()?;
    // Landlock binds the calling thread and its children, so a thread is started for this child alone.
    let confined = || {
        // With these, root could get around a mount, read another process's keys, or reach the disk beneath the files.
        let escapes = [
            CapabilitySet::SYS_ADMIN,
            CapabilitySet::SYS_MODULE,
            CapabilitySet::SYS_RAWIO,
            CapabilitySet::DAC_READ_SEARCH,
            CapabilitySet::SYS_PTRACE,
            CapabilitySet::PERFMON,
            CapabilitySet::BPF,
            CapabilitySet::MKNOD,
        ];
        escapes.into_iter().for_each(|capability| _ = remove_capability_from_bounding_set(capability));
        ruleset.restrict_self().map_err(unavailable)?;
        command.spawn()
    };
    std::thread::scope(|scope| scope.spawn(confined).join())
        .unwrap_or_else(|_| Err(io::Error::other("confinement failed")))
}

fn ruleset(policy: &Policy, is_mounted: bool) -> Result<RulesetCreated, RulesetError> {
    let write = AccessFs::from_write(ABI::V3);
    let read: BitFlags<AccessFs> =
        if policy.strict { AccessFs::ReadFile | AccessFs::ReadDir } else { AccessFs::ReadFile.into() };
    let mut ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(OLDEST) | read)?;
    let limits_ports = policy.offline && !is_mounted;
    if limits_ports {
        ruleset = ruleset.handle_access(AccessNet::ConnectTcp)?;
        ruleset =
            ruleset.set_compatibility(CompatLevel::BestEffort).handle_access(AccessNet::ConnectSendUdp)?;
    }
    ruleset =
        ruleset.set_compatibility(CompatLevel::BestEffort).handle_access(write)?.scope(Scope::Signal)?;
    let limits_sockets = !is_mounted && !policy.sockets.is_empty();
    if limits_sockets {
        ruleset = ruleset.handle_access(AccessFs::ResolveUnix)?;
    }

    let is_covered = |path: &&PathBuf| is_mounted && policy.protected().any(|protected| protected == *path);
    let unreadable = Vec::from_iter(policy.hidden.iter().filter(|path| !is_covered(path)));
    let unwritable = Vec::from_iter(policy.protected().filter(|path| !is_covered(path)));
    let root = PathBuf::from("/");
    let readable = [&root]
        .into_iter()
        .chain(&policy.writable)
        .chain(&policy.read_only)
        .chain(policy.view.iter().flat_map(|view| &view.borrowed).map(|(shown_at, _)| shown_at))
        .flat_map(|path| all_but(path, &unreadable));
    let reachable = if limits_sockets { all_but(&root, &Vec::from_iter(&policy.sockets)) } else { vec![] };
    let ports = if limits_ports { network::free_ephemeral_ports() } else { vec![] };
    let writable = policy.writable.iter().flat_map(|path| all_but(path, &unwritable));
    ruleset
        .create()?
        .add_rules(path_beneath_rules(readable, read))?
        .add_rules(path_beneath_rules(writable, write))?
        .add_rules(path_beneath_rules(reachable, AccessFs::ResolveUnix))?
        .add_rules(ports.into_iter().map(|port| Ok(NetPort::new(port, AccessNet::ConnectTcp))))
}

/// The fewest paths that cover `path` and none of the exceptions inside it.
fn all_but(path: &Path, exceptions: &[&PathBuf]) -> Vec<PathBuf> {
    if !exceptions.iter().any(|exception| exception.starts_with(path)) {
        return vec![path.to_owned()];
    }
    let entries = path
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    let is_exception = exceptions.iter().any(|exception| *exception == path);
    entries.filter(|_| !is_exception).flat_map(|entry| all_but(&entry.path(), exceptions)).collect()
}
