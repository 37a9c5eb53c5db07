//! Black-box tests: the real binaries, with real SQLite, git and processes. One runner links them all.

mod audit;
mod eval;
mod forge;
mod generated;
mod goal;
mod judge;
mod manual;
mod queue;
mod real_clis;
// The fixture holds absolute paths under /tmp, which on macOS is a link to another folder.
#[cfg(target_os = "linux")]
mod released;
mod support;
mod team;
#[cfg(feature = "temporal")]
mod temporal;
mod views;

/// A test file that no `mod` line names would be skipped without a word.
#[test]
fn every_test_file_is_registered() {
    let mut folders = vec![(support::repository().join("tests"), "runner.rs")];
    while let Some((folder, index)) = folders.pop() {
        let Ok(declarations) = std::fs::read_to_string(folder.join(index)) else { continue };
        for path in std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.join("mod.rs").exists()
                || path.extension().is_some_and(|it| it == "rs") && !path.ends_with(index)
            {
                let name = path.file_stem().unwrap().display();
                assert!(
                    declarations.contains(&format!("mod {name};")),
                    "{} is not registered",
                    path.display()
                );
                folders.push((path, "mod.rs"));
            }
        }
    }
}
