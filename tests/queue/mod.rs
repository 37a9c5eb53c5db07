mod commits;
mod dependencies;
mod drivers;
mod forecasts;
mod guards;
mod hooks;
mod plans;
mod revisions;
mod roster;
mod sub_goals;
mod worktrees;

use serde_json::Value;

use crate::support::World;

/// A worker that runs its goal's first line as a command.
const OBEDIENT: &str = r#"eval "$(sed -n '/^<goal>$/{n;p;q}' "$PROMPT")"; echo Done."#;
const LINES: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n";

fn obedient() -> World {
    let world = World::new();
    world.worker(OBEDIENT);
    world
}

impl World {
    /// Returns the new goal's id.
    fn add(&self, args: &[&str]) -> String {
        self.goal(&[&["add", "--json"], args].concat()).exits(0).record()["id"].as_str().unwrap().to_owned()
    }

    fn shown(&self, id: &str) -> Value {
        self.goal(&["show", "--json", id]).exits(0).record()
    }

    /// One field of every goal, oldest first.
    fn all(&self, field: &str) -> Value {
        self.goal(&["list", "--json"]).documents().iter().map(|record| record[field].clone()).collect()
    }

    fn worktrees(&self) -> usize {
        std::fs::read_dir(self.path("home/worktrees")).map_or(0, Iterator::count)
    }
}
