//! `ddc-judge --base` reads a checkout as git does, and changes nothing in it.

use super::{FIX, GATE, projects};
use crate::support::{Output, World};

impl World {
    fn judge_since(&self, base: &str, more: &[&str]) -> Output {
        Output::of(&mut self.judge_command(&[&["run", "--goal=x", "--base", base], more].concat()))
    }

    /// The headings of the diff that the judge is shown.
    fn shown_since(&self, base: &str) -> Vec<String> {
        self.judge_since(base, &[]).exits(0);
        let prompt = self.prompt("panel", self.calls("panel"));
        let headings: std::collections::BTreeSet<_> = prompt
            .lines()
            .filter(|line| ["diff --git", "old mode"].iter().any(|it| line.starts_with(it)))
            .map(|line| line.rsplit(" b/").next().unwrap().to_owned())
            .collect();
        headings.into_iter().collect()
    }
}

fn project() -> World {
    projects("").next().unwrap()
}

#[test]
fn what_is_saved_meanwhile_stays_and_what_checks_write_never_arrives() {
    for world in projects("") {
        world.sh(FIX);
        let check = format!("--check=touch litter; rm notes; {GATE}");
        world
            .meanwhile("echo mine >draft; echo eight >>list", || {
                world.judge_since("HEAD", &["--judge=checks", &check])
            })
            .exits(0);
        assert_eq!(world.sh("ls; tail -1 list"), "draft\nlist\nnotes\neight\n");
    }
}

#[test]
fn a_moved_submodule_is_seen_whether_it_is_checked_out_or_not() {
    let world = project();
    world.sh("git init -q ../lib; cd ../lib; touch a b; git add .; git commit -qm 1");
    world.sh("git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib; git tag base");
    assert_eq!(world.shown_since("base"), [""; 0]);
    world.sh("cd lib; echo 2 >a; git commit -qam 2; cd ..; git commit -qam bump");
    assert_eq!(world.shown_since("base"), ["lib/a"]);
    world.sh("git submodule -q deinit lib");
    assert_eq!(world.shown_since("base"), ["lib"]);
}

#[test]
fn a_sparse_checkout_deletes_nothing_and_hides_nothing() {
    let world = project();
    world.write("out/same", "1").write("out/edited", "1").commit_all().sh("git tag base");
    world.sh(&format!("echo 2 >out/edited; git commit -qam edit; git sparse-checkout set elsewhere; {FIX}"));
    assert_eq!(world.shown_since("base"), ["list", "out/edited"]);
}

#[test]
fn filters_and_modes_count_as_they_do_for_git() {
    let world = project();
    // As with large files that were not fetched, the disk has what is stored, and a checkout would write something else.
    world.write(".gitattributes", "notes filter=large").commit_all();
    world.sh(&format!("git config filter.large.smudge 'echo fetched'; git config core.filemode false; chmod +x list notes; {FIX}"));
    assert_eq!(world.shown_since("HEAD"), ["list"]);
}

#[test]
fn no_flag_of_the_index_and_no_new_rule_hides_an_edit() {
    let world = project();
    world.sh("git update-index --assume-unchanged list; git update-index --skip-worktree notes; cp .git/index ../index");
    world.sh("echo x >>list; echo x >>notes; echo new >.gitignore; touch new");
    assert_eq!(world.shown_since("HEAD"), [".gitignore", "list", "new", "notes"]);
    world.sh("cmp .git/index ../index");
}
