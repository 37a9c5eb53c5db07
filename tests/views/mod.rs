//! Views, on a host with mounts and on one without: nothing of a person's is lost, and what is delivered was checked.

mod applying;
mod branches;
mod environments;
mod interleaving;
mod losses;
mod packages;
mod people;
mod secrets;
mod storage;

use crate::support::{Output, World};

const LINES: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n";
const FIX: &str = "sed -i s/one/ONE/ list";
const CHECK: &str = "--check=grep -q ONE list";
/// A script that makes a child wait until the person's script in `World::meanwhile` has run.
const GATE: &str = "echo >../log/gate; until [ -e ../log/go ]; do sleep 0.02; done";

/// A repository with a commit on `main`, for each kind of host.
fn projects(ignored: &str) -> impl Iterator<Item = World> {
    World::on_both_hosts().inspect(move |world| {
        world
            .write("list", LINES)
            .write("notes", LINES)
            .write(".gitignore", ignored)
            .commit_all()
            .sh("git branch -M main");
    })
}

impl World {
    /// Runs a goal for one round, which only its checks judge.
    fn once(&self, args: &[&str]) -> Output {
        self.goal(&[&["run", "x", "--json", "--judge=checks", "--max-rounds=1"], args].concat())
    }

    /// Runs a person's script while a child of this command waits at the gate.
    fn meanwhile(&self, script: &str, run: impl FnOnce() -> Output + Send) -> Output {
        std::thread::scope(|scope| {
            let run = scope.spawn(run);
            self.wait_for_log("gate");
            self.sh(&format!("trap 'touch {}' EXIT; {script}", self.path("log/go").display()));
            run.join().unwrap()
        })
    }
}
