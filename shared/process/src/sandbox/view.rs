//! Confining a child to a view, which is a private copy of a project. Where the host allows overlays, the child sees
//! the view at the project's own path.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use ddc_core::{Context, Result};

use super::caches::{CACHE_HOME, GO_PROXIES, ToolCache};
use crate::environment::Environment;
use crate::layout::{Overlay, ViewLayout};
use crate::policy::{Access, Policy};
use crate::relocation::Relocation;

/// This link leads to the worker's caches or to the checks', so that a build finds its packages at one path for both.
const CURRENT: &str = "current";
const WORKER: &str = "worker";
/// Checks have caches of their own, so that nothing a worker did to a cache makes them pass.
const CHECKS: &str = "checks";

/// How a view and its caches are shown to children on this host.
#[derive(Clone)]
pub struct ViewMapping {
    pub layout: ViewLayout,
    /// The path at which children see the view.
    pub root: PathBuf,
    /// Turns the paths that ddc or the user gives into the paths that a child must use.
    pub relocation: Relocation,
    caches: Vec<ToolCache>,
    has_overlays: bool,
    /// These variables send tools to the view's own caches.
    variables: Vec<(&'static str, OsString)>,
}

impl ViewMapping {
    /// Without overlays, this also creates the view's copies of the caches.
    pub fn prepare(layout: ViewLayout, caches: Vec<ToolCache>, has_overlays: bool) -> Result<Self> {
        let root = layout.original.as_ref().filter(|_| has_overlays).unwrap_or(&layout.tree).clone();
        let (mut relocation, mut variables) = (Relocation::default(), Vec::new());
        if let Some(original) = &layout.original {
            relocation = relocation.and(if has_overlays { &layout.tree } else { original }, &root);
        }
        for cache in &caches {
            if !has_overlays {
                let create_private_copy = |owner| {
                    cache.create_private_copy(&layout.caches.join(owner).join(cache.name()), &layout.tree)
                };
                [WORKER, CHECKS]
                    .into_iter()
                    .try_for_each(create_private_copy)
                    .context("cannot make a view's own caches")?;
                variables
                    .extend(cache.variables(&layout.caches.join(CURRENT).join(cache.name()), &layout.tree));
            } else if cache.must_be_named() {
                variables.extend(cache.variables(&cache.folder, &layout.tree));
            }
        }
        Ok(Self { layout, root, relocation, caches, has_overlays, variables })
    }

    pub fn edited_caches(&self) -> Option<PathBuf> {
        let own = self.layout.caches.join(WORKER);
        let part_at = |cache: &ToolCache, part: &str| {
            let folder = own.join(cache.name()).join(part);
            if self.has_overlays { Overlay::upper(&folder) } else { folder }
        };
        self.caches.iter().any(|cache| cache.was_edited(|part| part_at(cache, part))).then_some(own)
    }

    /// Lets a child write its own copy of each cache, and adds the view's mounts.
    pub fn add_to(&self, policy: &mut Policy, access: Access) {
        let parts =
            self.caches.iter().flat_map(|cache| cache.parts().map(move |(name, path)| (cache, name, path)));
        let parts = parts.filter(|(.., path)| path.exists());
        let (mut layout, own) = (self.layout.clone(), self.layout.caches.join(owner(access)));
        if self.has_overlays {
            layout.overlays.retain(|overlay| overlay.layer.exists());
            let all = self.caches.iter().find(|cache| cache.is_cache_home());
            let needs_its_own = |(cache, _, path): &(&ToolCache, _, PathBuf)| {
                cache.is_cache_home() || all.is_none_or(|all| !path.starts_with(&all.folder))
            };
            for (cache, name, path) in parts.filter(needs_its_own) {
                let lower = Vec::from_iter((!cache.starts_empty(name)).then(|| path.clone()));
                policy.writable.push(path.clone());
                layout.overlays.push(Overlay { at: path, lower, layer: own.join(cache.name()).join(name) });
            }
            policy.view = Some(layout);
        } else {
            policy.read_only.extend(
                parts.map(|(.., path)| path).chain(layout.borrowed.into_iter().map(|(_, source)| source)),
            );
            policy.writable.extend(own.exists().then_some(own));
        }
    }

    /// Sends the tools of a child that is about to start to its own caches.
    pub fn select_caches(&self, access: Access, mut environment: Environment) -> Environment {
        let link = self.layout.caches.join(CURRENT);
        let is_selected = || fs::read_link(&link).is_ok_and(|target| *target == *owner(access));
        if !self.has_overlays && !self.caches.is_empty() && !is_selected() {
            let _ = fs::remove_file(&link);
            let _ = symlink(owner(access), &link);
        }
        for (name, value) in &self.variables {
            let value = match (*name, environment.get(name)) {
                // An agent CLI may have been given a cache folder of its own, which it keeps.
                (CACHE_HOME, _) if !environment.is_inherited(name) => continue,
                // The user's module cache is listed first, and the child's own proxies replace the default ones.
                (GO_PROXIES, Some(proxies)) => {
                    format!("{},{proxies}", value.to_string_lossy().split(',').next().unwrap_or_default())
                        .into()
                }
                _ => value.clone(),
            };
            environment = environment.with(name, value);
        }
        environment
    }
}

/// Maps the user's caches to a view's copies of them, which lie in `copies`.
pub fn cache_relocation(caches: &[ToolCache], copies: &Path) -> Relocation {
    caches.iter().filter(|cache| !cache.is_cache_home()).fold(Relocation::default(), |relocation, cache| {
        relocation.and(&cache.folder, &copies.join(CURRENT).join(cache.name()))
    })
}

fn owner(access: Access) -> &'static str {
    if matches!(access, Access::Check | Access::Setup | Access::Download) { CHECKS } else { WORKER }
}
