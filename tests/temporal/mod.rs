//! Callers and workers, each with a home of its own, on a real Temporal server. `.ci/temporal` runs these.

mod evals;
mod goals;
mod servers;

use std::process::{Command, Stdio};

use crate::support::{Output, World, wait_until};
use servers::{Process, Server};

/// The caller has no runtime. The workers share the scripts and the log of its world.
struct Fleet {
    caller: World,
    server: Server,
    store: String,
    variables: Vec<(&'static str, String)>,
}

impl Fleet {
    fn new() -> Self {
        let caller = World::secluded();
        let store = format!("file://{}", caller.path("shared").display());
        let fleet = Self { server: Server::start(&caller), caller, store, variables: vec![] };
        fleet.configure_caller("");
        fleet
    }

    fn temporal_table(&self) -> String {
        format!("[temporal]\nstore = '{}'\nheartbeat_secs = 5\n", self.store)
    }

    fn configure_caller(&self, more: &str) {
        self.caller.put("home/config.toml", format!("{more}\n{}", self.temporal_table()));
    }

    /// Returns once it is serving. Its scripts see its name as `HOST`.
    fn worker(&self, program: &str, name: &str, jobs: usize) -> Process {
        let (world, log) = (&self.caller, self.caller.path("log"));
        let (bot, temporal) = (world.bot_definition(), self.temporal_table());
        let settings = format!(
            "[runtime]\nprovider = 'bot'\n[container]\nwritable = [{log:?}]\n{temporal}[runtimes.bot]\n{bot}"
        );
        world.put(&format!("{name}/config.toml"), settings);
        let mut command = self.command(program, &["worker", "--jobs", &jobs.to_string()]);
        let said = std::fs::File::create(log.join(name)).unwrap();
        let worker = Process(
            command.env("DDC_HOME", world.path(name)).env("HOST", name).stderr(said).spawn().unwrap(),
        );
        wait_until("the worker serves", || world.log(name).contains("Serving"));
        worker
    }

    /// With `--temporal` and the server's address after these arguments.
    fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = self.plain(program, args);
        command.args(["--temporal", &self.server.address]);
        command
    }

    fn plain(&self, program: &str, args: &[&str]) -> Command {
        let mut command =
            self.caller.command(std::path::Path::new(env!("CARGO_BIN_EXE_ddc-goal")).with_file_name(program));
        command.args(args).envs(self.variables.iter().cloned());
        command
    }

    fn start(&self, program: &str, args: &[&str]) -> std::process::Child {
        self.command(program, args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    fn call(&self, program: &str, args: &[&str]) -> Output {
        Output::of(&mut self.command(program, args))
    }
}

#[test]
fn an_unreachable_server_or_a_queue_with_no_worker_is_reported_and_nothing_is_lost() {
    let mut fleet = Fleet::new();
    fleet.caller.cases(1).worker("touch f; echo right");
    let goal = ["run", "x", "--check", "test -f f"];
    let (eval, run) = (fleet.start("ddc-eval", &[]), fleet.start("ddc-goal", &goal));
    Output::wait_for(eval).exits(4).says("no worker serves the queue ddc-evals");
    Output::wait_for(run).exits(4).says("ddc-goal worker --temporal").says("ddc-goal resume");
    Output::of(fleet.command("ddc-eval", &[]).env("TEMPORAL_TLS", "true"))
        .exits(4)
        .says("cannot reach Temporal");

    fleet.server.kill();
    fleet.call("ddc-eval", &[]).exits(4).says("cannot reach Temporal");
    fleet.call("ddc-eval", &["worker"]).exits(4).says("cannot reach Temporal");
    fleet.caller.order("resume", &[]).exits(4).says("cannot reach Temporal");
    fleet.server.revive();
    let _worker = fleet.worker("ddc-goal", "a", 1);
    assert_eq!(fleet.caller.order("resume", &[]).exits(0).record()["status"], "done");

    fleet.caller.put("home/config.toml", "");
    fleet.call("ddc-eval", &[]).exits(2).says("`temporal.store` is not set");
}

#[test]
fn the_manuals_one_command_starts_a_server_and_two_workers() {
    let world = World::new().with_commands(&["temporal"]);
    world.cases(2).worker("touch f; echo right");
    let (port, said) =
        (servers::free_port().to_string(), std::fs::File::create(world.path("log/dev")).unwrap());
    let mut script = world.command(crate::support::repository().join("examples/temporal-dev.sh"));
    let mut script = script.arg(&port).stdout(Stdio::null()).stderr(said).spawn().unwrap();
    wait_until("both serve", || world.log("dev").matches("Serving").count() == 2);
    let address = format!("127.0.0.1:{port}");
    let (eval, goal) = (
        world.eval(&format!("--temporal {address}")),
        world.run(&["x", "--check", "ls f", "--temporal", &address]),
    );
    crate::support::signal(&script, rustix::process::Signal::TERM);
    script.wait().unwrap();
    eval.exits(0);
    goal.exits(0);
}
