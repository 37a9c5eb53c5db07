//! Where the usual tools keep credentials, and which of those places an installer needs.

use std::env;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use ddc_text::pattern;

// A place starts with `/`, with `~`, or with a variable. `$CONFIG` and `$DATA` are the user's folders for those.

/// What registries and git hosts are logged in to with.
const FOR_INSTALLERS: &str = "
    ~/.ssh ~/.netrc $NETRC ~/.git-credentials $CONFIG/git/credentials
    $CONFIG/gh/hosts.yml $GH_CONFIG_DIR/hosts.yml $CONFIG/glab-cli $CONFIG/hub $CONFIG/tea
    ~/.cargo/credentials ~/.cargo/credentials.toml $CARGO_HOME/credentials $CARGO_HOME/credentials.toml
    $CONFIG/pypoetry/auth.toml $DATA/uv/credentials $DATA/python_keyring ~/.gem/credentials $DATA/gem/credentials
    ~/.composer/auth.json $CONFIG/composer/auth.json ~/.m2/settings-security.xml ~/.ivy2/.credentials ~/.sbt/.credentials
    $CONFIG/dart/pub-tokens.json ~/.terraform.d/credentials.tfrc.json ~/.terraformrc";
const OTHERS: &str = "
    ~/.pypirc ~/.gnupg $GNUPGHOME ~/.password-store $DATA/keyrings $DATA/kwalletd $CONFIG/op $CONFIG/sops/age ~/.vault-token
    ~/.aws $AWS_SHARED_CREDENTIALS_FILE $AWS_WEB_IDENTITY_TOKEN_FILE ~/.boto ~/.s3cfg $CONFIG/rclone
    $CONFIG/gcloud $CLOUDSDK_CONFIG $GOOGLE_APPLICATION_CREDENTIALS $CONFIG/configstore/firebase-tools.json
    ~/.azure $AZURE_CONFIG_DIR $AZURE_FEDERATED_TOKEN_FILE ~/.oci $CONFIG/doctl $CONFIG/hcloud ~/.fly/config.yml
    $CONFIG/.wrangler/config $DATA/com.vercel.cli $CONFIG/netlify ~/.pulumi/credentials.json $CONFIG/github-copilot
    ~/.docker/config.json $DOCKER_CONFIG/config.json $CONFIG/containers/auth.json $XDG_RUNTIME_DIR/containers/auth.json
    ~/.kube $KUBECONFIG $CONFIG/helm/registry $CONFIG/helm/repositories.yaml /run/secrets
    ~/.pgpass $PGPASSFILE ~/.pg_service.conf ~/.my.cnf ~/.mylogin.cnf ~/.mongodb ~/.dbt/profiles.yml ~/.databrickscfg ~/.snowflake
    ~/.cache/huggingface/token ~/.cache/huggingface/stored_tokens $HF_HOME/token $HF_HOME/stored_tokens ~/.kaggle";
/// Each is looked for in `$CONFIG`, and in the places of snaps and Flatpaks below.
const BROWSERS: [&str; 8] = [
    "google-chrome",
    "Google/Chrome",
    "chromium",
    "BraveSoftware",
    "microsoft-edge",
    "Microsoft Edge",
    "vivaldi",
    "Firefox",
];
const BROWSERS_ELSEWHERE: &str = "
    ~/.mozilla $CONFIG/mozilla ~/.thunderbird ~/snap/firefox ~/snap/chromium ~/Library/Safari ~/Library/Cookies
    ~/.var/app/org.mozilla.firefox ~/.var/app/com.google.Chrome ~/.var/app/org.chromium.Chromium";
/// Files that installers need for their settings, and that may hold a token too, each with the variable that names another.
const SETTINGS: [(&str, Option<&str>); 8] = [
    ("$NPM_CONFIG_USERCONFIG $npm_config_userconfig ~/.npmrc", Some("NPM_CONFIG_USERCONFIG")),
    ("$PIP_CONFIG_FILE $CONFIG/pip/pip.conf ~/.pip/pip.conf", Some("PIP_CONFIG_FILE")),
    ("$GIT_CONFIG_GLOBAL ~/.gitconfig $CONFIG/git/config", Some("GIT_CONFIG_GLOBAL")),
    ("~/.bundle/config", Some("BUNDLE_USER_CONFIG")),
    ("$CONFIG/pnpm/rc $CONFIG/pnpm/auth.ini ~/.yarnrc ~/.yarnrc.yml ~/.bunfig.toml", None),
    ("$CONFIG/uv/uv.toml ~/.cargo/config.toml $CARGO_HOME/config.toml", None),
    ("~/.m2/settings.xml ~/.gradle/gradle.properties $GRADLE_USER_HOME/gradle.properties", None),
    ("~/.nuget/NuGet/NuGet.Config", None),
];
pub const SSH_AGENT: &str = "SSH_AUTH_SOCK";
const SOCKETS: &str = "
    $SSH_AUTH_SOCK ~/.1password/agent.sock $XDG_RUNTIME_DIR/ssh-agent.socket $XDG_RUNTIME_DIR/openssh_agent
    $XDG_RUNTIME_DIR/keyring/ssh $XDG_RUNTIME_DIR/gcr/ssh $XDG_RUNTIME_DIR/gnupg/S.gpg-agent.ssh
    $DOCKER_HOST /var/run/docker.sock $XDG_RUNTIME_DIR/docker.sock ~/.docker/run/docker.sock ~/.docker/desktop/docker.sock
    ~/.colima/default/docker.sock /run/containerd/containerd.sock /run/podman/podman.sock $XDG_RUNTIME_DIR/podman/podman.sock";

/// What of all that this host has.
pub struct Credentials {
    pub for_installers: Vec<PathBuf>,
    pub others: Vec<PathBuf>,
    pub settings: Vec<SettingsWithTokens>,
    pub sockets: Vec<PathBuf>,
}

pub struct SettingsWithTokens {
    pub file: PathBuf,
    pub variable: Option<&'static str>,
    pub without_tokens: String,
}

impl Credentials {
    pub fn find(user_home: &Path) -> Self {
        let found = |places: &str| {
            let paths = places.split_whitespace().flat_map(|place| paths_of(place, user_home));
            Vec::from_iter(paths.filter_map(|path| path.canonicalize().ok()))
        };
        // A variable is often set to /dev/null to say that there is no such file.
        let stores =
            |places| Vec::from_iter(found(places).into_iter().filter(|it| it.is_file() || it.is_dir()));
        let browsers = BROWSERS.iter().flat_map(|name| paths_of(&format!("$CONFIG/{name}"), user_home));
        let settings = SETTINGS.iter().flat_map(|&(places, variable)| {
            stores(places).into_iter().filter_map(move |file| {
                let text = ddc_document::read_if_sound(&file)?;
                let without_tokens = without_tokens(&text);
                (without_tokens != text).then_some(SettingsWithTokens { file, variable, without_tokens })
            })
        });
        let is_socket = |path: &PathBuf| path.metadata().is_ok_and(|found| found.file_type().is_socket());
        Self {
            for_installers: stores(FOR_INSTALLERS),
            others: [stores(OTHERS), stores(BROWSERS_ELSEWHERE), super::existing(browsers)].concat(),
            settings: settings.collect(),
            sockets: found(SOCKETS).into_iter().filter(is_socket).collect(),
        }
    }
}

fn paths_of(place: &str, user_home: &Path) -> Vec<PathBuf> {
    let named_by = |variable: &str| {
        let value = env::var(variable).unwrap_or_default();
        Vec::from_iter(
            env::split_paths(value.trim_start_matches("unix://")).filter(|path| path.is_absolute()),
        )
    };
    let usual = |variable, folder| {
        let on_macos = cfg!(target_os = "macos").then_some("Library/Application Support");
        let folders = on_macos.into_iter().chain([folder]).map(|folder| user_home.join(folder));
        Vec::from_iter(folders.chain(named_by(variable)))
    };
    let (start, rest) = place.split_once('/').unwrap_or((place, ""));
    let folders = match start {
        "" => vec!["/".into()],
        "~" => vec![user_home.to_owned()],
        "$CONFIG" => usual("XDG_CONFIG_HOME", ".config"),
        "$DATA" => usual("XDG_DATA_HOME", ".local/share"),
        variable => named_by(&variable[1..]),
    };
    folders.into_iter().map(|folder| folder.iter().chain(Path::new(rest)).collect()).collect()
}

/// For INI, TOML, YAML and XML. A value that only names a variable is no token, and stays.
fn without_tokens(settings: &str) -> String {
    let text = pattern!(r#"(https?://)[^\s/@"'${]+@"#).replace_all(settings, "$1");
    let text = pattern!(
        r"(<(?:password|passphrase|httpHeaders)>)(?:[^<$][^<]*|\s*<property>(?s:.*?)</property>\s*)+(</)"
    )
    .replace_all(&text, "$1$2");
    let text = pattern!(r#"((?:token|password) *= *")[^"$][^"]*("[^\n]*\})"#).replace_all(&text, "$1$2");
    let holds_one = |line: &&str| {
        let setting = pattern!(r#"^[\s#;]*(?:<add key=")?"?(\S*?)"?(?:\s*=|: | value=| ")\s*["']?(.*)"#);
        setting.captures(line).is_some_and(|found| {
            let (name, value) = (&found[1], found[2].trim_end());
            // Bundler's names are hosts, and git's signing key is a public one.
            let is_login = name.ends_with("AuthIdent")
                || name.starts_with("BUNDLE_") && name.contains("__") && value.contains(':');
            let is_harmless = value.starts_with(['$', '{', '%'])
                || ["", "true", "false"].contains(&value)
                || ["signingkey", "signingKey", "helper", "credential-provider"].contains(&name);
            !is_harmless && (is_login || ddc_redact::is_secret_variable(name, value))
        })
    };
    text.split_inclusive('\n').filter(|line| !holds_one(line)).collect()
}

#[cfg(test)]
mod tests {
    use super::without_tokens;

    #[test]
    fn tokens_go_and_other_settings_stay() {
        for (settings, expected) in [
            (
                "@a:registry=https://r.example/\n//r.example/:_authToken=t0k\n_auth = dTpw\n",
                "@a:registry=https://r.example/\n",
            ),
            ("index-url = https://me:pw@r.example/simple\n", "index-url = https://r.example/simple\n"),
            ("[url \"https://t0k@example.com/\"]\n", "[url \"https://example.com/\"]\n"),
            ("nodeLinker: pnp\nnpmAuthToken: t0k\nnpmAuthIdent: me:pw\n", "nodeLinker: pnp\n"),
            ("<id>a</id><password>pw</password>", "<id>a</id><password></password>"),
            ("org.gradle.caching=true\nnexusPassword=pw\n", "org.gradle.caching=true\n"),
            ("\"@a\" = { token = \"t0k\", url = \"u\" }\n", "\"@a\" = { token = \"\", url = \"u\" }\n"),
            ("<add key=\"ClearTextPassword\" value=\"pw\" />\n", ""),
            ("BUNDLE_JOBS: \"4\"\nBUNDLE_GEMS__EXAMPLE__COM: \"me:pw\"\n", "BUNDLE_JOBS: \"4\"\n"),
        ] {
            assert_eq!(without_tokens(settings), expected);
        }
        for settings in [
            "//r.example/:_authToken=${NPM_TOKEN}\nalways-auth=true\n",
            "<password>${env.PASSWORD}</password>",
            "[user]\n\tsigningkey = ABCD1234\n\temail = me@example.com\n[url \"ssh://git@example.com/\"]\n",
        ] {
            assert_eq!(without_tokens(settings), settings);
        }
    }
}
