//! Locks under the strictest rules of NFS. A preloaded library turns each `flock` of a file into a POSIX lock.

use std::process::{Command, Stdio};

use crate::support::{Output, World, wait_until};

/// Linux locks a folder on NFS as it does any other, so those are left alone.
const POSIX_FLOCK: &str = r"
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
int flock(int fd, int how) {
    struct stat found;
    if (fstat(fd, &found) || S_ISDIR(found.st_mode)) return syscall(SYS_flock, fd, how);
    struct flock whole = {.l_type = how & LOCK_SH ? F_RDLCK : how & LOCK_EX ? F_WRLCK : F_UNLCK};
    return fcntl(fd, how & LOCK_NB ? F_SETLK : F_SETLKW, &whole);
}
";

#[test]
fn a_goal_runs_and_keeps_its_folder_to_itself() {
    let world = World::new();
    world.put("scripts/flock.c", POSIX_FLOCK);
    let mut compile = Command::new("cc");
    Output::of(compile.current_dir(world.path("scripts")).args([
        "-shared",
        "-fPIC",
        "-oflock.so",
        "flock.c",
    ]))
    .exits(0);
    let start = || {
        let mut command = world.goal_command(&["run", "x", "--check", "test -e done"]);
        command.env("LD_PRELOAD", world.path("scripts/flock.so"));
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    world.worker("touch done; [ $CALL -gt 1 ] || await go");
    let mut first = start();
    wait_until("the worker starts", || world.calls("worker") == 1 || first.try_wait().unwrap().is_some());
    let second = Output::wait_for(start());
    world.put("log/go", "");
    Output::wait_for(first).exits(0);
    second.exits(2).says("another goal is at work");
}
