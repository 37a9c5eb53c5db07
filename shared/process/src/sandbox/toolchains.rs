//! Where the usual tools are installed.

use std::env;
use std::path::{Path, PathBuf};

const TOOLCHAINS: [&str; 13] = [
    ".local/share/claude",
    ".rustup",
    ".nvm",
    ".volta",
    ".pyenv",
    ".rbenv",
    ".sdkman",
    ".asdf",
    ".local/lib",
    ".local/share/mise",
    ".local/share/uv",
    ".cargo/config.toml",
    ".gitconfig",
];

/// Returns the programs and their libraries, which stay readable when the strict form hides the user's home.
pub fn find(user_home: &Path) -> Vec<PathBuf> {
    let on_path =
        Vec::from_iter(env::var_os("PATH").iter().flat_map(env::split_paths).chain(env::current_exe()));
    let beside = on_path
        .iter()
        .filter(|folder| folder.ends_with("bin"))
        .flat_map(|bin| ["lib", "libexec", "pyvenv.cfg"].map(|name| bin.with_file_name(name)));
    let known = TOOLCHAINS.iter().map(|name| user_home.join(name));
    beside
        .chain(on_path.clone())
        .chain(known)
        .filter(|path| path.starts_with(user_home) && path != user_home)
        .collect()
}
