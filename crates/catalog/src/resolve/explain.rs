//! Puts a set into a packager's words: the facts that it rests on, or why it does not work.

use std::collections::BTreeMap;

use super::answer::{Conflict, Fact, Move, Resolution, SelectedPatch, Verdict};
use super::candidate::Candidate;
use super::question::{Member, Pin, Question};
use super::set::{Cause, Check, Set};
use crate::citation::{Citation, Strength};
use crate::component::{Support, Want};
use crate::patch::Patch;
use crate::version::Prefix;

/// Describes a set that works.
pub(super) fn resolution(question: &Question<'_>, set: &Set<'_>) -> Resolution {
    let is_supplied = |candidate: &Candidate<'_>| {
        question.stack.components.get(&candidate.component.name).is_some_and(|supply| {
            supply.version == candidate.version
                && (candidate.patches.is_empty() || supply.source.is_some())
                && candidate.patches.iter().all(|patch| patch.can_be_applied())
        })
    };
    let mut versions = BTreeMap::new();
    let mut patches = Vec::new();
    for (index, candidate) in set.candidates.iter().enumerate() {
        versions.insert(candidate.component.name.clone(), candidate.version.clone());
        for patch in &candidate.patches {
            patches.push(selected(question, set, index, patch));
        }
    }
    let facts = facts(question, set);
    Resolution {
        verdict: Verdict::Yes,
        component: question.root.name.clone(),
        targets: question.request.targets.clone(),
        versions,
        patches,
        moved: (0..set.candidates.len()).filter_map(|index| moved(question, set, index)).collect(),
        code_object_version: set.code_object,
        stack: question.stack.name.clone(),
        supplied_by_stack: set.candidates.iter().all(is_supplied),
        strength: facts.iter().map(|fact| fact.citation.strength).min().unwrap_or_default(),
        facts,
    }
}

/// Says why the candidate at `index` needs `patch`, by checking the set without it.
fn selected<'a>(
    question: &Question<'a>,
    set: &Set<'a>,
    index: usize,
    patch: &Patch,
) -> SelectedPatch {
    let Candidate { component, version, patches, .. } = &set.candidates[index];
    let others: Vec<_> = patches.iter().copied().filter(|other| other.id != patch.id).collect();
    let dependants = others.iter().filter(|other| other.prerequisites.contains(&patch.id));
    let mut reasons: Vec<_> =
        dependants.map(|other| format!("{} needs it first", other.id)).collect();
    if patch.is_unconditional {
        reasons.push("its header gives no condition, so it is always applied".to_owned());
    }
    let mut without = set.clone();
    without.candidates[index] = Candidate::new(question, component, version.clone(), others);
    let checks = without.checks(question);
    reasons.extend(sentences(question, checks.iter().filter(|check| !check.passes())));
    SelectedPatch {
        id: patch.id.clone(),
        component: patch.component.clone(),
        subject: patch.subject.clone(),
        reasons,
        elsewhere: patch.elsewhere(),
    }
}

/// Says why the candidate at `index` is not the stack's, by checking the set with that one.
fn moved<'a>(question: &Question<'a>, set: &Set<'a>, index: usize) -> Option<Move> {
    let chosen = &set.candidates[index];
    let name = chosen.component.replaces.as_ref().unwrap_or(&chosen.component.name);
    let version = &question.stack.components.get(name)?.version;
    let from = format!("{name} {version}");
    if question.members[index].pin != Pin::Free || from == chosen.label() {
        return None;
    }
    let held = Member {
        component: &question.catalog.components[name],
        pin: Pin::Stack(version.clone()),
        ..question.members[index].clone()
    };
    let failures = |candidate| {
        let mut set = set.clone();
        set.candidates[index] = candidate;
        sentences(question, set.checks(question).iter().filter(|check| !check.passes()))
    };
    let reasons = Candidate::all(question, &held).into_iter().map(failures).min_by_key(Vec::len)?;
    Some(Move { from, to: chosen.label(), reasons })
}

fn facts(question: &Question<'_>, set: &Set<'_>) -> Vec<Fact> {
    let mut facts = Vec::new();
    let mut add = |claim: String, citation: &Citation| {
        let fact = Fact { claim, citation: citation.clone() };
        if !facts.contains(&fact) {
            facts.push(fact);
        }
    };
    for check in set.checks(question) {
        let Check { cause, provider, want } = &check;
        let Support::Yes(citation) = check.support() else { continue };
        if let (Cause::Need(needer, need), Want::Version(_)) = (cause, &**want) {
            let mut citation = citation.clone();
            // What was seen with the original is only a guess about its fork.
            if need.requirement.from != provider.component.name {
                citation.strength = citation.strength.min(Strength::Inferred);
            }
            add(format!("{} works with {}", needer.label(), provider.label()), &citation);
            continue;
        }
        if let Cause::Need(_, need) = cause {
            add(check.demand(question), &need.requirement.citation);
        }
        add(format!("{} has {}", provider.label(), check.wanted()), citation);
    }
    for candidate @ Candidate { component, version, patches, .. } in &set.candidates {
        for patch in patches {
            add(format!("{} works on {}", patch.id, candidate.label()), &patch.citation);
        }
        if component.added.contains(version) {
            let source = format!("the ranges in manifests/components/{}.toml", component.name);
            let claim = format!("{} is like the versions around it", candidate.label());
            add(claim, &Citation { strength: Strength::Inferred, source });
        }
        if !component.versions.contains(version) {
            let source = format!("`series` in manifests/components/{}.toml", component.name);
            let claim = format!(
                "{} is like the rest of {}",
                candidate.label(),
                component.series_of(version)
            );
            add(claim, &Citation { strength: Strength::Inferred, source });
        }
    }
    facts
}

impl Conflict {
    fn new(question: &Question<'_>, verdict: Verdict) -> Self {
        let component = question.root.name.clone();
        let targets = question.request.targets.clone();
        Self { verdict, component, targets, reasons: Vec::new(), hints: Vec::new() }
    }
}

/// The answer, if `--with` names a version that the manifests know nothing about.
pub(super) fn unlisted_versions(question: &Question<'_>) -> Option<Conflict> {
    let mut conflict = Conflict::new(question, Verdict::Unknown);
    for member in question.members.iter().filter(|member| member.versions().is_empty()) {
        let Pin::Named(prefix) = &member.pin else { continue };
        let component = member.component;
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
    if conflict.reasons.is_empty() { None } else { Some(conflict) }
}

/// Explains the nearest miss, with those hints that take no further search.
pub(super) fn conflict(question: &Question<'_>, set: &Set<'_>) -> Conflict {
    let mut failed = set.checks(question);
    failed.retain(|check| !check.passes());
    let is_no = |check: &Check<'_>| matches!(check.support(), Support::No);
    let verdict = if failed.iter().any(is_no) { Verdict::No } else { Verdict::Unknown };
    failed.retain(|check| verdict == Verdict::Unknown || is_no(check));
    // What lacks the GPU itself usually lacks much else, and none of that matters.
    let is_of_gpu = |check: &Check<'_>| matches!(&*check.want, Want::Capability(name) if question.catalog.targets().processor(name).is_some());
    let lacking_gpu = failed.iter().filter(|check| is_of_gpu(check));
    let lacking_gpu = Vec::from_iter(lacking_gpu.map(|check| check.provider.label()));
    failed.retain(|check| is_of_gpu(check) || !lacking_gpu.contains(&check.provider.label()));
    let mut conflict = Conflict::new(question, verdict);

    // What fails between the user's own choices is the cause. What fails elsewhere in the nearest
    // miss follows from it, and would name versions that the user never asked for.
    let is_given = |candidate: &Candidate<'_>| {
        let member = question
            .members
            .iter()
            .find(|member| member.component.name == candidate.component.name);
        member.is_none_or(|member| member.pin != Pin::Free || member.component.versions.len() <= 1)
    };
    let is_direct = |check: &Check<'_>| {
        let is_target =
            matches!(check.cause, Cause::Need(_, need) if need.requirement.is_for_targets());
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
        if let Cause::Need(_, need) = check.cause
            && let Some(hint) = &need.requirement.hint
            && !conflict.hints.contains(hint)
        {
            conflict.hints.push(hint.clone());
        }
    }
    if verdict == Verdict::Unknown {
        let hint = "if you have tried it, record the result in an `--overlay` folder";
        conflict.hints.push(hint.to_owned());
    }
    conflict
}

/// Why the stack's own versions will not do, for each that the nearest miss `set` has left.
pub(super) fn why_not_the_stacks(question: &Question<'_>, set: &Set<'_>) -> Vec<String> {
    let moves = (0..set.candidates.len()).filter_map(|index| moved(question, set, index));
    let mut lines = Vec::new();
    for Move { from, reasons, .. } in moves {
        lines.push(format!("{}'s {from} will not do:", question.stack.name));
        lines.extend(reasons.iter().map(|reason| format!("  {reason}")));
    }
    lines
}

/// For each thing that is lacking: who needs it, and who does not have it.
pub(super) fn sentences<'c>(
    question: &Question<'_>,
    failed: impl IntoIterator<Item = &'c Check<'c>>,
) -> Vec<String> {
    let mut sentences: Vec<String> = Vec::new();
    let mut seen = Vec::new();
    let mut previous = None;
    for check in failed {
        if let Some(needer) = check.needer()
            && check.no_version_works()
        {
            let (needer, provider) = (needer.label(), check.provider.label());
            sentences.push(match check.support() {
                Support::No => format!("unpatched, {needer} does not work with {provider}"),
                _ => format!("nothing shows that {needer} works with {provider}"),
            });
            previous = None;
            continue;
        }
        let lack = (&check.provider.component.name, check.wanted());
        if seen.contains(&lack) {
            continue;
        }
        seen.push(lack);
        // Demands that fall short in the same way share the sentence that says so.
        let mut shortfall = shortfall(check);
        if previous.replace(shortfall.clone()).as_ref() == Some(&shortfall) {
            sentences.pop();
            shortfall = shortfall.replace("have it", "have these").replace("has it", "has these");
        }
        let demand = check.demand(question);
        if sentences.iter().rev().nth(1) != Some(&demand) {
            sentences.push(demand);
        }
        sentences.push(shortfall);
    }
    sentences
}

/// Says that the provider lacks what `check` wants, and which of its versions has it.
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
            .filter(|other| series.matches(other))
            .all(|other| has(&other) == has(&version));
        format!("{} {}", component.name, if alike { series } else { Prefix::of(version, 3) })
    };
    let later = component.versions.iter().filter(|other| *other > version).find(has);
    let earlier = component.versions.iter().filter(|other| *other < version).rfind(has);
    let chosen = label(version);
    let other = match (later, earlier) {
        (Some(later), _) => Some((label(later), "first")),
        (None, Some(earlier)) => Some((label(earlier), "last")),
        (None, None) => None,
    };
    let some_unknown = (component.versions.iter())
        .any(|version| matches!(component.support(version, capability), Support::Unknown));
    match (is_unknown, other) {
        (true, None) => format!("it is unknown whether {chosen} has it"),
        (true, Some((other, _))) => format!("it is unknown whether {chosen} has it; {other} does"),
        (false, None) => format!("{chosen} does not have it, and no version is known to"),
        (false, Some((other, place))) => {
            let does = if some_unknown { "is known to" } else { "does" };
            format!("{chosen} does not have it; {other} is the {place} that {does}")
        }
    }
}
