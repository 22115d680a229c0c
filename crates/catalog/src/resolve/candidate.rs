//! One way to have a component: a version with some patches.

use std::borrow::Cow;

use semver::Version;

use super::question::{Member, Question};
use crate::component::{Claim, Component, Requirement, Support, Want};
use crate::patch::Patch;
use crate::stack::Supply;
use crate::target::TargetId;
use crate::version::Range;

#[derive(Clone)]
pub(super) struct Candidate<'a> {
    pub(super) component: &'a Component,
    pub(super) version: Version,
    /// In the order in which they are applied.
    pub(super) patches: Vec<&'a Patch>,
    pub(super) needs: Vec<Need<'a>>,
    /// The stack's package, if it is of this version.
    packaged: Option<&'a Supply>,
}

/// A requirement that holds for the targets asked for.
#[derive(Clone)]
pub(super) struct Need<'a> {
    pub(super) requirement: &'a Requirement,
    /// What the requirement wants, with a target in place of the placeholder.
    pub(super) want: Cow<'a, Want>,
    /// The target that it holds for, if it does not hold for all.
    pub(super) target: Option<&'a TargetId>,
}

impl Need<'_> {
    fn is_of_version(&self) -> bool {
        matches!(*self.want, Want::Version(_))
    }
}

impl<'a> Candidate<'a> {
    /// Every allowed version, with every subset of its patches that has its own prerequisites.
    pub(super) fn all(question: &Question<'a>, member: &Member<'a>) -> Vec<Self> {
        let mut all = Vec::new();
        for version in member.versions().into_iter().rev() {
            let mut subsets: Vec<Vec<&Patch>> = vec![Vec::new()];
            let patches =
                question.patches.iter().filter(|patch| patch.component == member.component.name);
            for patch in patches.filter(|patch| patch.versions.contains(&version)) {
                let ready = subsets.iter().filter(|subset| {
                    patch.prerequisites.iter().all(|id| subset.iter().any(|other| other.id == *id))
                });
                let extended: Vec<_> =
                    ready.map(|subset| [subset.as_slice(), &[patch]].concat()).collect();
                if patch.is_unconditional {
                    subsets.clear();
                }
                subsets.extend(extended);
            }
            let candidate =
                |patches| Self::new(question, member.component, version.clone(), patches);
            all.extend(subsets.into_iter().map(candidate));
        }
        all
    }

    pub(super) fn new(
        question: &Question<'a>,
        component: &'a Component,
        version: Version,
        patches: Vec<&'a Patch>,
    ) -> Self {
        let mut requirements = component.requirements_of(&version);
        requirements.retain(|requirement| !requirement.except_for.contains(&question.root.name));
        for patch in &patches {
            for (from, capability) in &patch.no_longer_requires {
                requirements.retain(|requirement| !requirement.is_for(from, capability));
            }
            requirements.extend(&patch.requires);
        }
        let mut needs = Vec::new();
        for requirement in requirements {
            let mut targets =
                question.request.targets.iter().filter(|target| holds_for(requirement, target));
            if requirement.is_for_targets() {
                needs.extend(targets.map(|target| {
                    let want = Cow::Owned(Want::Capability(target.processor().name.clone()));
                    Need { requirement, want, target: None }
                }));
            } else if let Some(target) = targets.next() {
                let target = if requirement.targets.is_empty() { None } else { Some(target) };
                needs.push(Need { requirement, want: Cow::Borrowed(&requirement.want), target });
            }
        }
        join_overlay_needs(&mut needs, &question.request.targets);
        for patch in &patches {
            add_working_versions(&mut needs, patch);
        }
        let packaged = question
            .stack
            .components
            .get(&component.name)
            .filter(|supply| supply.version == version);
        Self { component, version, patches, needs, packaged }
    }

    /// Whether it has a capability. The last patch that speaks of it decides.
    pub(super) fn has(&self, capability: &str) -> Support<'a> {
        for patch in self.patches.iter().rev() {
            if patch.removes.iter().any(|name| name == capability) {
                return Support::No;
            }
            if patch.provides.iter().any(|name| name == capability) {
                return Support::Yes(&patch.citation);
            }
        }
        let extra = self.packaged.and_then(|supply| supply.extras.get(capability));
        extra.map_or_else(|| self.component.support(&self.version, capability), Support::Yes)
    }

    pub(super) fn meets<'w>(&self, want: &'w Want) -> Support<'w>
    where
        'a: 'w,
    {
        match want {
            Want::Capability(capability) => self.has(capability),
            Want::Version(claims) => Support::of(claims, &self.version),
        }
    }

    /// Its needs that `provider` must meet. A fork meets those of its original. But where the
    /// manifest says which of the fork's versions work, the original's versions do not count.
    pub(super) fn needs_of(&self, provider: &Component) -> impl Iterator<Item = &Need<'a>> {
        let is_own = |need: &Need<'_>| need.requirement.from == provider.name;
        let has_own_versions = self.needs.iter().any(|need| is_own(need) && need.is_of_version());
        self.needs.iter().filter(move |need| {
            provider.answers_for(&need.requirement.from)
                && (is_own(need) || !(has_own_versions && need.is_of_version()))
        })
    }

    /// Such as `llvm 16.0.6`.
    pub(super) fn label(&self) -> String {
        format!("{} {}", self.component.name, self.version)
    }
}

/// Joins what an overlay says about which versions of a partner work with what the files below it
/// say. As separate needs, each would count the versions that only the other lists as unknown.
fn join_overlay_needs(needs: &mut Vec<Need<'_>>, targets: &[TargetId]) {
    let is_general = |need: &Need<'_>| {
        need.is_of_version() && targets.iter().all(|target| holds_for(need.requirement, target))
    };
    for index in (0..needs.len()).rev() {
        let (lower, [upper, ..]) = needs.split_at_mut(index) else { continue };
        let Want::Version(more) = &*upper.want else { continue };
        let mut joined = false;
        for need in lower.iter_mut().filter(|need| is_general(upper) && is_general(need)) {
            if need.requirement.from == upper.requirement.from
                && need.want.file_index() < upper.want.file_index()
                && let Want::Version(claims) = need.want.to_mut()
            {
                claims.extend_from_slice(more);
                joined = true;
            }
        }
        if joined {
            needs.remove(index);
        }
    }
}

/// Lets the versions that `patch` makes work overrule whatever the manifests say of them.
fn add_working_versions(needs: &mut [Need<'_>], patch: &Patch) {
    let Some((from, versions)) = &patch.works_with else { return };
    for need in needs.iter_mut().filter(|need| need.requirement.from == *from) {
        if let Want::Version(claims) = need.want.to_mut() {
            claims.push(Claim {
                present: versions.clone(),
                absent: Range::default(),
                citation: patch.citation.clone(),
                file_index: usize::MAX,
            });
        }
    }
}

fn holds_for(requirement: &Requirement, target: &TargetId) -> bool {
    target.processor().is_among(&requirement.targets)
}
