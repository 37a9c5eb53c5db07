//! Hiding the user's credentials from children, and showing one to the child that needs it.

use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ddc_core::{Context, Result};

use super::credentials::{Credentials, SSH_AGENT};
use super::{Access, Policy, Sandbox, existing, longest_around, real};
use crate::{Job, Scratch};

/// What a sandbox knows of the credentials that it hides.
#[derive(Clone, Default)]
pub(super) struct Hidden {
    pub for_installers: Vec<PathBuf>,
    /// Where nothing can be mounted, a variable sends a tool from its settings to their copy.
    variables: Vec<(&'static str, PathBuf)>,
    _copies: Option<Rc<Scratch>>,
}

impl Sandbox {
    /// What lies in the workspace is the project's own, and is not hidden.
    pub(super) fn hide(&mut self, policy: &mut Policy, mut found: Credentials) -> Result<()> {
        let temporary = std::env::temp_dir();
        let can_hide = |path: &PathBuf| {
            !path.starts_with(&self.root) && !self.root.starts_with(path) && !temporary.starts_with(path)
        };
        found.settings.retain(|settings| can_hide(&settings.file));
        let mut hidden = Hidden { for_installers: found.for_installers, ..Hidden::default() };
        if !found.settings.is_empty() {
            let failed = "cannot copy settings without their tokens";
            fs::create_dir_all(&self.home).context(failed)?;
            Scratch::sweep_in(&self.home);
            let copies = Scratch::create_in(&self.home)?;
            for (number, settings) in found.settings.into_iter().enumerate() {
                let copy = copies.path().join(number.to_string());
                fs::write(&copy, settings.without_tokens).context(failed)?;
                hidden.variables.extend(settings.variable.map(|variable| (variable, settings.file.clone())));
                hidden.for_installers.push(settings.file.clone());
                policy.read_only.push(copy.clone());
                policy.replaced.push((settings.file, copy));
            }
            hidden._copies = Some(copies.into());
        }
        hidden.for_installers.retain(can_hide);
        let others = found.others.into_iter().filter(can_hide);
        policy.hidden.extend(existing(others.chain(hidden.for_installers.clone())));
        policy.sockets = existing(found.sockets);
        self.hidden = hidden;
        Ok(())
    }

    /// The same, for a child that may also read these paths. ddc's home stays hidden.
    pub fn showing(&self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut sandbox = self.clone();
        if let Some(policy) = &mut sandbox.policy {
            policy.show(paths, &self.home);
        }
        sandbox
    }

    /// Whether an installer may have failed for want of a token.
    pub fn hides_registry_logins(&self) -> bool {
        let is_hidden = |path| self.policy.as_ref().is_some_and(|policy| policy.hidden.contains(path));
        self.hidden.for_installers.iter().any(is_hidden)
    }

    /// A child that is handed a secret variable may use the file or the socket that it names.
    pub(super) fn lend_credentials<'a>(
        &self,
        mut job: Job<'a>,
        access: Access,
        policy: &mut Policy,
    ) -> Job<'a> {
        if access == Access::Download {
            policy.show(self.hidden.for_installers.clone(), &self.home);
            job = std::env::var_os(SSH_AGENT).into_iter().fold(job, |job, socket| job.env(SSH_AGENT, socket));
        }
        let variables =
            job.environment().0.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
        let named = variables
            .filter(|(name, value)| value.starts_with('/') && ddc_redact::is_secret_variable(name, ""));
        policy.show(named.map(|(_, path)| PathBuf::from(path)).filter(|path| !path.is_dir()), &self.home);
        let copy_of = |file: &Path| policy.replaced.iter().find(|(replaced, _)| replaced == file);
        let is_in_use = |(variable, file): &&(&str, PathBuf)| {
            job.environment().get(variable).is_none_or(|named| real(named.as_ref()) == *file)
        };
        Vec::from_iter(self.hidden.variables.iter().rev().filter(|_| !policy.may_mount).filter(is_in_use))
            .into_iter()
            .filter_map(|(variable, file)| Some((variable, &copy_of(file)?.1)))
            .fold(job, |job, (variable, copy)| job.env(variable, copy))
    }
}

impl Policy {
    pub(super) fn show(&mut self, paths: impl IntoIterator<Item = PathBuf>, ddc_home: &Path) {
        for path in existing(paths).into_iter().filter(|path| !path.starts_with(ddc_home)) {
            self.hidden.retain(|hidden| !hidden.starts_with(&path) || hidden == ddc_home);
            self.sockets.retain(|socket| !socket.starts_with(&path));
            self.replaced.retain(|(file, _)| !file.starts_with(&path));
            if self.hides(&path) {
                self.read_only.push(path);
            }
        }
    }

    pub(super) fn hides(&self, path: &Path) -> bool {
        let shown = longest_around(path, &self.writable).max(longest_around(path, &self.read_only));
        longest_around(path, &self.hidden).is_some_and(|hidden| Some(hidden) >= shown)
            || self.sockets.iter().any(|socket| socket == path)
    }
}
