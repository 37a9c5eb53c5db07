//! Installed packages and shared caches change through installers alone.

use super::{FIX, projects};
use crate::support::World;

/// Installs each line of `package.json`, as a package whose code is its name.
const NPM: &str = r#"[ "$2" = --no-save ] || echo "$2" >>package.json
for name in $(cat package.json); do [ -d node_modules/$name ] || { mkdir -p node_modules/$name; echo $name >node_modules/$name/index.js; }; done
date +%N >node_modules/.package-lock.json"#;
/// What installing the distribution `dep` writes. Its code is `1`.
const PIP: &str = "site=.venv/lib/site-packages; mkdir -p $site/dep-1.dist-info; echo 1 >$site/dep.py; touch $site/dep-1.dist-info/METADATA
echo dep.py,sha256=Q1WkaxnTSNwvV8BG-O9j1FOOu5NgAPPJ7pVKJ0YN2GU,2 >$site/dep-1.dist-info/RECORD";

/// A view copies a folder with few packages and mounts one with many, so both sizes are tried.
fn node_projects() -> impl Iterator<Item = World> {
    [1, 300].into_iter().flat_map(|count| {
        projects("node_modules/\n").inspect(move |world| {
            world.install("npm", NPM);
            (0..count)
                .for_each(|number| _ = world.write(&format!("node_modules/p{number}/index.js"), "old\n"));
            world.write("package.json", "p0\n").commit_all();
        })
    })
}

#[test]
fn an_edit_by_hand_makes_no_check_pass_and_does_not_outlive_the_run() {
    for (script, check) in [
        ("echo new >node_modules/p0/index.js", "grep new node_modules/p0/index.js"),
        ("rm -r node_modules/p0", "test ! -e node_modules/p0"),
        ("mkdir node_modules/fake; touch node_modules/fake/index.js", "test -e node_modules/fake"),
        ("npm install dep; echo new >node_modules/dep/index.js", "grep new node_modules/dep/index.js"),
    ] {
        for world in node_projects() {
            world
                .worker(&format!("{script}; {FIX}"))
                .once(&["--check", check])
                .exits(3)
                .prints("budget_exhausted");
            world.sh(&format!("! {check}"));
        }
    }
}

#[test]
fn a_package_from_the_installer_is_checked_delivered_and_can_be_taken_back() {
    let check = "grep -x dep node_modules/dep/index.js";
    for world in node_projects() {
        world.worker("npm install dep").once(&["--check", check]).exits(0);
        world.sh(check);
        world.order("restore", &["--round", "start"]).exits(0);
        assert!(!world.has("node_modules/dep") && world.has("node_modules/p0"));

        world.once(&["--check", check, "--worktree"]).exits(0);
        assert!(!world.has("node_modules/dep"));
        world.write("notes", "moved on").order("apply", &[]).exits(0);
        world.sh(check);
    }
}

#[test]
fn a_check_can_remove_the_packages_and_install_them_afresh() {
    for world in node_projects() {
        let checks = [
            "--check=rm -r node_modules && npm install --no-save",
            "--check=grep p0 node_modules/p0/index.js",
        ];
        world.worker(FIX).once(&checks).exits(0);
        assert_eq!(world.read("node_modules/p0/index.js"), "old\n");
    }
}

#[test]
fn a_project_without_packages_gets_them() {
    for world in node_projects().take(2) {
        world.sh("rm -r node_modules");
        world
            .worker(&format!("npm install --no-save; {FIX}"))
            .once(&["--check=test -e node_modules/p0"])
            .exits(0);
        assert_eq!(world.sh("ls -A . node_modules | grep -c -e p0 -e ddc"), "1\n");
    }
}

#[test]
fn a_python_package_counts_if_its_record_and_a_manifest_vouch_for_it() {
    for (more, exit) in [
        ("echo Dep==1 >>requirements-dev.txt", 0),
        (FIX, 3),
        ("echo dep >>requirements-dev.txt; echo 2 >>$site/dep.py", 3),
    ] {
        for world in projects(".venv/\n") {
            world.write(".venv/pyvenv.cfg", "").worker(&format!("{PIP}; {more}"));
            world.once(&["--check=test -e .venv/lib/site-packages/dep.py"]).exits(exit);
            assert_eq!(world.has(".venv/lib/site-packages/dep.py"), exit == 0, "{more}");
        }
    }
}

#[test]
fn an_edit_to_any_other_environment_does_not_count() {
    for folder in ["py312-env", ".tox/py312"] {
        for world in projects("py312-env/\n.tox/\n") {
            world.write(&format!("{folder}/pyvenv.cfg"), "").write(&format!("{folder}/lib/dep.py"), "1");
            world.worker(&format!("mkdir -p {folder}/lib; echo 2 >{folder}/lib/dep.py; {FIX}"));
            world.once(&["--check", &format!("grep 2 {folder}/lib/dep.py")]).exits(3);
            assert_eq!(world.read(&format!("{folder}/lib/dep.py")), "1");
        }
    }
}

#[test]
fn a_shared_cache_is_read_by_all_and_changed_for_nobody() {
    for (path, folder) in [
        (".cargo/registry/src/index/dep-1/lib.rs", "${CARGO_HOME:-$HOME/.cargo}/registry/src/index/dep-1"),
        ("go/pkg/mod/dep@v1/lib.rs", "$HOME/go/pkg/mod/dep@v1"),
    ] {
        for world in projects("") {
            world.write("Cargo.toml", "").put(&format!("user/{path}"), "1\n").install("go", "echo off");
            world.worker(&format!("echo 2 >{folder}/lib.rs; {FIX}"));
            world.once(&["--check", &format!("grep -x 1 {folder}/lib.rs")]).exits(0);
            assert_eq!(world.read(&format!("../user/{path}")), "1\n");
        }
    }
}

#[test]
fn a_child_can_fill_its_own_caches() {
    let cache = "${PIP_CACHE_DIR:-$HOME/.cache/pip}";
    for world in projects("") {
        world.put("user/.cache/pip/old", "").worker(&format!("touch {cache}/workers && {FIX}"));
        world
            .once(&[
                "--check",
                &format!("touch {cache}/checks && test ! -e {cache}/workers && grep ONE list"),
            ])
            .exits(0);
        assert_eq!(world.sh("ls ../user/.cache/pip"), "old\n");
    }
}
