//! Mounts of a child's own. They do what Landlock cannot: keep modes, owners and times from being changed,
//! protect a path that lies inside a writable folder, and put a view in the place of its tree.

use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, StatVfsMountFlags};
use rustix::mount::{
    MountFlags, MountPropagationFlags, mount, mount_bind, mount_bind_recursive, mount_change, mount_remount,
};
use rustix::process::{getgid, getuid};
use rustix::thread::UnshareFlags;

use super::network;
use crate::layout::{Overlay, ViewLayout};
use crate::paths::mount_points;
use crate::policy::Policy;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum MountAction {
    /// A mount point cannot be renamed, so nothing can be put in the place of what lies below it.
    Pin,
    /// The path stays writable although the mount around it does not.
    Show,
    ReadOnly,
    /// An empty folder or file is mounted over the path.
    Cover,
}

/// Moves the process into a mount namespace that enforces the policy. It must not have started a thread.
pub fn enter(policy: &Policy) -> io::Result<()> {
    unshare(UnshareFlags::NEWNS | if policy.offline { UnshareFlags::NEWNET } else { UnshareFlags::empty() })?;
    if policy.offline {
        network::bring_loopback_up()?;
    }
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;

    // Whatever is to be shown is opened first, because a view or a cover may soon lie over it.
    let borrowed = policy.view.iter().flat_map(|view| &view.borrowed).chain(&policy.replaced);
    let borrowed = Vec::from_iter(
        borrowed.filter_map(|(at, source)| Some(((at.clone(), MountAction::ReadOnly), open(source).ok()?))),
    );
    policy.view.iter().try_for_each(|view| mount_view(view, policy))?;
    let opened = plan(policy).into_iter().map(|step| open(&step.0).map(|original| (step, original)));
    let (plan, originals): (Vec<_>, Vec<_>) =
        opened.chain(borrowed.into_iter().map(Ok)).collect::<io::Result<_>>()?;
    let table = fs::read("/proc/self/mounts")?;
    for ((path, action), original) in plan.iter().zip(originals) {
        let is_dir = original.metadata()?.is_dir();
        make_mount_point(path, is_dir)?;
        match action {
            MountAction::Cover if is_dir => {
                mount("tmpfs", path, "tmpfs", MountFlags::empty(), c"mode=700,size=1m")?
            }
            MountAction::Cover => mount_bind("/dev/null", path)?,
            _ => mount_bind_recursive(path_of(&original), path)?,
        }
    }
    policy
        .sockets
        .iter()
        .filter(|socket| socket.exists())
        .try_for_each(|socket| mount_bind("/dev/null", socket))?;
    let is_read_only = |(path, action): &&(PathBuf, MountAction)| {
        *action == MountAction::ReadOnly || *action == MountAction::Cover && path.is_dir()
    };
    plan.iter().filter(is_read_only).try_for_each(|(path, _)| make_read_only(path))?;
    for point in mount_points(&table).filter(|point| !policy.may_write(point) && !point.starts_with("/proc"))
    {
        // One that cannot be reached or locked is still under Landlock.
        let _ = make_read_only(&point);
    }
    Ok(())
}

fn mount_view(view: &ViewLayout, policy: &Policy) -> io::Result<()> {
    let lower = view.overlays.iter().map(|overlay| overlay.lower.iter().map(|folder| open(folder)).collect());
    let lower = Vec::<io::Result<Vec<_>>>::from_iter(lower);
    let layers =
        view.overlays.iter().map(|overlay| open_layer(&overlay.layer)).collect::<io::Result<Vec<_>>>()?;
    // A cache that is shared as it is may lie inside one that is not.
    let is_below_an_overlay = |path: &&PathBuf| {
        let is_cache = |overlay: &&Overlay| overlay.layer.starts_with(&view.caches);
        let mut around =
            view.overlays.iter().filter(is_cache).filter(|overlay| path.starts_with(&overlay.at));
        around.clone().next().is_some() && around.all(|overlay| overlay.at != **path)
    };
    let mut own = Vec::from_iter(
        policy.writable.iter().filter(is_below_an_overlay).filter_map(|path| Some((path, open(path).ok()?))),
    );
    if let Some(original) = &view.original {
        // A child's scratch folder lies in the workspace if the temporary folder does.
        let is_scratch = |path: &&PathBuf| {
            path.starts_with(original)
                && !view.tree.join(path.strip_prefix(original).unwrap_or(path)).exists()
        };
        own.extend(
            policy.writable.iter().filter(is_scratch).filter_map(|path| Some((path, open(path).ok()?))),
        );
        mount_bind_recursive(&view.tree, original)?;
        view.covered.iter().try_for_each(|folder| make_mount_point(folder, true))?;
    }
    for ((overlay, lower), [upper, work]) in view.overlays.iter().zip(lower).zip(layers) {
        if overlay.at.ancestors().any(Path::is_symlink) {
            // A child has put a link there, and the mount point would be made wherever it leads.
            continue;
        }
        // A folder that the user has just removed has nothing to show.
        let lower = Vec::from_iter(lower.iter().flatten().map(path_of)).join(":");
        make_mount_point(&overlay.at, true)?;
        if lower.is_empty() {
            mount_bind(path_of(&upper), &overlay.at)?;
            continue;
        }
        // Without `volatile`, each unmount would wait until the whole disk is synced.
        let options = format!(
            "lowerdir={lower},upperdir={},workdir={},userxattr,volatile",
            path_of(&upper),
            path_of(&work)
        );
        mount("overlay", &overlay.at, "overlay", MountFlags::empty(), &*CString::new(options)?)?;
    }
    own.iter().try_for_each(|(path, source)| {
        make_mount_point(path, source.metadata()?.is_dir())?;
        Ok(mount_bind_recursive(path_of(source), *path)?)
    })
}

fn open_layer(layer: &Path) -> io::Result<[File; 2]> {
    let (upper, work) = (Overlay::upper(layer), layer.join("work"));
    // A volatile mount leaves this marker behind, and the kernel refuses the next mount while it is there.
    let _ = fs::remove_dir_all(work.join("work/incompat"));
    [&upper, &work].into_iter().try_for_each(fs::create_dir_all)?;
    Ok([open(&upper)?, open(&work)?])
}

fn open(path: &Path) -> io::Result<File> {
    Ok(rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?.into())
}

/// Returns a path to an open file. Unlike its own path, this one holds no comma or colon, and nothing can be mounted over it.
fn path_of(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

fn make_mount_point(path: &Path, is_dir: bool) -> io::Result<()> {
    if !path.exists() {
        fs::create_dir_all(if is_dir { path } else { path.parent().unwrap_or(path) })?;
        (!is_dir).then(|| File::create(path)).transpose()?;
    }
    Ok(())
}

/// Returns the mounts to make, with outer paths first.
fn plan(policy: &Policy) -> Vec<(PathBuf, MountAction)> {
    let protected = Vec::from_iter(policy.protected().filter(|path| path.exists()));
    let mut plan = Vec::new();
    for &path in &protected {
        plan.push((
            path.clone(),
            if policy.hidden.contains(path) || policy.covered().contains(path) {
                MountAction::Cover
            } else {
                MountAction::ReadOnly
            },
        ));
        let can_be_moved = |folder: &&Path| folder.parent().is_some_and(|parent| policy.may_write(parent));
        plan.extend(
            path.ancestors().skip(1).filter(can_be_moved).map(|folder| (folder.to_owned(), MountAction::Pin)),
        );
    }
    let is_enclosed =
        |path: &&PathBuf| protected.iter().any(|outer| path.starts_with(outer) && outer != path);
    let is_outermost = |path: &Path| path.parent().is_some_and(|parent| !policy.may_write(parent));
    let needs_mount = |path: &&PathBuf| {
        is_enclosed(path)
            || is_outermost(path) && (path.is_dir() || path.is_file()) && !path.starts_with("/dev/pts")
    };
    plan.extend(policy.writable.iter().filter(needs_mount).map(|path| (path.clone(), MountAction::Show)));
    plan.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.cmp(&a.1)));
    plan.dedup_by(|weaker, stronger| weaker.0 == stronger.0);
    plan
}

/// An ordinary user gets mounts of their own only inside a user namespace, in which they remain themselves.
#[expect(deprecated, reason = "what makes it unsafe is unsharing file descriptors, which is not done here")]
fn unshare(flags: UnshareFlags) -> io::Result<()> {
    let (user, group) = (getuid().as_raw(), getgid().as_raw());
    if rustix::thread::unshare(flags).is_ok() {
        return Ok(());
    }
    rustix::thread::unshare(flags | UnshareFlags::NEWUSER)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

/// A remount has to repeat the restrictions that the mount came with.
fn make_read_only(path: &Path) -> io::Result<()> {
    let kept = StatVfsMountFlags::NOSUID | StatVfsMountFlags::NODEV | StatVfsMountFlags::NOEXEC;
    let inherited = MountFlags::from_bits_truncate((rustix::fs::statvfs(path)?.f_flag & kept).bits() as _);
    Ok(mount_remount(path, MountFlags::BIND | MountFlags::RDONLY | inherited, "")?)
}
