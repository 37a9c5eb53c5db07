use crate::read;

fn checks_of(lines: &str) -> Vec<String> {
    read(&format!("### Task 1: a\n{lines}\n")).tasks.remove(0).checks
}

#[test]
fn a_section_of_commands_is_for_all_tasks() {
    let text = "## Validation Commands\n- `go vet ./...` - finds `nil` maps\n- Lint: `./lint.sh`\n- make test\n- make sure it is tidy\n\n\
                ```sh\n# The site\ncd web\nnpm ci \\\n  --silent # quietly\nnpm run dev\n```\n\nFor UI work, also:\n- `npm run e2e`\n\n\
                ## Usage\n```sh\nmake check\n```\n### Task 1: a\n";
    assert_eq!(read(text).checks, ["go vet ./...", "./lint.sh", "make test", "cd web && npm ci --silent"]);
    assert!(read(text).tasks[0].checks.is_empty());
}

#[test]
fn a_task_states_its_own_commands() {
    assert_eq!(checks_of("- **Verify:** `python cli.py 2` prints `two items`"), ["python cli.py 2"]);
    assert_eq!(checks_of("Run: `pytest -k cart`\nExpected: PASS, with 0 failures"), ["pytest -k cart"]);
    assert_eq!(
        checks_of("- [ ] run `cargo test` and `cargo clippy` - must pass"),
        ["cargo test", "cargo clippy"]
    );
    assert_eq!(checks_of("**Verification:**\n```bash\n$ make test\nok\n```"), ["make test"]);
}

#[test]
fn what_could_never_pass_is_no_check() {
    for lines in [
        "```sh\nmake test\n```",
        "Run: `pytest`\nExpected: FAIL",
        "Run: `npm run dev`",
        "Run: `jest --watch`",
        "Run: `python -m http.server`",
        "Run: `pytest <file>`",
        "Run: `pytest path/to/test.py`",
        "Run: `git commit -m done`",
        "Run: `npm install left-pad`",
        "Verify: `curl localhost:3000`",
        "Verify: `grep old src` has no matches",
        "Verify: `parse_date` handles leap years",
        "Verify: `total = 3`",
        "- Test: `tests/test_cart.py`",
        "- [ ] Run `python migrate.py`",
        "- [ ] Manual test: `make test`",
    ] {
        assert_eq!(checks_of(lines), [""; 0], "{lines}");
    }
}
