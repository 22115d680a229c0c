//! What `--with rocm=` means: all parts of one release.

use super::question::{Pin, Question};
use super::request::DEFAULT_COMPONENT;
use crate::catalog::Catalog;
use crate::component::{Component, HIP};
use crate::version::Prefix;

/// HIP cannot run without it. It links with LLVM's libraries, so a new compiler breaks it first.
const COMGR: &str = "comgr";
/// AMD's rocBLAS is built with it. rocsmith's GEMM library takes its place.
const TENSILE: &str = "tensile";

/// The parts of `release` that a distro must build beside `root`, and that rocsmith builds nothing
/// with. They are in no other set unless they are named.
pub(super) fn further_parts<'a>(
    catalog: &'a Catalog,
    root: &Component,
    release: &Prefix,
) -> Vec<&'a Component> {
    let used = catalog.used_by(&root.name);
    let comgr = catalog.components.get(COMGR).filter(|_| used.contains(HIP));
    // The newer releases have a copy of Tensile in their own source, with no version to check.
    let is_pinned = |tensile: &&Component| {
        tensile.releases.iter().any(|(its_release, _)| its_release.covers(release))
    };
    let needs_tensile = used.contains("rocblas") && root.name != DEFAULT_COMPONENT;
    let tensile = catalog.components.get(TENSILE).filter(is_pinned).filter(|_| needs_tensile);
    comgr.into_iter().chain(tensile).collect()
}

impl<'a> Question<'a> {
    /// Every release that `--with rocm=` could name, in ascending order. There is none without it.
    pub(super) fn releases(&self) -> Vec<Prefix> {
        let first = self.members.iter().find(|member| member.by_release);
        first.map(|member| member.component.all_series()).unwrap_or_default()
    }

    /// The same question for each release that `--with rocm=` covers, the newest first. `rocm=7`
    /// stands for any one of them, and not for a mixture.
    pub(super) fn for_each_release(&self) -> Vec<Self> {
        let mut all = Vec::new();
        for release in self.releases().into_iter().rev() {
            let mut question = self.clone();
            let mut is_covered = true;
            for member in question.members.iter_mut().filter(|member| member.by_release) {
                is_covered &= matches!(&member.pin, Pin::Named(asked) if asked.covers(&release));
                member.pin = Pin::Named(release.clone());
                is_covered &= !member.versions().is_empty();
            }
            if is_covered {
                all.push(question);
            }
        }
        all
    }
}
