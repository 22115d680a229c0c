//! A set of candidates, and the checks that decide whether it works.

use std::borrow::Cow;

use super::candidate::{Candidate, Need};
use super::question::Question;
use crate::code_object;
use crate::component::{Support, Want};
use crate::target::TargetId;

/// One candidate for each member of the question, in the same order.
#[derive(Clone)]
pub(super) struct Set<'a> {
    pub(super) candidates: Vec<Candidate<'a>>,
    pub(super) code_object: Option<u8>,
}

/// Something that one candidate must have.
pub(super) struct Check<'s> {
    pub(super) cause: Cause<'s>,
    pub(super) provider: &'s Candidate<'s>,
    pub(super) want: Cow<'s, Want>,
}

pub(super) enum Cause<'s> {
    Need(&'s Candidate<'s>, &'s Need<'s>),
    /// What is to be built must serve the targets.
    Target,
    /// `--need`.
    Feature,
    /// All that deal in code objects must agree on a version.
    CodeObject,
}

impl Set<'_> {
    pub(super) fn checks<'s>(&'s self, question: &Question<'_>) -> Vec<Check<'s>> {
        let mut checks = Vec::new();
        for provider in &self.candidates {
            checks.extend(Check::asked(question, provider));
            // What is to be built comes first: its needs are the ones that the user knows about.
            let (root, rest): (Vec<_>, Vec<_>) = self
                .candidates
                .iter()
                .partition(|candidate| candidate.component.name == question.root.name);
            checks.extend(
                root.into_iter().chain(rest).flat_map(|needer| Check::between(needer, provider)),
            );
            checks
                .extend(self.code_object.and_then(|version| Check::code_object(version, provider)));
        }
        checks
    }

    pub(super) fn works(&self, question: &Question<'_>) -> bool {
        self.checks(question).iter().all(Check::passes)
    }
}

impl<'s> Check<'s> {
    pub(super) fn between(
        needer: &'s Candidate<'s>,
        provider: &'s Candidate<'s>,
    ) -> impl Iterator<Item = Self> {
        needer.needs_of(provider.component).map(move |need| Self {
            cause: Cause::Need(needer, need),
            provider,
            want: Cow::Borrowed(&need.want),
        })
    }

    /// What the request itself asks of a candidate.
    pub(super) fn asked(question: &Question<'_>, provider: &'s Candidate<'s>) -> Vec<Self> {
        let features = (question.features.iter())
            .filter(|feature| feature.is_asked_of(provider.component))
            .map(|feature| Self::capability(Cause::Feature, provider, feature.capability.into()));
        features.chain(Self::targets(question, provider)).collect()
    }

    fn targets(question: &Question<'_>, provider: &'s Candidate<'s>) -> Vec<Self> {
        let component = provider.component;
        let names_targets =
            || question.catalog.targets().names().any(|name| component.claims.contains_key(name));
        if component.name != question.root.name || !names_targets() {
            return Vec::new();
        }
        let names = question.request.targets.iter().map(|target| target.processor().name.clone());
        names.map(|name| Self::capability(Cause::Target, provider, name)).collect()
    }

    pub(super) fn code_object(version: u8, provider: &'s Candidate<'s>) -> Option<Self> {
        provider.component.code_objects().next()?;
        Some(Self::capability(Cause::CodeObject, provider, code_object::capability(version)))
    }

    fn capability(cause: Cause<'s>, provider: &'s Candidate<'s>, name: String) -> Self {
        Self { cause, provider, want: Cow::Owned(Want::Capability(name)) }
    }

    pub(super) fn support(&self) -> Support<'_> {
        self.provider.meets(&self.want)
    }

    pub(super) fn passes(&self) -> bool {
        matches!(self.support(), Support::Yes(_))
    }

    pub(super) fn needer(&self) -> Option<&'s Candidate<'s>> {
        match self.cause {
            Cause::Need(needer, _) => Some(needer),
            Cause::Target | Cause::Feature | Cause::CodeObject => None,
        }
    }

    /// Whether it is made because `target` is asked for.
    pub(super) fn is_about(&self, target: &TargetId) -> bool {
        matches!(&*self.want, Want::Capability(name) if *name == target.processor().name)
            || matches!(self.cause, Cause::Need(_, need) if need.target == Some(target))
    }

    /// What is wanted, in words.
    pub(super) fn wanted(&self) -> String {
        let component = self.provider.component;
        match &*self.want {
            Want::Capability(name) => component.describe(name),
            Want::Version(_) => format!("{} {}", component.name, self.ranges().join(", or ")),
        }
    }

    /// Whether a version is wanted, and none is known to work.
    pub(super) fn no_version_works(&self) -> bool {
        matches!(*self.want, Want::Version(_)) && self.ranges().is_empty()
    }

    /// The provider's other versions that work, in words.
    fn ranges(&self) -> Vec<String> {
        let Want::Version(claims) = &*self.want else { return Vec::new() };
        // A range that an overlay has overruled would contradict the next sentence.
        let standing =
            claims.iter().filter(|claim| !claim.present.contains(&self.provider.version));
        let mut ranges: Vec<_> = standing.flat_map(|claim| claim.present.in_words()).collect();
        ranges.dedup();
        ranges
    }

    /// Who wants what, as a sentence.
    pub(super) fn demand(&self, question: &Question<'_>) -> String {
        let wanted = self.wanted();
        match (&self.cause, question.code_object_floor()) {
            (Cause::Need(needer, Need { target: Some(target), .. }), _) => {
                format!("{} needs {wanted} for {target}", needer.label())
            }
            (Cause::Need(needer, _), _) if std::ptr::eq(*needer, self.provider) => {
                format!("the build needs {wanted}")
            }
            (Cause::Feature, _) => format!("`--need` asks for {wanted}"),
            (Cause::Need(needer, _), _) => format!("{} needs {wanted}", needer.label()),
            (Cause::Target, _) => format!("the build needs {wanted}"),
            (Cause::CodeObject, Some((target, _))) => format!("{target} needs {wanted}"),
            (Cause::CodeObject, None) => format!("the rest of the set needs {wanted}"),
        }
    }
}
