//! A Temporal server and an S3 server for one test.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use crate::support::{World, wait_until};

/// Killed when it is dropped.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Server {
    pub address: String,
    command: Command,
    check: Command,
    process: Option<Process>,
}

/// Below the ports that the system hands out, so that no connection takes it while a server is down.
pub fn free_port() -> u16 {
    std::iter::repeat_with(|| fastrand::u16(10_000..20_000))
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}

fn quiet(world: &World, program: &str, args: &str) -> Command {
    let mut command = world.command(which::which(program).expect("run this through .ci/temporal"));
    command.args(args.split(' ')).current_dir(world.path("user")).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

impl Server {
    pub fn start(world: &World) -> Self {
        let port = free_port();
        let address = format!("127.0.0.1:{port}");
        let args = format!(
            "server start-dev --headless --ip 127.0.0.1 --port {port} --db-filename temporal.db --log-level never --sqlite-pragma journal_mode=WAL --sqlite-pragma synchronous=NORMAL"
        );
        let check = quiet(
            world,
            "temporal",
            &format!("operator namespace describe --namespace default --address {address}"),
        );
        let mut server = Self { address, command: quiet(world, "temporal", &args), check, process: None };
        server.revive();
        server
    }

    pub fn terminate(&self, world: &World, queue: &str) {
        let query = format!("TaskQueue='{queue}' AND ExecutionStatus='Running'");
        let args = format!("workflow terminate --yes --address {} --query", self.address);
        assert!(quiet(world, "temporal", &args).arg(query).status().unwrap().success());
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    /// It picks ports of its own too, and may lose a race for one.
    pub fn revive(&mut self) {
        wait_until("the server answers", || {
            if self.process.as_mut().is_none_or(|process| process.0.try_wait().unwrap().is_some()) {
                self.process = Some(Process(self.command.spawn().unwrap()));
            }
            self.check.status().unwrap().success()
        });
    }
}

/// SeaweedFS with the bucket `ddc`, and the variables that lead to it.
pub fn s3(world: &World) -> (Process, Vec<(&'static str, String)>) {
    let identities = r#"{"identities": [{"name": "ddc", "actions": ["Admin", "Read", "Write", "List"],
        "credentials": [{"accessKey": "dummy-id", "secretKey": "dummy-secret-1234"}]}]}"#;
    world.put("user/s3.json", identities);
    let [master, s3] = [free_port(), free_port()];
    let others = ["volume.port", "filer.port"].map(|flag| format!("-{flag}={}", free_port())).join(" ");
    let args = format!(
        "server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.port={master} {others} -master.volumeSizeLimitMB=32 -s3 -s3.port={s3} -s3.config=s3.json"
    );
    let server = Process(quiet(world, "weed", &args).spawn().unwrap());
    wait_until("the bucket exists", || {
        let mut shell = world.command(which::which("weed").unwrap());
        shell.args(["shell", &format!("-master=127.0.0.1:{master}")]);
        std::net::TcpStream::connect(("127.0.0.1", s3)).is_ok()
            && crate::support::Output::with_stdin(shell, "s3.bucket.create -name ddc\ns3.bucket.list\n")
                .stdout
                .contains("size:")
    });
    let variables = [
        ("AWS_ENDPOINT", &*format!("http://127.0.0.1:{s3}")),
        ("AWS_ALLOW_HTTP", "true"),
        ("AWS_ACCESS_KEY_ID", "dummy-id"),
        ("AWS_SECRET_ACCESS_KEY", "dummy-secret-1234"),
    ]
    .map(|(name, value)| (name, value.to_owned()));
    (server, variables.to_vec())
}
