//! Snapshots, diffs and `restore`.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::World;

/// Every path below a folder, with its mode and its content or target.
fn picture(root: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let (mut picture, mut folders) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in folder
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .filter(|path| !path.ends_with(".git"))
        {
            let metadata = path.symlink_metadata().unwrap();
            let target = path.read_link().map(|target| target.into_os_string().into_encoded_bytes());
            let content = target.or_else(|_| std::fs::read(&path)).unwrap_or_default();
            picture.insert(path.strip_prefix(root).unwrap().to_owned(), (metadata.mode(), content));
            folders.extend(metadata.is_dir().then_some(path));
        }
    }
    picture
}

fn changes(world: &World) -> Vec<String> {
    let describe = |change: &serde_json::Value| {
        let words = ["change", "from", "path"].map(|field| change[field].as_str());
        Vec::from_iter(words.into_iter().flatten()).join(" ")
    };
    world.latest()["changes"].as_array().unwrap().iter().map(describe).collect()
}

const TEXT_FILES: &str = r#"
    seq 100 > moved; seq 200 300 > reworked; echo x > script; echo x > 文件.txt; echo x > 'two words'; echo x > linked
    ln -s script link; printf 'a\r\nb\rc\r\n' > crlf; printf 'no end' > unended; echo gone > gone; mkdir folder; echo in > folder/f
"#;
const TEXT_EDITS: &str = r#"
    mv moved here; mv reworked there; echo 301 >> there; chmod +x script; echo 你好 >> 文件.txt; echo y > 'two words'
    ln -sf gone link; rm linked; ln -s script linked; printf 'a\r\nb\rd\r\n' > crlf; printf 'no end yet' > unended; rm gone
    rm -r folder; echo now a file > folder; touch empty; echo odd > "$(printf 'new\nline "q"')"
"#;

#[test]
fn git_can_apply_the_diff_to_the_start_and_get_the_result() {
    let world = World::new();
    world.sh(TEXT_FILES);
    world.sh("cp -RP . ../copy");
    world.worker(TEXT_EDITS).run(&["x"]).exits(0);

    for expected in [
        "renamed moved here",
        "renamed reworked there",
        "modified script",
        "modified 文件.txt",
        "deleted gone",
    ] {
        assert!(changes(&world).contains(&expected.to_owned()), "{expected} is not in {:?}", changes(&world));
    }
    world
        .put("all.patch", world.goal(&["diff", &world.latest_id()]).exits(0).stdout)
        .sh("cd ../copy && git apply ../all.patch");
    assert_eq!(picture(&world.path("copy")), picture(&world.path("work")));
}

#[test]
fn restore_is_exact_and_can_be_undone() {
    let world = World::new();
    world.sh(&format!("{TEXT_FILES} mkdir -m 700 vacant private; echo A=1 > .env; chmod 600 .env; echo private/ > .gitignore"));
    world
        .write("private/note", "mine")
        .write("binary", [0, 1, 2])
        .write("large", "0123456789abcdef".repeat(1 << 17));
    world.sh("mkdir nested; cd nested; git init -q .; echo 1 > f; git add f; git commit -qm one");
    let start = picture(&world.path("work"));
    let more = r"rm -r .env private vacant; printf '\0\3' > binary; echo more >> large; echo 2 > nested/f; mkdir -p a/b; echo c > a/b/c";
    world.worker(&format!("{TEXT_EDITS} {more}")).run(&["x"]).exits(3);
    world.approve_and_resume().exits(0);
    let id = world.latest_id();
    world.goal(&["diff", &id]).prints("Binary files a/binary and b/binary differ").prints("+++ b/nested/f");
    world.write("later", "the operator's own edit");
    let latest = picture(&world.path("work"));

    world.goal(&["restore", &id, "--round", "start"]).exits(0).prints(&format!("restore {id} --undo 2"));
    assert_eq!(picture(&world.path("work")), start);
    world.goal(&["restore", &id, "--round", "1"]).exits(0);
    assert!(world.has("a/b/c") && !world.has("later"));
    world.goal(&["restore", &id, "--undo", "2"]).exits(0);
    assert_eq!(picture(&world.path("work")), latest);
    assert_eq!(world.sh("git -C nested log --format=%s"), "one\n");
}

#[test]
fn restore_does_not_write_through_a_link() {
    let world = World::new();
    world.write("folder/f", "inside").put("log/elsewhere/f", "outside");
    world.worker("rm -r folder; ln -s ../log/elsewhere folder").run(&["x"]).exits(0);
    world.goal(&["restore", &world.latest_id(), "--round", "start"]).exits(0);
    assert_eq!([world.read("folder/f"), world.read("../log/elsewhere/f")], ["inside", "outside"]);
}

#[test]
fn any_two_rounds_can_be_compared() {
    let world = World::new();
    world.write("f", "0\n").worker("echo $DDC_ROUND > f").run(&["x", "--check", "grep -q 3 f"]).exits(0);
    for (args, expected) in [
        (&[][..], "-0\n+3\n"),
        (&["--round", "2"], "-1\n+2\n"),
        (&["--from", "1", "--to", "3"], "-1\n+3\n"),
        (&["--from", "start", "--to", "2"], "-0\n+2\n"),
        (&["--from", "3", "--to", "1"], "-3\n+1\n"),
    ] {
        world.goal(&[&["diff", &world.latest_id()], args].concat()).exits(0).prints(expected);
    }
}

#[test]
fn an_edit_cannot_be_hidden() {
    let world = World::new();
    world
        .write(".gitignore", "*.log\nvendor/\n")
        .write("same_size", "aaaa")
        .write("assumed", "1")
        .write("vendor/kept", "1");
    world.commit_all().sh("git add -f vendor/kept; cp -p same_size ../log/stamp; sleep 0.1");
    world.worker(
        "echo hidden >> .gitignore; echo excluded > .git/info/exclude; touch hidden excluded noise.log vendor/noise
         printf bbbb > same_size; touch -r ../log/stamp same_size; git update-index --assume-unchanged assumed; echo 2 > assumed
         echo 2 > vendor/kept; mkdir sub; echo '*' > sub/.gitignore; echo new > committed; git add committed; git commit -qm sneak",
    );
    world.run(&["x"]).exits(0);
    let expected = "modified .gitignore, modified assumed, added committed, added excluded, added hidden, modified same_size, \
                    added sub/.gitignore, modified vendor/kept";
    assert_eq!(changes(&world).join(", "), expected);
}

#[test]
fn ignored_files_are_shown_to_no_model_and_can_be_restored() {
    let world = World::new();
    world.write(".gitignore", "data/\n").write("data/big", vec![b'x'; 300_000]).write(".env", "A=PRIVATE\n");
    world.worker("rm data/big; echo B=PRIVATE >> .env; mkdir -p node_modules/x target; touch node_modules/x/i.js target/CACHEDIR.TAG");
    world.run(&["x"]).exits(3).prints("data/big (ignored, and deleted)");
    assert_eq!(world.approve_and_resume().exits(0).record()["changes"], json!([]));
    assert!(!world.prompt("panel", 1).contains("PRIVATE") && !world.has("data/big"));
    world.goal(&["restore", &world.latest_id(), "--round", "start"]).exits(0);
    assert_eq!((world.read(".env").as_str(), world.read("data/big").len()), ("A=PRIVATE\n", 300_000));
}

#[test]
fn the_workspace_is_the_enclosing_repository_short_of_the_users_home() {
    let world = World::new();
    world.write("crate/lib", "").commit_all().worker("touch here ../above");
    world.run(&["x", "-C", "crate", "--check", "test -f lib"]).exits(0);
    assert_eq!(changes(&world), ["added above", "added crate/here"]);

    world.worker("touch here").sh("cd ../user; git init -q .; mkdir project");
    world.run(&["x", "-C", "../user/project"]).exits(0);
    assert_eq!(changes(&world), ["added here"]);
}

#[test]
fn a_home_inside_the_workspace_is_no_change() {
    let world = World::new();
    let args = ["run", "x", "--json", "--home", ".ddc", "--config", "../home/config.toml"];
    assert_eq!(world.goal(&args).exits(0).record()["changes"], json!([]));
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_that_is_not_utf8_is_kept() {
    let world = World::new();
    world.sh(r#"echo 1 > "$(printf 'caf\351')""#);
    let start = picture(&world.path("work"));
    world.worker("rm caf*").run(&["x"]).exits(0);
    world.goal(&["diff", &world.latest_id()]).prints(r#"--- "a/caf\351""#);
    world.goal(&["restore", &world.latest_id(), "--round", "start"]).exits(0);
    assert_eq!(picture(&world.path("work")), start);
}

#[test]
fn restore_brings_back_what_it_holds_however_the_surroundings_grew() {
    let world = World::new();
    world
        .write(".gitignore", "conf/\n*.db\n")
        .write("conf/keep", "mine")
        .write("a.db", vec![b'x'; 400_000])
        .commit_all();
    world.worker(
        "echo clobbered > conf/keep; for n in $(seq 300); do touch conf/$n; done; : > a.db; rm -rf .git",
    );
    world.run(&["x"]).exits(3);
    world.approve_and_resume().exits(0);
    world.goal(&["restore", &world.latest_id(), "--round", "start"]).exits(0);
    assert_eq!((world.read("conf/keep").as_str(), world.read("a.db").len()), ("mine", 400_000));
    world.goal(&["restore", &world.latest_id(), "--undo"]).exits(0);
    assert_eq!([world.read("conf/keep"), world.read("a.db")], ["clobbered\n", ""]);
}

#[test]
fn a_turn_that_fails_shows_its_damage_and_a_persons_later_edits_are_not_the_workers() {
    let world = World::new();
    world.write("f", "1").worker("rm -f f; exit 1").run(&["x"]).exits(4);
    assert_eq!((changes(&world), world.has("f")), (vec!["deleted f".to_owned()], false));

    world
        .write("diary/notes.txt", "PRIVATE")
        .worker("touch g")
        .goal(&["resume", &world.latest_id()])
        .exits(0);
    assert_eq!(changes(&world), ["deleted f", "added g"]);
    assert!(!world.prompt("panel", 1).contains("PRIVATE"));
}

#[test]
fn a_patch_gives_the_very_same_files_or_is_refused() {
    let contents = [r"a\0\rb\r", r"caf\351\r\n", r#"password = "hunter2hunter2"\n"#];
    for (content, file) in contents.into_iter().flat_map(|content| [(content, "old"), (content, "new")]) {
        let world = World::new().with_commands(&[]);
        world.write("old", "text\n").commit_all();
        world.worker(&format!("printf '{content}' >{file}; echo plain >other")).run(&["x"]).exits(0);
        let apply =
            |flag| format!("ddc-goal diff {} {flag} | git apply --whitespace=nowarn", world.latest_id());
        world.sh(&format!(
            "mv {file} ../wanted; rm other; git checkout -q old; if {}; then exit 1; fi",
            apply("")
        ));
        world.sh(&format!("{}; cmp {file} ../wanted", apply("--exact")));
    }
}

#[test]
fn an_exact_patch_gives_away_no_secret_of_the_environment() {
    let world = World::new();
    world.worker("echo harmless >a; echo Zq81-unusual >b").run(&["x"]).exits(0);
    let mut diff = world.goal_command(&["diff", &world.latest_id(), "--exact"]);
    let refused =
        crate::support::Output::of(diff.env("DEPLOY_TOKEN", "Zq81-unusual")).exits(2).says("patch of b");
    assert_eq!(refused.stdout, "");
}

#[test]
fn an_exact_patch_turns_any_bytes_into_any_others() {
    let (world, mut random) = (World::new().with_commands(&[]), fastrand::Rng::with_seed(9));
    let mut bytes = || {
        let length = random.usize(..40);
        Vec::from_iter((0..length).map(|_| *random.choice(b"aab \n\n\n\r\0\xe9\\-+@").unwrap()))
    };
    for number in 0..200 {
        world.write(&format!("f {number}"), bytes()).put(&format!("log/new/f {}", number + 20), bytes());
    }
    world.commit_all().worker(r#"rm f*; cp "$LOG"/new/* ."#).run(&["x"]).exits(0);
    world.sh(&format!(
        r#"git clone -q . ../clone; ddc-goal diff {} --exact | git -C ../clone apply --whitespace=nowarn
        for file in f* ../clone/f*; do cmp "${{file##*/}}" "../clone/${{file##*/}}"; done"#,
        world.latest_id()
    ));
}
