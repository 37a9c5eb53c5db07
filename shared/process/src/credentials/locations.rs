//! Where the usual tools keep credentials, and which of those places an installer needs.

use std::env;
use std::path::{Path, PathBuf};

use super::token_free::SettingsFormat::{self, Git, Lines, Toml};

// Each location starts with `/`, with `~`, or with a variable. `$CONFIG` and `$DATA` stand for the user's folders for
// configuration and for data.

/// The logins of package registries and git hosts, which an installer needs.
const FOR_INSTALLERS: &str = "
    ~/.ssh ~/.netrc $NETRC ~/.git-credentials $CONFIG/git/credentials
    $CONFIG/gh/hosts.yml $GH_CONFIG_DIR/hosts.yml $CONFIG/glab-cli $CONFIG/hub $CONFIG/tea
    ~/.cargo/credentials ~/.cargo/credentials.toml $CARGO_HOME/credentials $CARGO_HOME/credentials.toml
    $CONFIG/pypoetry/auth.toml $DATA/uv/credentials $DATA/python_keyring ~/.gem/credentials $DATA/gem/credentials
    ~/.composer/auth.json $CONFIG/composer/auth.json ~/.m2/settings-security.xml ~/.ivy2/.credentials ~/.sbt/.credentials
    $CONFIG/dart/pub-tokens.json ~/.terraform.d/credentials.tfrc.json ~/.terraformrc
    ~/.hex/hex.config $HEX_HOME/hex.config $CONFIG/hex/hex.config $CONFIG/rebar3/hex.config ~/.ansible/galaxy_token";
const OTHERS: &str = "
    ~/.pypirc ~/.gnupg $GNUPGHOME ~/.password-store $DATA/keyrings $DATA/kwalletd $CONFIG/op $CONFIG/sops/age ~/.vault-token
    ~/.aws $AWS_SHARED_CREDENTIALS_FILE $AWS_WEB_IDENTITY_TOKEN_FILE ~/.boto ~/.s3cfg $CONFIG/rclone
    $CONFIG/gcloud $CLOUDSDK_CONFIG $GOOGLE_APPLICATION_CREDENTIALS $CONFIG/configstore/firebase-tools.json
    ~/.azure $AZURE_CONFIG_DIR $AZURE_FEDERATED_TOKEN_FILE ~/.oci $CONFIG/doctl $CONFIG/hcloud ~/.fly/config.yml
    $CONFIG/.wrangler/config $DATA/com.vercel.cli $CONFIG/netlify ~/.pulumi/credentials.json $CONFIG/github-copilot
    ~/.docker/config.json $DOCKER_CONFIG/config.json $CONFIG/containers/auth.json $XDG_RUNTIME_DIR/containers/auth.json
    ~/.kube $KUBECONFIG $CONFIG/helm/registry $CONFIG/helm/repositories.yaml /run/secrets
    ~/.minikube $MINIKUBE_HOME/.minikube ~/.talos $CONFIG/argocd $CONFIG/stripe ~/.supabase/access-token
    ~/.pgpass $PGPASSFILE ~/.pg_service.conf ~/.my.cnf ~/.mylogin.cnf ~/.mongodb ~/.dbt/profiles.yml ~/.databrickscfg ~/.snowflake
    ~/.cache/huggingface/token ~/.cache/huggingface/stored_tokens $HF_HOME/token $HF_HOME/stored_tokens ~/.kaggle";
/// People often type secrets into these files.
const TYPED_INTO: &str = "
    ~/.env ~/.env.local ~/.envrc ~/.secrets $HISTFILE ~/.history ~/.sh_history ~/.ash_history ~/.bash_history ~/.bash_sessions
    ~/.zsh_history ~/.zhistory ~/.histfile ~/.zsh_sessions $ZDOTDIR/.zsh_history $DATA/fish/fish_history $DATA/atuin
    $CONFIG/nushell/history.txt ~/.python_history ~/.node_repl_history ~/.psql_history ~/.mysql_history ~/.rediscli_history";
/// A browser's other release channels add one of these to the name of its folder.
const CHANNELS: &[&str] = if cfg!(target_os = "macos") {
    &["", " Beta", " Dev", " Canary", "Next", "GX"]
} else {
    &["", "-beta", "-dev", "-unstable", "-canary", "-developer"]
};
/// The folders in `$CONFIG` that hold a browser's profiles.
const BROWSERS: [&str; 10] = [
    "opera",
    "com.operasoftware.Opera",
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
    ~/.var/app/org.mozilla.firefox ~/.var/app/com.google.Chrome ~/.var/app/org.chromium.Chromium
    ~/snap/opera ~/snap/brave ~/.var/app/com.brave.Browser ~/.var/app/com.microsoft.Edge ~/.var/app/com.opera.Opera";
/// Installers need these files for their settings, and each may hold a token too. The variable, if there is one,
/// makes the tool read another file.
const SETTINGS: [(&str, SettingsFormat, Option<&str>); 10] = [
    ("$NPM_CONFIG_USERCONFIG $npm_config_userconfig ~/.npmrc", Lines, Some("NPM_CONFIG_USERCONFIG")),
    ("$PIP_CONFIG_FILE $CONFIG/pip/pip.conf ~/.pip/pip.conf", Lines, Some("PIP_CONFIG_FILE")),
    ("$GIT_CONFIG_GLOBAL ~/.gitconfig $CONFIG/git/config", Git, Some("GIT_CONFIG_GLOBAL")),
    ("~/.bundle/config", Lines, Some("BUNDLE_USER_CONFIG")),
    ("$CONFIG/pnpm/rc $CONFIG/pnpm/auth.ini ~/.yarnrc ~/.yarnrc.yml", Lines, None),
    ("~/.condarc ~/.conda/.condarc $CONFIG/conda/.condarc $CONDARC ~/.mambarc", Lines, None),
    ("~/.cargo/config ~/.cargo/config.toml $CARGO_HOME/config $CARGO_HOME/config.toml", Toml, None),
    ("$CONFIG/uv/uv.toml ~/.bunfig.toml $CONFIG/.bunfig.toml", Toml, None),
    ("~/.m2/settings.xml ~/.gradle/gradle.properties $GRADLE_USER_HOME/gradle.properties", Lines, None),
    ("~/.nuget/NuGet/NuGet.Config $CONFIG/NuGet/NuGet.Config $CONFIG/NuGet/nuget.config", Lines, None),
];
const SOCKETS: &str = "
    $SSH_AUTH_SOCK ~/.1password/agent.sock $XDG_RUNTIME_DIR/ssh-agent.socket $XDG_RUNTIME_DIR/openssh_agent
    $XDG_RUNTIME_DIR/keyring/ssh $XDG_RUNTIME_DIR/gcr/ssh $XDG_RUNTIME_DIR/gnupg/S.gpg-agent.ssh
    $DOCKER_HOST /var/run/docker.sock $XDG_RUNTIME_DIR/docker.sock ~/.docker/run/docker.sock ~/.docker/desktop/docker.sock
    ~/.colima/default/docker.sock /run/containerd/containerd.sock /run/podman/podman.sock $XDG_RUNTIME_DIR/podman/podman.sock";

/// The paths at which this user could have credentials. Most of them do not exist.
pub struct CredentialLocations {
    pub for_installers: Vec<PathBuf>,
    pub others: Vec<PathBuf>,
    pub settings: Vec<SettingsLocation>,
    pub sockets: Vec<PathBuf>,
}

pub struct SettingsLocation {
    pub file: PathBuf,
    pub format: SettingsFormat,
    /// The variable that makes the tool read another file.
    pub variable: Option<&'static str>,
}

impl CredentialLocations {
    pub fn of_user(user_home: &Path) -> Self {
        let paths =
            |list: &str| Vec::from_iter(list.split_whitespace().flat_map(|it| paths_of(it, user_home)));
        let browsers = BROWSERS
            .iter()
            .flat_map(|name| CHANNELS.iter().map(move |channel| format!("$CONFIG/{name}{channel}")))
            .flat_map(|location| paths_of(&location, user_home));
        let settings = SETTINGS.iter().flat_map(|&(list, format, variable)| {
            paths(list).into_iter().map(move |file| SettingsLocation { file, format, variable })
        });
        Self {
            for_installers: paths(FOR_INSTALLERS),
            others: [OTHERS, TYPED_INTO, BROWSERS_ELSEWHERE]
                .into_iter()
                .flat_map(paths)
                .chain(browsers)
                .collect(),
            settings: settings.collect(),
            sockets: paths(SOCKETS),
        }
    }
}

/// Expands one location. A variable may name several paths, or none.
fn paths_of(location: &str, user_home: &Path) -> Vec<PathBuf> {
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
    let (start, rest) = location.split_once('/').unwrap_or((location, ""));
    let folders = match start {
        "" => vec!["/".into()],
        "~" => vec![user_home.to_owned()],
        "$CONFIG" => usual("XDG_CONFIG_HOME", ".config"),
        "$DATA" => usual("XDG_DATA_HOME", ".local/share"),
        variable => named_by(&variable[1..]),
    };
    folders.into_iter().map(|folder| folder.iter().chain(Path::new(rest)).collect()).collect()
}
