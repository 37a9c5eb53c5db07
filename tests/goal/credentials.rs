//! The user's credential stores are hidden from children, and what needs one still works.

use std::os::unix::net::UnixListener;

use crate::support::{Output, World};

const STORES: [&str; 19] = [
    ".env",
    ".bash_history",
    ".hex/hex.config",
    ".minikube/client.key",
    ".config/opera/Cookies",
    ".config/google-chrome-beta/Cookies",
    ".ssh/id_ed25519",
    ".aws/credentials",
    ".config/gcloud/application_default_credentials.json",
    ".azure/msal_token_cache.json",
    ".config/gh/hosts.yml",
    ".netrc",
    ".git-credentials",
    ".docker/config.json",
    ".kube/config",
    ".pgpass",
    ".pypirc",
    ".cargo/credentials.toml",
    ".mozilla/firefox/profile/cookies.sqlite",
];
const NPMRC: &str = "registry=https://registry.example/\n//registry.example/:_authToken=made-up\n";
/// As npm finds it.
const READ_NPMRC: &str = r#"cat "${NPM_CONFIG_USERCONFIG:-$HOME/.npmrc}""#;

fn with_container(world: &World, lines: &str) {
    world.configure(&format!("[container]\nwritable = [{:?}]\n{lines}", world.path("log")));
}

fn perl(code: &str) -> String {
    format!("{} -MIO::Socket -e '{code}'", which::which("perl").unwrap().display())
}

#[test]
fn no_child_reads_a_store_until_readable_names_it() {
    for world in World::on_both_hosts() {
        STORES.iter().for_each(|store| _ = world.put(&format!("user/{store}"), format!("{store}\n")));
        world.put("cluster", "cluster\n").put("user/diary", "diary\n");
        let read = |who| {
            format!(
                "(cd; cat {} $KUBECONFIG diary >{:?} 2>/dev/null); true",
                STORES.join(" "),
                world.path(who)
            )
        };
        world.worker(&read("log/worker"));
        for (readable, seen) in
            [("", "diary\n"), ("'~/.pgpass', '~/.aws/credentials'", ".aws/credentials\n.pgpass\ndiary\n")]
        {
            with_container(&world, &format!("readable = [{readable}]"));
            let mut run = world.goal_command(&["run", "x", "--check", &read("log/check")]);
            Output::of(run.env("KUBECONFIG", world.path("cluster"))).exits(0);
            assert_eq!([world.log("worker"), world.log("check")], [seen; 2]);
        }
    }
}

#[test]
fn a_check_that_needs_a_store_is_told_the_setting_before_the_worker_is_paid() {
    let world = World::secluded();
    let run = world.put("user/.pgpass", "x").run(&["x", "--check", "cat ~/.pgpass"]).exits(4);
    run.prints("user/.pgpass").prints("`readable`");
    world
        .put("user/.npmrc", NPMRC)
        .run(&["x", "--check", "echo npm error code E401; false"])
        .exits(4)
        .prints("--setup");
    assert_eq!(world.calls("worker"), 0);
}

#[test]
fn setup_has_the_registries_logins_and_the_others_only_their_settings() {
    for world in World::on_both_hosts() {
        world.put("user/.npmrc", NPMRC).put("user/.aws/credentials", "cloud").put("user/.netrc", "netrc\n");
        let read = |who| {
            format!(
                "{{ {READ_NPMRC}; cat ~/.netrc ~/.aws/credentials; }} >{:?} 2>/dev/null; true",
                world.path(who)
            )
        };
        world
            .worker(&read("log/worker"))
            .run(&["x", "--setup", &read("log/setup"), "--check", &read("log/check")])
            .exits(0);
        assert_eq!(world.log("setup"), format!("{NPMRC}netrc\n"));
        assert_eq!([world.log("worker"), world.log("check")], ["registry=https://registry.example/\n"; 2]);
    }
}

#[test]
fn a_private_package_that_the_worker_asks_for_is_installed_and_no_script_sees_the_token() {
    let npm = format!(
        r#"case "$*" in *--ignore-scripts*) ;; *) {READ_NPMRC} >>$HOME/../log/scripts;; esac
        [ -d node_modules/private ] || {READ_NPMRC} | grep -q made-up || {{ echo npm error code E401; exit 1; }}
        mkdir -p node_modules/private; touch node_modules/private/index.js node_modules/.package-lock.json"#
    );
    for world in World::on_both_hosts() {
        world.install("npm", &npm);
        world
            .put("user/.npmrc", NPMRC)
            .write(".gitignore", "node_modules/\n")
            .write("node_modules/old/index.js", "");
        world.write("package.json", "").write("package-lock.json", "").commit_all();
        world.worker("echo private >package.json; touch node_modules/.package-lock.json");
        world.run(&["x", "--check", "test -f node_modules/private/index.js", "--max-rounds", "1"]).exits(0);
        assert!(world.log("scripts").contains("registry=") && !world.log("scripts").contains("made-up"));
    }
}

#[test]
fn the_sockets_of_docker_and_ssh_agent_are_hidden_and_others_are_not() {
    // Landlock has had a say over sockets since Linux 7.1.
    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    let is_recent = Vec::from_iter(release.split('.').take(2).flat_map(str::parse::<u32>)) >= vec![7, 1];
    for world in World::on_both_hosts().filter(|world| world.has_mounts() || is_recent) {
        let _listeners =
            ["agent", "docker", "other"].map(|name| UnixListener::bind(world.path(name)).unwrap());
        let connect = perl(
            r#"chdir "$ENV{HOME}/.."; IO::Socket::UNIX->new($_) and print "$_ " for qw(agent docker other)"#,
        );
        let check = format!("{connect} >{:?}", world.path("log/reached"));
        let opened =
            format!("readable = [{:?}]\n[goal_loop]\ncheck_env = ['SSH_AUTH_SOCK']", world.path("docker"));
        for (settings, reached) in [("", "other "), (&*opened, "agent docker other ")] {
            with_container(&world, settings);
            let mut run = world.goal_command(&["run", "x", "--check", &check]);
            run.env("SSH_AUTH_SOCK", world.path("agent"))
                .env("DOCKER_HOST", format!("unix://{}", world.path("docker").display()));
            Output::of(&mut run).exits(0);
            assert_eq!(world.log("reached"), reached);
        }
    }
}

#[test]
fn claude_keeps_the_cloud_that_its_own_settings_choose_and_no_other() {
    let world = World::secluded();
    let recording = crate::support::repository().join("shared/agent/recordings/claude/text.jsonl");
    let look = r#"echo $AWS_SECRET_ACCESS_KEY $AZURE_CLIENT_SECRET $(cat ~/.aws/credentials ~/.azure/t) / $(. "$CLAUDE_ENV_FILE"; echo $AWS_SECRET_ACCESS_KEY)"#;
    world.install("claude", &format!(r#"[ "$1" = auth ] && exit; {look} >~/../log/seen; cat {recording:?}"#));
    world.put("user/.aws/credentials", "aws-file").put("user/.azure/t", "azure-file");
    for (value, seen) in [("1", "aws-key aws-file /\n"), ("0", "/\n")] {
        world.put(
            "user/.claude/settings.json",
            format!(r#"{{"env": {{"CLAUDE_CODE_USE_BEDROCK": "{value}"}}}}"#),
        );
        let mut run = world.goal_command(&["run", "x", "--worker", "claude", "--judge", "bot"]);
        Output::of(run.envs([("AWS_SECRET_ACCESS_KEY", "aws-key"), ("AZURE_CLIENT_SECRET", "azure-key")]))
            .exits(0);
        assert_eq!(world.log("seen"), seen);
    }
}

#[test]
fn a_strict_check_reaches_a_server_of_its_own() {
    let serve = perl(
        r#"$s = IO::Socket::INET->new(Listen => 1, LocalAddr => "127.0.0.1") or die; IO::Socket::INET->new("127.0.0.1:" . $s->sockport) or die"#,
    );
    for world in World::on_both_hosts() {
        with_container(&world, "sandbox_enabled = true");
        world.run(&["x", "--check", &serve, "--max-rounds", "1"]).exits(0);
    }
}

#[test]
fn any_installer_can_write_its_cache_and_the_users_stays_as_it_was() {
    let script = r#"cache=${XDG_CACHE_HOME:-$HOME/.cache}; browsers=${PLAYWRIGHT_BROWSERS_PATH:-$cache/ms-playwright}
        test -f $browsers/old/chrome && mkdir -p $browsers/new $cache/unheard-of/a ${PRE_COMMIT_HOME:-$cache/pre-commit}/repo"#;
    for world in World::on_both_hosts() {
        world.put("user/.cache/ms-playwright/old/chrome", "").put("user/.cache/pre-commit/db.db", "");
        world.worker(script).run(&["x", "--check", script, "--max-rounds", "1"]).exits(0);
        assert_eq!(world.sh("cd ~/.cache; ls -d */*"), "ms-playwright/old\npre-commit/db.db\n");
    }
}

#[test]
fn npx_can_write_its_cache_and_the_users_stays_as_it_was() {
    let script = "mkdir -p ${npm_config_cache:-$HOME/.npm}/_npx/new";
    for world in World::on_both_hosts() {
        world.put("user/.npm/_npx/old/package.json", "").put("user/.npm/_cacache/index", "");
        world.worker(script).run(&["x", "--check", script, "--max-rounds", "1"]).exits(0);
        assert_eq!(world.sh("ls ~/.npm/_npx"), "old\n");
    }
}

#[test]
fn a_token_behind_a_link_an_include_or_in_a_tools_settings_is_hidden() {
    let settings = [
        (".gitconfig.local", "[user]\nname = Ann\n[github]\ntoken = made-up\n"),
        (".condarc", "channels:\n - https://me:made-up@conda.example/\n"),
        (".cargo/config", "[registries.a]\ntoken = 'made-up'\n"),
        (".config/.bunfig.toml", "[install.scopes]\n'@a' = { token = 'made-up', url = 'u' }\n"),
        (".config/NuGet/NuGet.Config", "<add key=\"ClearTextPassword\" value=\"made-up\" />\n"),
        ("dotfiles/key", "made-up"),
    ];
    for world in World::on_both_hosts() {
        settings.iter().for_each(|(file, text)| _ = world.put(&format!("user/{file}"), text));
        world.put("user/.gitconfig", "[include]\n\tpath = .gitconfig.local\n");
        world.sh("mkdir ~/.ssh; ln -s ~/dotfiles/key ~/.ssh/id_ed25519");
        let files = settings.map(|(file, _)| file).join(" ");
        world.worker(&format!(
            "cd; git config user.name >$LOG/seen; cat {files} .ssh/id_ed25519 >>$LOG/seen; true"
        ));
        world.run(&["x"]).exits(0);
        let seen = world.log("seen");
        assert!(seen.starts_with("Ann\n") && !seen.contains("made-up"), "{seen}");
    }
}

#[test]
fn settings_that_only_speak_of_credentials_are_read_unchanged() {
    let cargo = "[registry]\nglobal-credential-providers = [\n  'cargo:token',\n]\n";
    let uv = "cache-keys = [{ file = 'a' }]\n";
    for world in World::on_both_hosts() {
        world.put("user/.cargo/config.toml", cargo).put("user/.config/uv/uv.toml", uv);
        world.worker("cat ~/.cargo/config.toml ~/.config/uv/uv.toml >$LOG/seen").run(&["x"]).exits(0);
        assert_eq!(world.log("seen"), [cargo, uv].concat());
    }
}

#[test]
fn a_store_that_is_created_during_a_goal_is_hidden_from_the_next_child() {
    for world in World::on_both_hosts() {
        let check = format!("cat ~/.aws/credentials ~/diary >{:?}; test -f done", world.path("log/seen"));
        world.worker("touch done; echo y >$LOG/working; await go");
        let run = world.start(&["run", "x", "--check", &format!("exec 2>/dev/null; {check}")]);
        world.wait_for_log("working");
        world.put("user/.aws/credentials", "made-up").put("user/diary", "diary").put("log/go", "");
        Output::wait_for(run).exits(0);
        assert_eq!(world.log("seen"), "diary");
    }
}

#[test]
fn setup_has_the_registries_variables_and_the_others_only_their_addresses() {
    for world in World::on_both_hosts() {
        let note = |who| {
            format!("echo $NPM_TOKEN $DEPLOY_TOKEN $PIP_INDEX_URL ${{GOPROXY##*,}} >{:?}", world.path(who))
        };
        world.put("user/go/pkg/mod/.keep", "").worker(&note("log/worker"));
        let mut run = world.goal_command(&["run", "x", "--setup", &note("log/setup")]);
        run.envs([("NPM_TOKEN", "npm-token"), ("DEPLOY_TOKEN", "other-token")]);
        run.envs([("PIP_INDEX_URL", "https://me:pw@pip.example"), ("GOPROXY", "https://me:pw@go.example")]);
        Output::of(&mut run).exits(0);
        assert_eq!(world.log("setup"), "npm-token https://me:pw@pip.example https://me:pw@go.example\n");
        assert_eq!(world.log("worker"), "https://pip.example https://go.example\n");
    }
}

#[test]
fn git_gets_the_settings_of_its_environment_that_hold_no_token() {
    let world = World::new();
    let mut run = world.worker("git config --list >$LOG/seen; env >>$LOG/seen").goal_command(&["run", "x"]);
    let settings = [
        ("http.https://git.example/.extraheader", "Authorization: Basic made-up-1"),
        ("url.https://x:made-up-2@git.example/.insteadOf", "https://git.example/"),
        ("user.name", "Ann"),
    ];
    for (number, (key, value)) in settings.into_iter().enumerate() {
        run.env(format!("GIT_CONFIG_KEY_{number}"), key).env(format!("GIT_CONFIG_VALUE_{number}"), value);
    }
    Output::of(run.env("GIT_CONFIG_COUNT", "3")).exits(0);
    let seen = world.log("seen");
    assert!(seen.contains("user.name=Ann") && !seen.contains("made-up"), "{seen}");
}

#[test]
fn no_other_goal_reads_a_calls_folder_and_a_kill_empties_it() {
    for (world, other) in World::on_both_hosts().zip(World::on_both_hosts()) {
        world.worker(
            r#"login=${DDC_USAGE_FILE%/*}/login; echo made-up >$login && echo $login >$LOG/login; sleep 600"#,
        );
        let run = world.start(&["run", "x"]);
        world.wait_for_log("login");
        let login = std::path::PathBuf::from(world.log("login").trim());
        let read = format!("cat {login:?} >>{:?} 2>/dev/null; true", other.path("log/seen"));
        other.worker(&read).run(&["x", "--check", &read]).exits(0);
        let (seen, was_there) = (other.log("seen"), login.exists());
        crate::support::signal(&run, rustix::process::Signal::KILL);
        Output::wait_for(run);
        assert!(was_there && seen.is_empty(), "{seen}");
        crate::support::wait_until("the login is gone", || !login.exists());
    }
}
