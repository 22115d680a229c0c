//! Targets that stand for several GPUs, and targets that stand for the same one.

use std::collections::BTreeMap;

use rocsmith_catalog::{Catalog, Request, TargetId};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Tree;
use rocsmith_formats::tensile::{ProblemType, entry_file_name, helper_file_name, xnack_file_name};
use rocsmith_kernel_check::Selection;

use crate::{Run, Stack, Verification, VerifyOptions};

impl Stack<'_> {
    /// The GPUs that `target` serves: itself, or the members of a generic target. One that this
    /// machine has comes first.
    pub fn gpus(&self, target: &TargetId) -> Vec<TargetId> {
        let mut all = self.catalog.targets().members(target);
        all.sort_by_cached_key(|gpu| self.find_gpu(gpu).is_err());
        all
    }

    /// Verifies a generic target's `files` for `members`, once another has run every kernel.
    pub(crate) fn verify_members(
        &self,
        members: &[TargetId],
        files: &Tree,
        problem_types: &[ProblemType],
        options: VerifyOptions,
    ) -> Result<BTreeMap<String, Verification>> {
        let run = if options.run == Run::Gpu { Run::None } else { options.run };
        let options = VerifyOptions { run, selection: Selection::Sample(1), ..options };
        let verify = |member: &TargetId| {
            Ok((member.to_string(), self.verify(member, files, problem_types, options)?))
        };
        members.iter().map(verify).collect()
    }

    /// Refuses targets whose outputs would have different files under one name.
    pub fn require_distinct_names(&self) -> Result<()> {
        for (position, a) in self.targets().iter().enumerate() {
            for b in &self.targets()[position + 1..] {
                if let Some((reason, hint)) = self.clash(a, b) {
                    let error = Error::failed(format!("rocBLAS cannot tell {a} from {b}"));
                    return Err(error.reason(reason).hint(hint));
                }
            }
        }
        Ok(())
    }

    /// Why, and what to do.
    fn clash(&self, a: &TargetId, b: &TargetId) -> Option<(String, &'static str)> {
        if a.processor() == b.processor() {
            let reason = "the names of the files that it opens carry xnack, and not sramecc";
            let hint = "leave out `sramecc`: code built without it runs with either setting";
            return (a.sramecc() != b.sramecc()).then(|| (reason.to_owned(), hint));
        }
        let reason =
            match a.processor().gpus().find(|&it| b.processor().gpus().any(|gpu| gpu == it)) {
                Some(gpu) => {
                    format!("both serve {gpu}, where rocBLAS opens {}", entry_file_name(gpu))
                }
                None if self.loader_name(a) == self.loader_name(b) => {
                    let (stack, name) = (&self.manifest.name, self.loader_name(a));
                    format!("{stack}'s takes both for {name}, and opens the same files")
                }
                None => return None,
            };
        Some((reason, "keep one, or build each in a command of its own and install one"))
    }
}

/// Gives the two files that rocBLAS finds by the GPU's own name the names of `target`'s GPUs.
/// Every other file is named in the entry file, and so is shared by them all.
pub(crate) fn name_for_each_gpu(files: &mut Tree, target: &TargetId) -> Result<()> {
    let processor = target.processor();
    let helper = |name: &str| {
        let file = helper_file_name(name);
        target.xnack().map_or(file.clone(), |on| xnack_file_name(&file, on))
    };
    let entry = files.remove(&entry_file_name(&processor.name));
    let helpers = files.remove(&helper_file_name(&processor.name));
    for name in processor.gpus() {
        for (path, file) in [(entry_file_name(name), &entry), (helper(name), &helpers)] {
            file.clone().map(|file| files.insert(path, file)).transpose()?;
        }
    }
    Ok(())
}

/// Adds to the `error` for a list of targets, such as a family, those of them that do resolve.
pub(crate) fn with_those_that_work(error: Error, catalog: &Catalog, request: &Request) -> Error {
    let works = |target: &&TargetId| {
        let mut alone = request.clone();
        alone.targets = vec![(*target).clone()];
        catalog.supply(&alone).is_ok()
    };
    let (good, bad): (Vec<_>, Vec<_>) = request.targets.iter().partition(works);
    if good.is_empty() || bad.is_empty() {
        return error;
    }
    let list = |all: Vec<&TargetId>| Vec::from_iter(all.iter().map(ToString::to_string)).join(",");
    let hint = format!("to do without {}, pass `--target {}`", list(bad), list(good));
    if error.hints().contains(&hint) { error } else { error.hint(hint) }
}
