//! No model accepts a change that it has not read.

use crate::support::World;

fn with_short_parts(worker: &str) -> World {
    let world = World::new();
    world.configure("[dispatch]\nmax_diff_bytes = 4000").worker(worker);
    world
}

#[test]
fn every_line_of_a_long_diff_is_read_and_a_fault_in_its_middle_rejects() {
    let world = with_short_parts("seq 3000 >numbers.sh");
    world.run(&["x"]).exits(0);
    let judged = String::from_iter((1..=world.calls("panel")).map(|call| world.prompt("panel", call)));
    assert!(world.calls("panel") > 3 && (1..=3000).all(|line| judged.contains(&format!("\n+{line}\n"))));

    let world = with_short_parts("seq 3000 >numbers.sh");
    world.panel(r#"if grep -qx +1500 "$PROMPT"; then reject 'wrong in the middle'; else accept; fi"#);
    world.run(&["x", "--max-rounds=1"]).exits(3).prints("wrong in the middle");
}

#[test]
fn a_diff_of_too_many_parts_is_refused_before_any_call() {
    let world = with_short_parts("seq 100000 >numbers.sh");
    world.run(&["x"]).exits(4).prints("max_diff_bytes");
    assert_eq!(world.calls("panel"), 0);
}

#[test]
fn a_script_does_not_escape_as_binary() {
    let world = with_short_parts(r"printf 'echo plain\n#\0\necho concealed\n' >run.sh");
    world.run(&["x"]).exits(0);
    assert!(world.prompt("panel", 1).contains("+echo concealed"));
}
