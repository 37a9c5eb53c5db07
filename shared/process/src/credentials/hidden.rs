//! Finding the credentials that the user has now, and hiding them in a child's policy.

use std::cell::{OnceCell, Ref, RefCell};
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use ddc_core::{Context, Result};
use ddc_text::pattern;
use ddc_text::pattern::Captures;
use tracing::debug;

use super::locations::CredentialLocations;
use super::token_free::{SettingsFormat, without_tokens};
use super::watched::WatchedPaths;
use crate::paths::{existing, expand_home, is_within};
use crate::policy::Policy;
use crate::scratch::Scratch;

/// Git gives up at this depth too, which also ends a circle of includes.
const DEEPEST_INCLUDE: u8 = 10;

/// The user may log in somewhere while a goal runs, so the locations are looked at again before each child.
pub struct HiddenCredentials {
    locations: CredentialLocations,
    workspace: PathBuf,
    ddc_home: PathBuf,
    /// The paths that ddc's settings open to children.
    opened: Vec<PathBuf>,
    copies_folder: OnceCell<Scratch>,
    found: RefCell<FoundCredentials>,
}

#[derive(Default)]
struct FoundCredentials {
    stores: Vec<CredentialStore>,
    copies: Vec<TokenFreeCopy>,
    sockets: Vec<PathBuf>,
    watched: WatchedPaths,
}

struct CredentialStore {
    path: PathBuf,
    /// The folder whose link leads to the path, or else the path itself. Opening that folder opens the path too.
    reached_from: PathBuf,
    is_for_installers: bool,
}

struct TokenFreeCopy {
    original: PathBuf,
    copy: PathBuf,
    variable: Option<&'static str>,
}

impl HiddenCredentials {
    pub fn find(user_home: &Path, workspace: &Path, ddc_home: &Path, opened: Vec<PathBuf>) -> Result<Self> {
        let credentials = Self {
            locations: CredentialLocations::of_user(user_home),
            workspace: workspace.to_owned(),
            ddc_home: ddc_home.to_owned(),
            opened,
            copies_folder: OnceCell::new(),
            found: RefCell::default(),
        };
        let (found, copied) = credentials.scan();
        credentials.found.replace(found);
        copied.map(|()| credentials)
    }

    /// Hides every credential but those in `shown` and those that the settings open.
    pub fn hide(&self, policy: &mut Policy, shown: &[PathBuf]) {
        let (found, opened) = (self.current(), [&self.opened[..], shown].concat());
        let is_hidden = |path: &PathBuf| !is_within(path, &opened);
        let stores =
            found.stores.iter().filter(|store| is_hidden(&store.path) && is_hidden(&store.reached_from));
        let hidden = existing(stores.map(|store| store.path.clone()));
        policy.hidden.extend(hidden.clone());
        policy.sockets.extend(found.sockets.iter().filter(|socket| is_hidden(socket)).cloned());
        for TokenFreeCopy { original, copy, .. } in &found.copies {
            policy.read_only.push(copy.clone());
            policy.replaced.extend(is_hidden(original).then(|| (original.clone(), copy.clone())));
        }
        policy.show(opened.iter().filter(|path| is_within(path, &hidden)).cloned(), &self.ddc_home);
    }

    /// The hidden files and folders that hold the logins of registries and git hosts.
    pub fn for_installers(&self) -> Vec<PathBuf> {
        let found = self.current();
        let stores = found.stores.iter().filter(|store| store.is_for_installers);
        existing(
            stores
                .filter(|store| !is_within(&store.reached_from, &self.opened))
                .map(|store| store.path.clone()),
        )
    }

    /// Returns each variable that can send a tool to the copy of its settings, with the file that the copy replaces.
    /// A tool's preferred file comes first.
    pub fn redirections(&self) -> Vec<(&'static str, PathBuf)> {
        self.found
            .borrow()
            .copies
            .iter()
            .filter_map(|copy| Some((copy.variable?, copy.original.clone())))
            .collect()
    }

    fn current(&self) -> Ref<'_, FoundCredentials> {
        if self.found.borrow().watched.may_have_changed() {
            let (found, copied) = self.scan();
            if let Err(error) = copied {
                debug!("Some settings are hidden with no copy in their place: {}.", error.message);
            }
            self.found.replace(found);
        }
        self.found.borrow()
    }

    /// The result says whether every copy could be written. A file with tokens is hidden either way.
    fn scan(&self) -> (FoundCredentials, Result<()>) {
        let (mut found, mut copied) = (FoundCredentials::default(), Result::Ok(()));
        for (locations, is_for_installers) in
            [(&self.locations.for_installers, true), (&self.locations.others, false)]
        {
            for location in locations {
                let Some(store) =
                    found.watched.watch(location).filter(|path| is_a_store(path) && self.can_hide(path))
                else {
                    continue;
                };
                for path in
                    linked_files(&store).into_iter().filter(|path| self.can_hide(path)).chain([store.clone()])
                {
                    found.stores.push(CredentialStore {
                        path,
                        reached_from: store.clone(),
                        is_for_installers,
                    });
                }
            }
        }
        for settings in &self.locations.settings {
            let copy = self.copy_settings(&settings.file, settings.format, settings.variable, 0, &mut found);
            copied = copied.and(copy.map(drop));
        }
        let sockets =
            existing(self.locations.sockets.iter().filter_map(|location| found.watched.watch(location)));
        let is_socket = |path: &PathBuf| path.metadata().is_ok_and(|it| it.file_type().is_socket());
        found.sockets = sockets.into_iter().filter(is_socket).collect();
        (found, copied)
    }

    /// If the file holds a token, hides it and returns the path of a copy that holds none.
    fn copy_settings(
        &self,
        file: &Path,
        format: SettingsFormat,
        variable: Option<&'static str>,
        depth: u8,
        found: &mut FoundCredentials,
    ) -> Result<Option<PathBuf>> {
        let is_hidden = |path: &PathBuf| self.can_hide(path) && !is_within(path, &self.opened);
        let Some(original) = found.watched.watch(file).filter(is_hidden) else { return Ok(None) };
        if let Some(known) = found.copies.iter().find(|known| known.original == original) {
            return Ok(Some(known.copy.clone()));
        }
        let Some(text) = ddc_document::read_regular_file(&original) else { return Ok(None) };
        let mut token_free = without_tokens(&text, format);
        let mut has_tokens = token_free != text;
        if format == SettingsFormat::Git && depth < DEEPEST_INCLUDE {
            // Git fails on an include that it cannot read, so the copy must name the included file's copy.
            token_free = replace_includes(&token_free, file, |included| {
                let copy = self.copy_settings(&included, format, None, depth + 1, found);
                has_tokens |= !matches!(copy, Ok(None));
                copy.map_or("/dev/null".into(), |copy| copy.unwrap_or(included))
            });
        }
        if !has_tokens {
            return Ok(None);
        }
        let (path, reached_from) = (original.clone(), original.clone());
        found.stores.push(CredentialStore { path, reached_from, is_for_installers: true });
        let copy = self.write_copy(&original, &token_free)?;
        found.copies.push(TokenFreeCopy { original, copy: copy.clone(), variable });
        Ok(Some(copy))
    }

    /// A copy is named after its contents, so one that a running child reads never changes.
    fn write_copy(&self, original: &Path, text: &str) -> Result<PathBuf> {
        let failed = "cannot copy settings without their tokens";
        let folder = match self.copies_folder.get() {
            Some(folder) => folder,
            None => {
                fs::create_dir_all(&self.ddc_home).context(failed)?;
                Scratch::sweep_in(&self.ddc_home);
                let folder = Scratch::create_in(&self.ddc_home)?;
                self.copies_folder.get_or_init(|| folder)
            }
        };
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((original, text));
        let copy = folder.path().join(format!("{hash:x}"));
        if !copy.metadata().is_ok_and(|written| written.len() == text.len() as u64) {
            debug!("{} holds a token, so children get a copy without it.", original.display());
            fs::write(&copy, text).context(failed)?;
        }
        Ok(copy)
    }

    /// What lies in the workspace is the project's own. A folder around the workspace or the temporary folder is needed.
    fn can_hide(&self, path: &Path) -> bool {
        !path.starts_with(&self.workspace)
            && !self.workspace.starts_with(path)
            && !std::env::temp_dir().starts_with(path)
    }
}

/// A variable is often set to `/dev/null` to say that there is no such file, and `~/.env` can be a virtual environment.
fn is_a_store(path: &Path) -> bool {
    path.is_file() || path.is_dir() && !path.join("pyvenv.cfg").exists()
}

/// Returns the user's own files that the links in a folder lead to, as a manager of dotfiles makes them. Programs are
/// left out.
fn linked_files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let links = entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()))
        .map(|entry| entry.path());
    let user = rustix::process::geteuid().as_raw();
    let is_own_data =
        |found: fs::Metadata| found.is_file() && found.uid() == user && found.mode() & 0o001 == 0;
    existing(links.filter(|link| link.metadata().is_ok_and(is_own_data)))
}

/// Replaces the path in each `[include]` and `[includeIf]` of a git configuration. `replace` is given the full path.
fn replace_includes(config: &str, file: &Path, mut replace: impl FnMut(PathBuf) -> PathBuf) -> String {
    let (mut rewritten, mut is_in_include) = (String::new(), false);
    for line in config.split_inclusive('\n') {
        if let Some(section) = line.trim_start().strip_prefix('[') {
            is_in_include = section.to_ascii_lowercase().starts_with("include");
        }
        if !is_in_include {
            rewritten += line;
            continue;
        }
        let path = pattern!(r#"(?i)((?:^|\])\s*path\s*=\s*)(?:"([^"]*)"|([^#;\n]*[^#;\s]))"#);
        rewritten += &path.replace(line, |found: &Captures<'_>| {
            let written = found.get(2).or(found.get(3)).map_or("", |path| path.as_str());
            let included = file.with_file_name("").join(expand_home(written.as_ref()));
            format!("{}{}", &found[1], serde_json::json!(replace(included).to_string_lossy()))
        });
    }
    rewritten
}
