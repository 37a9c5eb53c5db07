//! `--team-2x2`.

use serde_json::json;

use crate::support::World;

#[test]
fn shapley_values_come_from_the_complete_rows_of_real_rounds() {
    let world = World::new();
    // A strong planner is needed for the odd cases, and a strong executor for c0. No verdict comes for c8.
    world
        .cases(9)
        .role("planner", "hand_off $DDC_MODEL")
        .role("executor", "echo $(my_tasks) $DDC_MODEL >who; hand_off did");
    world.role("verifier", r#"case "$DDC_CASE_ID $(cat who)" in 'c8 p1 gpt-1') echo unsure;; c[1357]' p1'* | 'c0 '*gpt-1) echo FAIL;; *) echo PASS;; esac"#);
    let models = "--planner-weak bot:p1 --planner-strong bot:p2 --executor-weak bot:gpt-1 --executor-strong bot:gpt-2 --verifier-model bot:claude-v";
    let report = world.eval(&format!("--matrix --team-2x2 {models} --report r.json --json")).exits(0);
    let fields = "shapley.planner.mean shapley.executor.mean shapley.interaction.mean shapley.interaction.ci95_low shapley.incomplete_cases runs";
    assert_eq!(report.fields(fields), json!([0.5, 0.125, 0.0, null, 1, 36]));
    assert_eq!(world.calls("executor"), 36, "no repair is paid for");
    let file = world.read("role_model_matrix.toml");
    assert!(
        file.contains(r#"planner = "measured""#)
            && file.matches(r#"conditioned_on = "executor=strong""#).count() == 2,
        "{file}"
    );

    world
        .case("bare", "[expect]\nmax_tool_calls = 0")
        .eval(&format!("--matrix --team-2x2 {models} --report r.json"))
        .exits(2)
        .says("team_acceptance");
}
