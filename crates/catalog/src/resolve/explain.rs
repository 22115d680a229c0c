//! Why a set does not work, in a packager's words, and what would.

use super::answer::{Conflict, Verdict};
use super::candidate::Candidate;
use super::question::{Member, Pin, Question};
use super::search;
use super::set::{Cause, Check, Set};
use crate::component::{Component, Support, Want};
use crate::version::Prefix;

/// The most alternative choices of patches that a hint offers.
const MAX_ALTERNATIVES: usize = 3;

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
        let (Pin::Named(prefix), Component { name, versions, .. }) =
            (&member.pin, member.component)
        else {
            continue;
        };
        let mut known: Vec<_> =
            versions.iter().map(|v| member.component.series_of(v).to_string()).collect();
        known.dedup();
        conflict.reasons.push(format!(
            "{name} {prefix} is not in the manifests, which have {}",
            known.join(", ")
        ));
        conflict.hints.push(format!("describe it in manifests/components/{name}.toml"));
    }
    (!conflict.reasons.is_empty()).then_some(conflict)
}

/// Explains the nearest miss.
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
    let is_direct =
        |check: &Check<'_>| is_given(check.provider) && check.needer().is_none_or(is_given);
    if failed.iter().any(is_direct) {
        failed.retain(is_direct);
    } else {
        let labels: Vec<_> = set.candidates.iter().map(Candidate::label).collect();
        conflict.reasons.push(format!("the nearest set is {}", labels.join(", ")));
    }
    conflict.reasons.extend(sentences(question, &failed));

    conflict.hints.extend(ways_out(question, set));
    for check in &failed {
        if let Cause::Need(_, need) = check.cause {
            let hint = need.requirement.hint.clone();
            conflict.hints.extend(hint.filter(|hint| !conflict.hints.contains(hint)));
        }
    }
    if verdict == Verdict::Unknown {
        conflict
            .hints
            .push("if you have tried it, record the result in manifests/components/".to_owned());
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

/// Changes to the request that have been tried, and work.
fn ways_out(question: &Question<'_>, set: &Set<'_>) -> Option<String> {
    let (versions, patches) = (other_versions(question, set), allowed_patches(question));
    let mut ways = Vec::new();
    if !versions.is_empty() {
        ways.push(format!("use {}", crate::suggest::either(&versions)));
    }
    if !patches.is_empty() {
        let choice = if patches.len() > 1 { " one of" } else { "" };
        let width = patches.iter().map(|(ids, _)| ids.len()).max().unwrap_or(0);
        let lines: Vec<_> =
            patches.iter().map(|(ids, cost)| format!("{ids:width$}   {cost}")).collect();
        ways.push(format!("drop `--no-patches` to allow{choice}\n{}", lines.join("\n")));
    }
    (!ways.is_empty()).then(|| ways.join(", or "))
}

fn working<'a>(question: &Question<'a>) -> Option<Set<'a>> {
    Some(search::cheapest(question)).filter(|set| set.works(question))
}

/// Each single change of version that is enough; failing that, one change of several.
fn other_versions(question: &Question<'_>, set: &Set<'_>) -> Vec<String> {
    let is_pinned = |index: &usize| match question.members[*index].pin {
        Pin::Free => false,
        Pin::Stack(_) => !question.request.keep_stack,
        Pin::Named(_) => true,
    };
    let pinned: Vec<_> = (0..set.candidates.len()).filter(is_pinned).collect();
    let try_freeing = |freed: &[usize]| {
        let mut question = question.clone();
        for &index in freed {
            question.members[index].pin = Pin::Free;
            question.members[index].preferred = Some(set.candidates[index].version.clone());
        }
        let found = working(&question)?;
        let changed =
            freed.iter().filter(|i| found.candidates[**i].version != set.candidates[**i].version);
        let flags = changed.map(|&index| {
            let Candidate { component, version, .. } = &found.candidates[index];
            format!("--with {}={}", component.name, component.series_of(version))
        });
        Some(flags.collect::<Vec<_>>().join(" "))
    };
    let singles: Vec<_> = pinned.iter().filter_map(|index| try_freeing(&[*index])).collect();
    if singles.is_empty() { try_freeing(&pinned).into_iter().collect() } else { singles }
}

/// Choices of patches that would do if patches were allowed, each with what it costs.
fn allowed_patches(question: &Question<'_>) -> Vec<(String, String)> {
    let mut choices = Vec::new();
    let mut question =
        Question { patches: question.catalog.patches().iter().collect(), ..question.clone() };
    while question.request.no_patches && choices.len() < MAX_ALTERNATIVES {
        let Some(set) = working(&question) else { break };
        let patched: Vec<_> = set.candidates.iter().filter(|c| !c.patches.is_empty()).collect();
        let ids: Vec<_> = patched.iter().flat_map(|c| &c.patches).map(|patch| &*patch.id).collect();
        let names: Vec<_> = patched.iter().map(|candidate| &*candidate.component.name).collect();
        choices.push((ids.join(" + "), format!("rebuilds {}", names.join(" and "))));
        question.patches.retain(|patch| Some(&&*patch.id) != ids.last());
    }
    choices
}
