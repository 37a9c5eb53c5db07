//! Answering a reviewer, and handing back a result that no longer fits.

use super::obedient;

const IN_A_WORKTREE: [&str; 2] = ["--judge=checks", "--worktree"];

#[test]
fn a_revision_adds_one_commit_to_the_branch_and_is_held_to_the_same_checks() {
    let world = obedient();
    world.commit_all();
    world
        .run(
            &[&["echo one >a", "--check=grep -q one a", "--commit", "--max-rounds=1"], &IN_A_WORKTREE[..]]
                .concat(),
        )
        .exits(0);
    let id = world.latest_id();
    world.goal(&["revise", &id, "echo two >>a"]).exits(0);
    world.goal(&["revise", &id, "echo three >a"]).exits(3);
    assert_eq!(
        world.sh(&format!("git rev-list --count HEAD..ddc/{id}; git show ddc/{id}:a")),
        "2\none\ntwo\n"
    );
}

#[test]
fn a_result_that_fails_in_the_merged_tree_is_not_written_and_can_be_handed_back() {
    let world = obedient();
    world.write("name", "plus\n").commit_all();
    let run = |goal: &str, check: &str| {
        world.run(&[&[goal, check], &IN_A_WORKTREE[..]].concat()).exits(0);
        world.latest_id()
    };
    let renames = run("echo total >name", "--check=grep -q total name");
    let uses = run("cp name caller", "--check=cmp name caller");
    world.goal(&["apply", &renames]).exits(0);
    world.goal(&["apply", &uses]).exits(1).says(&format!("ddc-goal revise {uses}"));
    assert!(!world.has("caller"));

    world.goal(&["revise", &uses]).exits(0);
    world.order("apply", &[]).exits(0);
    assert_eq!(world.read("caller"), "total\n");
}

#[test]
fn a_result_is_also_held_to_the_checks_of_what_has_landed_since_it_began() {
    let world = obedient();
    world.write("name", "plus\n").commit_all();
    let ids =
        [["cp name caller", "--check=cmp name caller"], ["echo total >name", "--check=grep -q total name"]]
            .map(|goal| {
                world.run(&[goal, IN_A_WORKTREE].concat()).exits(0);
                world.latest_id()
            });
    world.goal(&["apply", &ids[0]]).exits(0);
    world.goal(&["apply", &ids[1]]).exits(1).says("cmp name caller");
    assert_eq!(world.read("name"), "plus\n");
}
