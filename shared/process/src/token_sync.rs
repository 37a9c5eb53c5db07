//! Keeps the tokens of a login the same in the user's own file and in a child's copy of it.
//!
//! A refresh token works once, so one that only the copy holds must not be lost. The work is done by this same
//! executable started again, which outlives a ddc that is killed.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, SystemTime};
use std::{fs, thread};

use ddc_core::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::own_executable;

pub(crate) const NAME: &str = "ddc-token-sync";
const INTERVAL: Duration = Duration::from_millis(10);
/// A child outlives a killed ddc until its supervisor has ended it.
const LINGER: Duration = Duration::from_secs(3);
/// These are the only fields that a child may change. The rest of a login can say where its tokens are sent.
const TOKENS: [&str; 7] =
    ["access", "refresh", "access_token", "refresh_token", "id_token", "accessToken", "refreshToken"];
const EXPIRIES: [&str; 4] = ["expires", "expires_at", "expiresAt", "expiry_date"];

/// Once this is dropped, the user's file has the copy's last tokens.
pub struct TokenSync(Child);

/// The syncing process runs in the copy's folder and uses relative paths there, so a child cannot redirect it by
/// swapping that folder for a link.
#[derive(Serialize, Deserialize)]
struct SyncedLogin {
    users_file: PathBuf,
    copy: PathBuf,
    /// A CLI creates a lock folder while it renews a token. These are the user's lock folder and the child's.
    locks: Option<[PathBuf; 2]>,
    /// The user's login, as the copy last had it.
    shared: Value,
}

impl TokenSync {
    /// Copies the login `name` into `folder`, and keeps the two in step. Returns `None` if the user has no such login.
    pub fn start(users_folder: &Path, folder: &Path, name: &str, lock: Option<&str>) -> Result<Option<Self>> {
        let Ok(users_file) = users_folder.join(name).canonicalize() else { return Ok(None) };
        let Some(shared) = read(&users_file) else { return Ok(None) };
        replace_secret_file(&folder.join(name), &shared.to_string())?;
        let locks = lock.map(|lock| [users_folder.join(lock), lock.into()]);
        let login = SyncedLogin { users_file, copy: name.into(), locks, shared };
        let start = || {
            let mut command = own_executable::command(NAME)?;
            command.current_dir(folder).env_clear().process_group(0);
            let child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
            let mut sync = Self(child);
            sync.send_line(&serde_json::to_string(&login)?).map(|()| Some(sync))
        };
        start().context("cannot start the process that saves a renewed login")
    }

    fn send_line(&mut self, line: &str) -> io::Result<()> {
        self.0.stdin.iter_mut().try_for_each(|stdin| writeln!(stdin, "{line}"))
    }
}

impl Drop for TokenSync {
    fn drop(&mut self) {
        let _ = self.send_line("stop");
        let _ = self.0.wait();
    }
}

/// Runs the syncing process. The first line of its stdin describes the login, and a second line stops it.
pub(crate) fn serve() -> io::Result<()> {
    let mut login: SyncedLogin =
        serde_json::from_str(&io::stdin().lines().next().unwrap_or(Ok(String::new()))?)?;
    let (stop, stop_requests) = mpsc::channel();
    thread::spawn(move || {
        if io::stdin().lines().next().is_none() {
            thread::sleep(LINGER);
        }
        stop.send(())
    });
    let mut mirrored = None;
    loop {
        let is_last = stop_requests.recv_timeout(INTERVAL) != Err(RecvTimeoutError::Timeout);
        // Whoever waits for a lock must find the new tokens when it gets it.
        let released = mirrored.take_if(|lock: &mut MirroredLock| is_last || !lock.original.exists());
        login.sync();
        drop(released);
        if is_last {
            return Ok(());
        }
        mirrored = mirrored.or_else(|| MirroredLock::take(login.locks.as_ref()?));
    }
}

impl SyncedLogin {
    /// A write that fails is tried again the next time.
    fn sync(&mut self) {
        let Some(users) = read(&self.users_file) else { return };
        let mut merged = users.clone();
        take_renewed(&mut merged, &self.shared, &read(&self.copy).unwrap_or_default());
        let save = |file| replace_secret_file(file, &merged.to_string()).is_ok();
        if (merged == users || save(&self.users_file)) && (users == self.shared || save(&self.copy)) {
            self.shared = merged;
        }
    }
}

/// A lock that is held on one side for as long as a CLI holds it on the other.
struct MirroredLock {
    original: PathBuf,
    mirror: PathBuf,
    made_at: Option<SystemTime>,
}

impl MirroredLock {
    fn take([users, childs]: &[PathBuf; 2]) -> Option<Self> {
        let (original, mirror) = [(users, childs), (childs, users)].into_iter().find(|it| it.0.exists())?;
        fs::create_dir(mirror).ok()?;
        Some(Self { original: original.clone(), mirror: mirror.clone(), made_at: modified(mirror) })
    }
}

impl Drop for MirroredLock {
    fn drop(&mut self) {
        // A CLI takes over a lock that has been held for long, and that lock must then stay.
        if modified(&self.mirror) == self.made_at {
            let _ = fs::remove_dir(&self.mirror);
        }
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

fn read(file: &Path) -> Option<Value> {
    serde_json::from_str(&ddc_document::read_regular_file(file)?).ok().filter(Value::is_object)
}

/// Takes the copy's tokens for each login that the user has not changed meanwhile, if they are whole and last longer.
fn take_renewed(users: &mut Value, shared: &Value, copy: &Value) {
    let nested = |text: &Value| serde_json::from_str(text.as_str()?).ok().filter(Value::is_object);
    if let [Some(before), Some(shared), Some(copy)] = [&*users, shared, copy].map(nested) {
        let mut login = before.clone();
        take_renewed(&mut login, &shared, &copy);
        if login != before {
            *users = login.to_string().into();
        }
    }
    let expiry = |login: &Value| EXPIRIES.iter().find_map(|field| login[field].as_f64());
    let has = |login: &Value, field: &str| login[field].as_str().is_some_and(|token| !token.is_empty());
    let is_renewed = expiry(copy) > expiry(users)
        && TOKENS.iter().all(|field| users[field] == shared[field] && has(copy, field) >= has(users, field));
    for (field, value) in users.as_object_mut().into_iter().flatten() {
        if !TOKENS.contains(&&**field) && !EXPIRIES.contains(&&**field) {
            take_renewed(value, &shared[field], &copy[field]);
        } else if is_renewed && !copy[field].is_null() {
            *value = copy[field].clone();
        }
    }
}

/// Replaces a file atomically with one that only the user can read.
pub fn replace_secret_file(file: &Path, text: &str) -> Result<()> {
    let replace = || {
        let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
        draft.write_all(text.as_bytes()).and_then(|()| draft.as_file().sync_data())?;
        draft.persist(file).map(drop).map_err(|failure| failure.error)
    };
    replace().with_context(|| format!("cannot write {}", file.display()))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::take_renewed;

    #[test]
    fn only_whole_and_newer_tokens_replace_those_that_the_copy_was_given() {
        let login =
            |refresh: &str, expires: u32| json!({"refresh": refresh, "expires": expires, "url": "own"});
        let (given, renewed, replaced) = (login("given", 2), login("renewed", 4), login("another's", 3));
        for (users, copy, expected) in [
            (&given, json!({"refresh": "renewed", "expires": 4, "url": "planted", "more": 1}), &renewed),
            (&given, login("", 4), &given),
            (&given, json!({"expires": 4}), &given),
            (&given, login("spent", 1), &given),
            (&given, Value::Null, &given),
            (&replaced, renewed.clone(), &replaced),
        ] {
            let forms: [fn(&Value) -> Value; 3] =
                [Value::clone, |it| json!({"provider": it}), |it| json!({"entry": it.to_string()})];
            for form in forms {
                let mut merged = form(users);
                take_renewed(&mut merged, &form(&given), &form(&copy));
                assert_eq!(merged, form(expected), "{copy}");
            }
        }
    }
}
