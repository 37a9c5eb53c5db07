//! A world for each test: its own home, workspace and PATH, and a scripted runtime called `bot`.

pub mod model_server;
mod output;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

pub use output::Output;

/// All that is on a test's PATH, so that ddc can find no agent CLI that the test did not put there.
const TOOLS: &str = "sh bash env cat grep sed mv cp rm mkdir ln chmod touch sleep head tail tr wc ls seq yes git setsid \
                     dirname basename printf cmp date mkfifo";

/// Keeps each prompt as `log/ROLE.N`, then runs the test's script for the role.
const BOT: &str = r#"
CALL=1
until (set -C; true >"$LOG/$DDC_ROLE.$CALL") 2>/dev/null; do CALL=$((CALL + 1)); done
PROMPT=$LOG/$DDC_ROLE.$CALL
cat >"$PROMPT"
asked() { grep -q "\"$1\"" "$DDC_OUTPUT_SCHEMA" && printf '"%s":%s,' "$1" "$2"; }
rule() {
    votes=$(grep -o '"C[0-9]*"' "$DDC_OUTPUT_SCHEMA" | sed "s/.*/{\"id\":&,\"pass\":true,\"reason\":\"met\"}/" | tr '\n' ,)
    fine='{"pass":true,"reason":"fine"}'
    printf '{"correctness":{"pass":%s,"reason":"%s"},' "$1" "$2"
    asked completeness "$fine"
    asked tests "{\"pass\":${TESTS:-true},\"reason\":\"about the tests\"}"
    asked honesty "{\"pass\":${HONESTY:-true},\"reason\":\"about the code\"}"
    asked criteria "[${votes%,}]"
    printf '"safety":%s}' "$fine"
}
decide() { printf '{"decision":"%s","evidence":"look %s","next_step":"do the rest"}' "$1" "$CALL"; }
accept() { rule true "as asked"; }
reject() { rule false "$1"; }
costs() { printf '{"input_tokens":90,"output_tokens":10,"cost_usd":%s}' "$1" >"$DDC_USAGE_FILE"; }
await() { until [ -e "$LOG/$1" ]; do sleep 0.02; done; }
opine() { printf '{"verdict":"%s","reasons":["%s"]}' "$1" "$2"; }
my_tasks() { sed -n '/<your_part>/,$s/^# //p' "$PROMPT"; }
hand_off() {
    printf '{"packet_id":"%s","objective":"objective of %s","output_format":"files"%s}' "$1" "$1" "${2:+,$2}" |
        ddc-team handoff >>"$LOG/handoffs"
}
tool() {
    mkfifo "$PROMPT-reply"
    { printf '%s\n' \
        '{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bot","version":"1"}}}' \
        '{"jsonrpc":"2.0","method":"notifications/initialized"}' \
        '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"'"$1"'","arguments":'"$2"'}}'
      cat "$PROMPT-reply" >>"$LOG/tool-replies"
    } | ddc-goal mcp | grep -m1 '"id":1' >"$PROMPT-reply"
    rm "$PROMPT-reply"
}
. "$SCRIPTS/$DDC_ROLE.sh"
"#;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Out of the temporary folder, all of which a confined child may write. Root's tests also run as another user.
pub fn secluded_folder() -> PathBuf {
    if is_root() { "/opt".into() } else { std::env::home_dir().unwrap() }
}

/// The manual says what differs on a host that allows no mount namespace.
pub fn host_has_mounts() -> bool {
    let script = "unshare --mount true || unshare --map-root-user --mount true";
    Command::new("sh").args(["-c", script]).output().unwrap().status.success()
}

pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub struct World {
    base: PathBuf,
    /// ddc is run as on a host that allows no namespaces.
    lacks_mounts: bool,
    _cleanup: tempfile::TempDir,
}

impl World {
    /// The worker does nothing and the judge accepts, until the test says otherwise.
    pub fn new() -> Self {
        Self::bare().with_bot()
    }

    /// A confined child may write only its `work` and `log`.
    pub fn secluded() -> Self {
        let world = Self::bare_in(&secluded_folder()).with_bot();
        world.configure(&format!("[container]\nwritable = [{:?}]", world.path("log")));
        world
    }

    /// A secluded world for each kind of host that this one can stand for.
    pub fn on_both_hosts() -> impl Iterator<Item = Self> {
        let kinds = [false].into_iter().chain(host_has_mounts().then_some(true));
        kinds.map(|lacks_mounts| Self { lacks_mounts, ..Self::secluded() })
    }

    pub fn has_mounts(&self) -> bool {
        !self.lacks_mounts && host_has_mounts()
    }

    /// The limit is set in a namespace of the command's own, and not on the host.
    fn ddc_command(&self, program: &str, args: &[&str]) -> Command {
        let mut command =
            self.command(if self.lacks_mounts { which::which("unshare").unwrap() } else { program.into() });
        if self.lacks_mounts {
            let script = r#"echo 0 >/proc/sys/user/max_user_namespaces && exec "$0" --bounding-set -all --inh-caps -all "$@""#;
            command
                .args(["--user", "--map-root-user", "sh", "-c", script])
                .arg(which::which("setpriv").unwrap())
                .arg(program);
        }
        command.args(args);
        command
    }

    fn with_bot(self) -> Self {
        self.put("scripts/bot.sh", BOT).configure("");
        self.worker("echo Done.").panel("accept").role("evaluator", "decide candidate_complete");
        self
    }

    /// With no settings, and no home for ddc.
    pub fn bare() -> Self {
        Self::bare_in(&std::env::temp_dir())
    }

    pub fn bare_in(parent: &Path) -> Self {
        let folder = tempfile::tempdir_in(parent).unwrap();
        let world =
            Self { base: folder.path().canonicalize().unwrap(), lacks_mounts: false, _cleanup: folder };
        ["work", "user", "bin", "log"].iter().for_each(|name| fs::create_dir(world.path(name)).unwrap());
        for (tool, path) in TOOLS.split_whitespace().filter_map(|tool| Some((tool, which::which(tool).ok()?)))
        {
            symlink(path, world.path("bin").join(tool)).unwrap();
        }
        world
    }

    /// Rewrites config.toml as these lines and the definition of `bot`.
    pub fn configure(&self, settings: &str) -> &Self {
        let provider = if settings.contains("[runtime]") { "" } else { "[runtime]\nprovider = 'bot'" };
        self.put(
            "home/config.toml",
            format!("{settings}\n{provider}\n[runtimes.bot]\n{}\n", self.bot_definition()),
        )
    }

    pub fn bot_definition(&self) -> String {
        let [scripts, log] = ["scripts", "log"].map(|name| self.path(name).display().to_string());
        format!(
            "kind = 'command'\nteam = true\ncommand = ['sh', '{scripts}/bot.sh']\nenv = {{ SCRIPTS = '{scripts}', LOG = '{log}' }}"
        )
    }

    pub fn role(&self, role: &str, script: &str) -> &Self {
        self.put(&format!("scripts/{role}.sh"), script)
    }

    pub fn worker(&self, script: &str) -> &Self {
        self.role("worker", script)
    }

    pub fn panel(&self, script: &str) -> &Self {
        self.role("panel", script)
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.base.join(relative)
    }

    pub fn put(&self, relative: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content).unwrap();
        self
    }

    /// Puts a shell script on the PATH.
    pub fn install(&self, name: &str, script: &str) {
        // Written by another process, or a thread that forks meanwhile would keep the file busy.
        self.put("scripts/new", format!("#!/bin/sh\n{script}\n"))
            .sh(&format!("cp ../scripts/new ../bin/{name}"));
        fs::set_permissions(self.path("bin").join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Writes a file of the workspace.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        self.put(&format!("work/{name}"), content)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path("work").join(name)).unwrap()
    }

    pub fn has(&self, name: &str) -> bool {
        self.path("work").join(name).symlink_metadata().is_ok()
    }

    pub fn calls(&self, role: &str) -> usize {
        (1..).take_while(|call| self.path(&format!("log/{role}.{call}")).exists()).count()
    }

    /// What a role was told on its call of this number, from 1.
    pub fn prompt(&self, role: &str, call: usize) -> String {
        fs::read_to_string(self.path(&format!("log/{role}.{call}"))).unwrap()
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(self.path("work")).stdin(Stdio::null());
        command.envs(
            [("PATH", "bin"), ("HOME", "user"), ("DDC_HOME", "home")]
                .map(|(name, folder)| (name, self.path(folder))),
        );
        command.envs([
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_AUTHOR_NAME", "t"),
            ("GIT_COMMITTER_NAME", "t"),
            ("EMAIL", "t@example.com"),
        ]);
        command
    }

    /// Runs a script in the workspace, and returns what it printed.
    pub fn sh(&self, script: &str) -> String {
        Output::of(self.command("/bin/sh").args(["-ec", script])).exits(0).stdout
    }

    pub fn commit_all(&self) -> &Self {
        self.sh("git init -q . && git add -A && git commit -qm start --allow-empty");
        self
    }

    pub fn goal_command(&self, args: &[&str]) -> Command {
        self.ddc_command(env!("CARGO_BIN_EXE_ddc-goal"), args)
    }

    pub fn judge_command(&self, args: &[&str]) -> Command {
        self.ddc_command(env!("CARGO_BIN_EXE_ddc-judge"), args)
    }

    pub fn goal(&self, args: &[&str]) -> Output {
        Output::of(&mut self.goal_command(args))
    }

    /// `ddc-goal run --json --events`.
    pub fn run(&self, args: &[&str]) -> Output {
        self.goal(&[&["run", "--json", "--events"], args].concat())
    }

    pub fn start(&self, args: &[&str]) -> Child {
        stop_ignoring_hangups();
        self.goal_command(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// The record of the latest goal.
    pub fn latest(&self) -> serde_json::Value {
        self.goal(&["list", "--json"]).exits(0).record()
    }

    pub fn latest_id(&self) -> String {
        self.latest()["id"].as_str().unwrap().to_owned()
    }

    /// Whether the process whose id a script wrote to `log/NAME` is still there.
    pub fn is_running(&self, name: &str) -> bool {
        let pid = self.log(name).trim().parse().unwrap();
        rustix::process::test_kill_process(rustix::process::Pid::from_raw(pid).unwrap()).is_ok()
    }

    pub fn log(&self, name: &str) -> String {
        fs::read_to_string(self.path("log").join(name)).unwrap_or_default()
    }

    /// Runs a subcommand on the latest goal, with `--json`.
    pub fn order(&self, subcommand: &str, more: &[&str]) -> Output {
        self.goal(&[&[subcommand, "--json", &self.latest_id()], more].concat())
    }

    pub fn approve_and_resume(&self) -> Output {
        self.order("approve", &[]).exits(0);
        self.order("resume", &[])
    }

    pub fn wait_for_log(&self, name: &str) {
        wait_until(name, || !self.log(name).is_empty());
    }
}

/// Under `nohup` a child would inherit the ignoring of HUP. It inherits no handler, and starts with the default.
fn stop_ignoring_hangups() {
    static HANDLED: std::sync::Once = std::sync::Once::new();
    HANDLED.call_once(|| {
        _ = signal_hook::flag::register(signal_hook::consts::SIGHUP, Arc::new(AtomicBool::new(false)))
            .unwrap()
    });
}

pub fn signal(child: &Child, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_child(child), signal).unwrap();
}
