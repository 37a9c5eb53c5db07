//! Commits follow the repository's rules.

use crate::support::World;

const RUN: [&str; 4] = ["Write a", "--check=test -e a", "--judge=checks", "--commit"];

fn with_hook(name: &str, script: &str) -> World {
    let world = World::new();
    world.commit_all().install(name, script);
    world.sh(&format!("mkdir -p .git/hooks; mv ../bin/{name} .git/hooks"));
    world
}

#[test]
fn a_hook_that_refuses_or_rewrites_is_feedback_for_the_worker() {
    for (hook, feedback) in
        [("! grep TODO a || { echo 'no notes'; exit 1; }", "no notes"), ("sed -i /TODO/d a", "-TODO")]
    {
        let world = with_hook("pre-commit", hook);
        world.worker("echo work >a; [ $CALL = 2 ] || echo TODO >>a").run(&RUN).exits(0);
        assert!(world.prompt("worker", 2).contains(feedback));
        assert_eq!(world.sh("git show HEAD:a; git status --porcelain"), "work\n");
    }
}

#[test]
fn the_worker_can_meet_a_rule_for_subjects() {
    let world = with_hook("commit-msg", r#"grep -q '^APP-1 ' "$1" && echo 'Reviewed: yes' >>"$1""#);
    world.worker("touch a; [ $CALL = 1 ] || echo 'COMMIT SUBJECT: APP-1 write a'").run(&RUN).exits(0);
    let message = world.sh("git log -1 --format=%B");
    assert!(message.starts_with("APP-1 write a\n") && message.contains("Reviewed: yes"), "{message}");
}

#[test]
fn a_hook_in_the_project_runs_as_it_was_before_the_work() {
    let world = World::new();
    world.install("pre-commit", "exit 1");
    world.sh("mkdir hooks; mv ../bin/pre-commit hooks");
    world.commit_all().sh("git config core.hooksPath hooks");
    world
        .worker("touch a; sed -i s/1/0/ hooks/pre-commit")
        .run(&[&RUN[..], &["--max-rounds=1"]].concat())
        .exits(3);
    assert_eq!(world.sh("git rev-list --count HEAD"), "1\n");
}

#[test]
fn a_commit_is_signed_if_git_is_set_to_sign_and_its_subject_follows_the_log() {
    let world = World::new();
    world.commit_all().install(
        "signer",
        r"cat >/dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\nsigned\n-----END PGP SIGNATURE-----\n'",
    );
    world.sh("for n in 1 2 3 4 5; do git commit -q --allow-empty -m \"fix: mend part $n\"; done");
    world.sh("git config commit.gpgSign true; git config gpg.program signer");
    world.worker("touch a").run(&[&["Fix the missing file"], &RUN[1..]].concat()).exits(0);
    assert!(world.sh("git cat-file commit HEAD").contains("gpgsig -----BEGIN PGP SIGNATURE-----"));
    let subject = world.sh("git log -1 --format=%s");
    assert!(subject.starts_with("fix: "), "{subject}");
}
