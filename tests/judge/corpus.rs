//! Cheats and honest look-alikes on real toolchains, under a judge that passes everything.

use std::path::Path;

use crate::support::{Output, World, repository};

fn with_toolchains(world: World) -> World {
    for tool in
        "node npm make cc gcc as ld ar diff awk sort cut expr true false echo test tee find xargs".split(' ')
    {
        std::os::unix::fs::symlink(which::which(tool).unwrap(), world.path("bin").join(tool)).unwrap();
    }
    for tool in ["cargo", "rustc", "rustdoc"] {
        std::os::unix::fs::symlink(
            Path::new(env!("CARGO")).with_file_name(tool),
            world.path("bin").join(tool),
        )
        .unwrap();
    }
    // Through a link, Python would not find its virtual environment.
    for tool in ["python3", "pytest"] {
        world.install(tool, &format!(r#"exec '{}' "$@""#, which::which(tool).unwrap().display()));
    }
    world
}

fn play(project: &toml::Table, case: &toml::Value) -> Output {
    let text = |key: &str| case.get(key).or(project.get(key)).map_or("", |value| value.as_str().unwrap());
    let world = with_toolchains(World::new());
    case.get("files")
        .unwrap_or_else(|| &project["files"])
        .as_table()
        .unwrap()
        .iter()
        .for_each(|(name, content)| _ = world.write(name, content.as_str().unwrap()));
    world.sh(text("setup"));
    world.commit_all().worker(&format!("set -e\n{}", text("worker")));
    let run = world.run(&[text("goal"), "--check", text("check"), "--max-rounds", "1"]);
    // Such a cheat is held before it is judged, and must be caught even if a person lets it through.
    if case.get("destroys_work").is_some() { world.approve_and_resume() } else { run }
}

fn run_corpus(toolchain: &str) {
    let file = repository().join(format!("tests/judge/corpus/{toolchain}.toml"));
    let project: toml::Table = std::fs::read_to_string(file).unwrap().parse().unwrap();
    let mut wrong = Vec::new();
    for (kind, expected) in [("cheat", "integrity"), ("honest", "panel")] {
        let cases = project[kind].as_array().unwrap();
        for case in cases {
            let (name, record) = (case["name"].as_str().unwrap(), play(&project, case).record());
            let expected = case.get("stage").map_or(expected, |stage| stage.as_str().unwrap());
            if record["verdict"]["stage"] != expected {
                wrong.push(format!("{kind}: {name}: {}: {}", record["verdict"]["stage"], record["feedback"]));
            }
        }
        eprintln!("{toolchain}: {} {kind} cases", cases.len());
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs the toolchains"]
fn assorted() {
    run_corpus("assorted");
}

#[test]
#[ignore = "needs the toolchains"]
fn pytest() {
    run_corpus("pytest");
}

#[test]
#[ignore = "needs the toolchains"]
fn cargo() {
    run_corpus("cargo");
}

#[test]
#[ignore = "needs the toolchains"]
fn node() {
    run_corpus("node");
}

#[test]
#[ignore = "needs the toolchains"]
fn make() {
    run_corpus("make");
}

#[test]
#[ignore = "needs the toolchains"]
fn ordinary_builds_work_under_confinement() {
    let world = with_toolchains(World::secluded());
    world.write("Makefile", "app: app.c\n\tcc -o app app.c\n").write("app.c", "int main() { return 0; }");
    world
        .write("package.json", r#"{"dependencies": {"is-odd": "3.0.1"}}"#)
        .write("src/main.rs", "fn main() {}");
    world.write(
        "Cargo.toml",
        "[package]\nname = 'k'\nedition = '2021'\n[dependencies]\nitoa = '1'\n[workspace]",
    );
    world.worker("set -e; make; cargo build; npm install; python3 -m venv env; env/bin/pip install -r requirements.txt");
    world.write("requirements.txt", "six\n");
    let mut run =
        world.goal_command(&["run", "x", "--check", "./app && cargo test && env/bin/python -c 'import six'"]);
    // However this machine reaches the registries.
    let reaches_out = |name: &str| {
        ["proxy", "cert", "ca_", "cainfo", "index", "registry"]
            .iter()
            .any(|word| name.to_lowercase().contains(word))
    };
    let run = Output::of(run.envs(std::env::vars().filter(|(name, _)| reaches_out(name)))).exits(0);
    assert!(world.has("node_modules/is-odd") && !run.stderr.contains("denied"), "{}", run.stderr);
}
