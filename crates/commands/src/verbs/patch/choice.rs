//! Which patches, and which source: what the flags of the `patch` verbs share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::Args;
use rocsmith_build::{LockedSource, patch_file};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Engine, Tree};
use rocsmith_patch::{Series, SourceFiles};

use crate::Context;

pub(super) const GIVE_A_DIFF: &str =
    "give their headers a `Repository` and a `Commit`, or put the diffs below them";

#[derive(Args)]
pub(super) struct PatchFlags {
    /// A quilt series, a folder of patches or one patch [default: rocsmith's for the component]
    #[arg(long, value_name = "FILE")]
    pub series: Option<PathBuf>,
    /// The component that the patches are for
    #[arg(long, value_name = "NAME")]
    pub component: Option<String>,
    /// The stack with its locked source [default: the first that has it]
    #[arg(long, value_name = "NAME", requires = "component")]
    pub stack: Option<String>,
    /// Take the distro's series for that source
    #[arg(long, requires = "component", conflicts_with = "series")]
    pub distro: bool,
    /// Only rocsmith's patches for this version [default: the locked source's, if that is used]
    #[arg(long = "for", value_name = "VERSION", requires = "component")]
    #[arg(conflicts_with_all = ["series", "distro"])]
    pub version: Option<String>,
}

#[derive(Default)]
pub(super) struct Chosen {
    pub series: Series,
    /// The patches that have no diff to try.
    pub skipped: Vec<String>,
    /// The files of those whose diff was fetched, by name.
    pub headers: BTreeMap<String, String>,
}

impl PatchFlags {
    /// The component's source in `stack`, or else in the first stack that has it.
    pub(super) fn locked(&self, context: &Context, stack: Option<&str>) -> Result<LockedSource> {
        let component = self.component.as_deref().ok_or_else(|| {
            Error::bad_input("no source is named")
                .hint("pass `--source DIR`, or `--component NAME` for a locked source")
        })?;
        LockedSource::find(&context.data, &context.catalog, stack, component)
    }

    /// The version that rocsmith's patches are picked for. `folder` stands in for a locked source.
    pub(super) fn version(&self, context: &Context, folder: bool) -> Result<Option<String>> {
        if self.version.is_some() || folder && self.stack.is_none() {
            return Ok(self.version.clone());
        }
        Ok(Some(self.locked(context, self.stack.as_deref())?.version.to_string()))
    }

    /// `folder` says whether a folder stands in for the locked source.
    pub(super) fn choose(&self, context: &Context, folder: bool) -> Result<Chosen> {
        let only = |series| Chosen { series, ..Chosen::default() };
        let component = match (&self.series, &self.component) {
            (Some(path), _) => return Series::read(path).map(only),
            (None, Some(component)) => component,
            (None, None) => {
                return Err(Error::bad_input("no patches are named")
                    .hint("pass `--series FILE`, or `--component NAME` for rocsmith's own"));
            }
        };
        let engine = context.engine()?;
        if self.distro {
            return self.locked(context, self.stack.as_deref())?.distro_series(&engine).map(only);
        }
        let mut chosen = Chosen::default();
        let version = self.version(context, folder)?;
        for patch in context.catalog.patches_to_try(component, version.as_deref())? {
            if !patch.can_be_applied() {
                chosen.skipped.push(format!("{}.patch", patch.id));
                continue;
            }
            let file = patch_file(&engine, &context.data, patch)?;
            if patch.diff.is_empty() {
                chosen.headers.insert(file.name.clone(), patch.header.clone());
            }
            chosen.series.patches.push(file);
        }
        Ok(chosen)
    }

    /// Why it is a failure that `chosen` has no patch to try, if it has none. `done` is what did not
    /// happen, such as "checked", and `folder` is as for [`Self::choose`].
    pub(super) fn nothing_to_try(
        &self,
        context: &Context,
        chosen: &Chosen,
        folder: bool,
        done: &str,
    ) -> Result<Option<Error>> {
        if !chosen.series.patches.is_empty() {
            return Ok(None);
        }
        let error = Error::failed(format!("nothing was {done}"));
        if !chosen.skipped.is_empty() {
            return Ok(Some(
                error.reason("each patch names a pull request, and has no diff").hint(GIVE_A_DIFF),
            ));
        }
        let component = match (&self.series, &self.component) {
            (None, Some(component)) if !self.distro => component,
            _ => return Ok(Some(error.reason("the series lists no patch"))),
        };
        let version = self.version(context, folder)?;
        let mut error = error;
        // Any patch that is for this version is a record, since there was none to try.
        for record in context.catalog.patches_of(component, version.as_deref())? {
            let place = record.elsewhere().unwrap_or_default();
            error = error.reason(format!("rocsmith lacks the diff of {}: see {place}", record.id));
        }
        let others = context.catalog.patches_to_try(component, None)?;
        let version = match version {
            Some(version) if !others.is_empty() => version,
            _ => return Ok(Some(error.reason(format!("{component} has no patches to try")))),
        };
        let mut error = error.reason(format!(
            "no patch to try is for {component} {version}; patches exist for other versions:"
        ));
        for patch in others {
            error = error.reason(format!("  {} is for {}", patch.id, patch.version_range()));
        }
        Ok(Some(
            error
                .hint("name one of those versions with `--for`, to try its patches on this source"),
        ))
    }

    /// `folder`, or else what `series` needs of the source in `stack`.
    pub(super) fn source<'a>(
        &self,
        context: &Context,
        folder: Option<&'a Path>,
        stack: Option<&str>,
        series: &Series,
    ) -> Result<Source<'a>> {
        if let Some(folder) = folder {
            return Ok(Source::Folder(folder));
        }
        let locked = self.locked(context, stack)?;
        let engine = context.engine()?;
        let tree = locked.files(&engine, &series.patches)?;
        Ok(Source::Locked(locked.label, Box::new(engine), tree))
    }
}

/// A folder needs no cache, so the engine is opened only for a locked source.
pub(super) enum Source<'a> {
    Folder(&'a Path),
    Locked(String, Box<Engine>, Tree),
}

impl Source<'_> {
    pub(super) fn files(&self) -> SourceFiles<'_> {
        match self {
            Self::Folder(path) => SourceFiles::Folder(path),
            Self::Locked(_, engine, tree) => SourceFiles::Tree(engine.store(), tree),
        }
    }

    pub(super) fn label(&self) -> String {
        match self {
            Self::Folder(path) => path.display().to_string(),
            Self::Locked(label, ..) => label.clone(),
        }
    }
}
