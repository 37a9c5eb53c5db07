//! Confining a child to a view: a private copy of a tree, which it sees in the tree's place where the host allows that.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ddc_core::{Context, Result};
use serde::{Deserialize, Serialize};

use super::caches::Cache;
use super::{Access, Policy, Sandbox};
use crate::Relocation;

/// Leads to the caches of whoever runs now, so that a build finds its packages at one path for both.
const CURRENT: &str = "current";
const WORKER: &str = "worker";
const CHECKS: &str = "checks";

/// What a view is made of.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// Where its files are stored.
    pub tree: PathBuf,
    /// The folder that it stands for. With none, children know it by its own path.
    pub original: Option<PathBuf>,
    /// One whose layer has been removed since is not mounted.
    pub overlays: Vec<Overlay>,
    /// What links in it lead to: the path that they name, and the one that is shown there. Children can only read these.
    pub borrowed: Vec<(PathBuf, PathBuf)>,
    /// Folders that are emptied for children, so that what is borrowed can be mounted where ddc itself follows a link.
    pub covered: Vec<PathBuf>,
    /// Holds what children write to shared caches.
    pub caches: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Overlay {
    pub at: PathBuf,
    /// The topmost first.
    pub lower: Vec<PathBuf>,
    /// Holds what is written, and the system's own working folder.
    pub layer: PathBuf,
}

impl Overlay {
    pub fn upper(layer: &Path) -> PathBuf {
        layer.join("upper")
    }
}

/// A sandbox's view, with what follows from it.
#[derive(Clone)]
pub(super) struct Viewing {
    pub layout: Layout,
    /// From the paths that ddc or the user gives to those that a child must use.
    pub relocation: Relocation,
    pub variables: Vec<(&'static str, OsString)>,
}

impl Sandbox {
    /// Finds out whether views can be mounted whose files lie in this folder.
    pub async fn trying_overlays_in(mut self, folder: &Path) -> Self {
        if self.policy.as_ref().is_some_and(|policy| policy.may_mount)
            && let Ok(scratch) = crate::Scratch::create_in(folder)
            && let Ok(lower) = scratch.folder("lower")
        {
            let overlay = Overlay { at: lower.clone(), lower: vec![lower], layer: scratch.path().to_owned() };
            let view = Some(Layout { overlays: vec![overlay], ..Layout::default() });
            self.has_overlays =
                Self::run_nothing(Policy { may_mount: true, view, ..Policy::default() }).await.is_ok();
        }
        self
    }

    /// If not, a view has a path of its own, and copies of what would have been mounted in it.
    pub fn has_overlays(&self) -> bool {
        self.has_overlays
    }

    /// Whether checks are kept offline.
    pub fn is_strict(&self) -> bool {
        self.policy.as_ref().is_some_and(|policy| policy.strict)
    }

    /// For the children that work in a view. They cannot write this sandbox's own workspace.
    pub fn for_view(&self, layout: Layout) -> Result<Self> {
        let mounted_at = layout.original.as_ref().filter(|_| self.has_overlays);
        // ddc itself writes the layers of a project's overlays, which it may not do while they are mounted.
        let pool = (layout.overlays.is_empty() && layout.borrowed.is_empty()).then(Rc::default);
        let mut sandbox = Self { root: mounted_at.unwrap_or(&layout.tree).clone(), pool, ..self.clone() };
        sandbox.caches.retain(|cache| !cache.folder.starts_with(&self.root));
        let (mut relocation, mut variables) = (Relocation::default(), Vec::new());
        if let Some(original) = &layout.original {
            relocation =
                relocation.and(if self.has_overlays { &layout.tree } else { original }, &sandbox.root);
        }
        for cache in &sandbox.caches {
            if !self.has_overlays {
                let stand_in =
                    |owner| cache.stand_in(&layout.caches.join(owner).join(cache.name()), &layout.tree);
                [WORKER, CHECKS]
                    .into_iter()
                    .try_for_each(stand_in)
                    .context("cannot make a view's own caches")?;
                variables
                    .extend(cache.variables(&layout.caches.join(CURRENT).join(cache.name()), &layout.tree));
            } else if cache.must_be_named() {
                variables.extend(cache.variables(&cache.folder, &layout.tree));
            }
        }
        if let Some(policy) = sandbox.policy.as_mut().filter(|_| mounted_at.is_none()) {
            for paths in [&mut policy.hidden, &mut policy.read_only] {
                let is_in_the_view = |path: &&PathBuf| path.starts_with(&self.root) && **path != self.home;
                paths.extend(Vec::from_iter(
                    paths.iter().filter(is_in_the_view).map(|path| relocation.path(path)),
                ));
            }
            policy.read_only.extend((self.root != layout.tree).then(|| self.root.clone()));
        }
        Ok(Self { view: Some(Viewing { layout, relocation, variables }), ..sandbox })
    }

    /// A path of the view, or a text that names one, as a child must be given it.
    pub fn for_children(&self) -> Relocation {
        self.view.as_ref().map(|view| view.relocation.clone()).unwrap_or_default()
    }

    /// The workspace's root, as the user's own settings name it.
    pub fn project(&self) -> &Path {
        self.view.as_ref().and_then(|view| view.layout.original.as_deref()).unwrap_or(&self.root)
    }

    /// Where ddc finds what a child, or the user, calls by this path.
    pub fn stored(&self, path: &Path) -> PathBuf {
        let layout = self.view.as_ref().map(|view| &view.layout);
        let moved =
            |layout: &Layout| Some(Relocation::default().and(layout.original.as_ref()?, &layout.tree));
        layout.and_then(moved).unwrap_or_default().path(path)
    }

    /// Whether only a child can see what lies at this stored path.
    pub fn is_mounted_over(&self, path: &Path) -> bool {
        let is_over = |view: &Viewing| {
            view.layout.overlays.iter().any(|it| view.relocation.path(path).starts_with(&it.at))
        };
        self.view.as_ref().is_some_and(is_over)
    }

    /// From the user's caches to those that stand in for them. Installers note where their cache is.
    pub fn cache_relocation(&self, own_caches: &Path) -> Relocation {
        let caches = self.caches.iter().filter(|cache| !self.has_overlays && !cache.holds_all());
        caches.fold(Relocation::default(), |all, cache| {
            all.and(&cache.folder, &own_caches.join(CURRENT).join(cache.name()))
        })
    }

    /// The folder with the worker's part of the caches, if it edited a package there.
    pub fn edited_caches(&self) -> Option<PathBuf> {
        let own = self.view.as_ref()?.layout.caches.join(WORKER);
        let part_at = |cache: &Cache, part: &str| {
            let folder = own.join(cache.name()).join(part);
            if self.has_overlays { Overlay::upper(&folder) } else { folder }
        };
        self.caches.iter().any(|cache| cache.was_edited(|part| part_at(cache, part))).then_some(own)
    }

    /// Checks have caches of their own, so that nothing a worker did to one makes them pass.
    pub(super) fn add_caches_and_view(&self, policy: &mut Policy, access: Access) {
        let parts =
            self.caches.iter().flat_map(|cache| cache.parts().map(move |(name, path)| (cache, name, path)));
        let parts = parts.filter(|(.., path)| path.exists());
        let Some(Viewing { layout, .. }) = &self.view else {
            return policy
                .writable
                .extend(parts.filter(|(cache, ..)| !cache.holds_all()).map(|(.., path)| path));
        };
        let (mut layout, own) = (layout.clone(), layout.caches.join(owner(access)));
        if self.has_overlays {
            layout.overlays.retain(|overlay| overlay.layer.exists());
            let all = self.caches.iter().find(|cache| cache.holds_all());
            let needs_its_own = |(cache, _, path): &(&Cache, _, PathBuf)| {
                cache.holds_all() || all.is_none_or(|all| !path.starts_with(&all.folder))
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

    pub(super) fn turn_caches_to(&self, access: Access) {
        if let Some(view) = self.view.as_ref().filter(|_| !self.has_overlays && !self.caches.is_empty()) {
            let link = view.layout.caches.join(CURRENT);
            if !fs::read_link(&link).is_ok_and(|target| *target == *owner(access)) {
                let _ = fs::remove_file(&link);
                let _ = symlink(owner(access), link);
            }
        }
    }
}

fn owner(access: Access) -> &'static str {
    if matches!(access, Access::Check | Access::Setup | Access::Download) { CHECKS } else { WORKER }
}
