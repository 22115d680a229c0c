//! Why a set does not work, in a packager's words, and what would.

use super::answer::{Conflict, Verdict};
use super::candidate::Candidate;
use super::question::{Member, Pin, Question};
use super::set::{Cause, Check, Set};
use crate::component::{Support, Want};
use crate::version::Prefix;

impl Conflict {
    fn new(question: &Question<'_>, verdict: Verdict) -> Self {
        let (component, targets) = (question.root.name.clone(), question.request.targets.clone());
        Self { verdict, component, targets, reasons: Vec::new(), hints: Vec::new() }
    }
}

/// The answer, if `--with` names a version that the manifests know nothing about.
pub(super) fn unlisted_versions(question: &Question<'_>) -> Option<Conflict> {
    let mut conflict = Conflict::new(question, Verdict::Unknown);
    for member in question.members.iter().filter(|member| member.versions().is_empty()) {
        let (Pin::Named(prefix), component) = (&member.pin, member.component) else { continue };
        let name = &component.name;
        let known: Vec<_> = component.all_series().iter().map(Prefix::to_string).collect();
        conflict.reasons.push(format!(
            "{name} {prefix} is not in the manifests, which have {}",
            known.join(", ")
        ));
        let is_meant = |own: &Prefix| component.follows_rocm && own.covers(prefix);
        conflict.hints.push(match component.releases.iter().find(|(_, own)| is_meant(own)) {
            Some((release, own)) if !member.by_release => format!(
                "`--with` takes the ROCm release: {name}'s own version {own} is `{name}={release}`"
            ),
            _ => {
                format!("describe it in manifests/components/{name}.toml, in an `--overlay` folder")
            }
        });
    }
    (!conflict.reasons.is_empty()).then_some(conflict)
}

/// Explains the nearest miss, with those hints that take no further search.
pub(super) fn conflict(question: &Question<'_>, set: &Set<'_>) -> Conflict {
    let mut failed = set.checks(question);
    failed.retain(|check| !check.passes());
    let is_no = |check: &Check<'_>| matches!(check.support(), Support::No);
    let verdict = if failed.iter().any(is_no) { Verdict::No } else { Verdict::Unknown };
    failed.retain(|check| verdict == Verdict::Unknown || is_no(check));
    let mut conflict = Conflict::new(question, verdict);

    // What fails between the user's own choices is the cause. What fails elsewhere in the nearest
    // miss follows from it, and would name versions that the user never asked for.
    let is_given = |candidate: &Candidate<'_>| {
        let free = |m: &Member<'_>| m.pin == Pin::Free && m.component.versions.len() > 1;
        !question.members.iter().any(|m| m.component.name == candidate.component.name && free(m))
    };
    let is_direct = |check: &Check<'_>| {
        let is_target =
            matches!(check.cause, Cause::Need(_, it) if it.requirement.is_for_targets());
        is_given(check.provider) && (is_target || check.needer().is_none_or(is_given))
    };
    if failed.iter().any(is_direct) {
        failed.retain(is_direct);
    } else {
        let labels: Vec<_> = set.candidates.iter().map(Candidate::label).collect();
        conflict.reasons.push(format!("the nearest set is {}", labels.join(", ")));
    }
    conflict.reasons.extend(sentences(question, &failed));

    for check in &failed {
        if let Cause::Need(_, need) = check.cause {
            let hint = need.requirement.hint.clone();
            conflict.hints.extend(hint.filter(|hint| !conflict.hints.contains(hint)));
        }
    }
    if verdict == Verdict::Unknown {
        let hint = "if you have tried it, record the result in an `--overlay` folder";
        conflict.hints.push(hint.to_owned());
    }
    conflict
}

/// Two sentences for each thing that is lacking: who needs it, and who does not have it.
pub(super) fn sentences<'c>(
    question: &Question<'_>,
    failed: impl IntoIterator<Item = &'c Check<'c>>,
) -> Vec<String> {
    let (mut sentences, mut seen) = (Vec::new(), Vec::new());
    for check in failed {
        let lack = (&check.provider.component.name, check.wanted());
        if !seen.contains(&lack) {
            seen.push(lack);
            sentences.extend([check.demand(question), shortfall(check)]);
        }
    }
    sentences
}

fn shortfall(check: &Check<'_>) -> String {
    let Candidate { component, version, patches, .. } = check.provider;
    let is_unknown = matches!(check.support(), Support::Unknown);
    let Want::Capability(capability) = &*check.want else {
        let how = if is_unknown { "is not known to" } else { "does not" };
        return format!("{} {how} work with it", check.provider.label());
    };
    if let Some(patch) = patches.iter().rfind(|patch| patch.removes.contains(capability)) {
        return format!("{} takes it out of {}", patch.id, check.provider.label());
    }
    let has = |version: &&_| matches!(component.support(version, capability), Support::Yes(_));
    let label = |version| {
        let series = component.series_of(version);
        let alike = component
            .versions
            .iter()
            .filter(|v| series.matches(v))
            .all(|v| has(&v) == has(&version));
        format!("{} {}", component.name, if alike { series } else { Prefix::of(version, 3) })
    };
    let later = component.versions.iter().filter(|other| *other > version).find(has);
    let earlier = component.versions.iter().filter(|other| *other < version).rfind(has);
    let other = later.map(|v| (v, "first")).or(earlier.map(|v| (v, "last")));
    let (this, other) = (label(version), other.map(|(version, place)| (label(version), place)));
    let some_unknown = (component.versions.iter())
        .any(|version| matches!(component.support(version, capability), Support::Unknown));
    match (is_unknown, other) {
        (true, None) => format!("it is unknown whether {this} has it"),
        (true, Some((other, _))) => format!("it is unknown whether {this} has it; {other} does"),
        (false, None) => format!("{this} does not have it, and no version is known to"),
        (false, Some((other, place))) => {
            let does = if some_unknown { "is known to" } else { "does" };
            format!("{this} does not have it; {other} is the {place} that {does}")
        }
    }
}
