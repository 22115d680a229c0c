//! Changes to a request that lead to a working set. Each has been tried.

use std::collections::BTreeSet;

use super::candidate::Candidate;
use super::question::{Pin, Question};
use super::request::named_component;
use super::search::working;
use super::set::Set;
use crate::component::{ROCM, Requirement, Want};
use crate::patch::Patch;
use crate::stack::Stack;
use crate::suggest;
use crate::target::TargetId;

/// The most alternative choices of patches that a hint offers.
const MAX_ALTERNATIVES: usize = 3;

/// Other versions, or patches.
pub(super) fn ways_out(question: &Question<'_>, set: &Set<'_>) -> Option<String> {
    let versions = other_versions(question, set);
    let patches = allowed_patches(question);
    let mut ways = Vec::new();
    if !versions.is_empty() {
        ways.push(format!("use {}", suggest::either(&versions)));
    }
    if !patches.is_empty() {
        let choice = if patches.len() > 1 { " one of" } else { "" };
        let width = patches.iter().map(|(ids, _)| ids.len()).max().unwrap_or(0);
        let lines: Vec<_> =
            patches.iter().map(|(ids, cost)| format!("{ids:width$}   {cost}")).collect();
        ways.push(format!("drop `--no-patches` to allow{choice}\n{}", lines.join("\n")));
    }
    if ways.is_empty() { None } else { Some(ways.join(", or ")) }
}

/// The request without the targets that something in the nearest miss lacks.
pub(super) fn fewer_targets(question: &Question<'_>, set: &Set<'_>) -> Option<String> {
    let mut failed = set.checks(question);
    failed.retain(|check| !check.passes());
    let is_lacked = |target: &&TargetId| failed.iter().any(|check| check.is_about(target));
    let (bad, good): (Vec<_>, Vec<_>) = question.request.targets.iter().partition(is_lacked);
    // A build tries each target alone, and has a hint of its own.
    if good.is_empty() || bad.is_empty() || question.request.keep_stack {
        return None;
    }
    let mut request = question.request.clone();
    request.targets = good.iter().copied().cloned().collect();
    working(&Question::new(question.catalog, &request).ok()?)?;
    let list = |all: &[&TargetId]| Vec::from_iter(all.iter().map(ToString::to_string)).join(",");
    Some(format!("to do without {}, pass `--target {}`", list(&bad), list(&good)))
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
            question.members[index].anchored = true;
            question.members[index].preferred = Some(set.candidates[index].version.clone());
        }
        let found = working(&question)?;
        let mut flags = Vec::new();
        for &index in freed {
            let Candidate { component, version, .. } = &found.candidates[index];
            let old = &set.candidates[index].version;
            if version != old {
                let series = component.series_of(version);
                let new =
                    if series.matches(old) { version.to_string() } else { series.to_string() };
                flags.push(format!("--with {}={new}", component.name));
            }
        }
        Some(flags.join(" "))
    };
    let singles = pinned.iter().filter_map(|index| try_freeing(&[*index]));
    let singles: Vec<_> = other_release(question).into_iter().chain(singles).collect();
    if singles.is_empty() { try_freeing(&pinned).into_iter().collect() } else { singles }
}

/// A fork in the place of a named component, if what is wrong with that is its version.
pub(super) fn fork(question: &Question<'_>, set: &Set<'_>) -> Option<String> {
    let mut failed = set.checks(question);
    failed.retain(|check| !check.passes() && matches!(*check.want, Want::Version(_)));
    let mut named = question.members.iter().enumerate().filter(|(_, member)| {
        matches!(member.pin, Pin::Named(_))
            && failed.iter().any(|check| check.provider.component.name == member.component.name)
    });
    named.find_map(|(index, member)| {
        let set = question.with_forks(index).find_map(|question| working(&question))?;
        let Candidate { component, version, .. } = &set.candidates[index];
        let (fork, series) = (&component.name, component.series_of(version));
        Some(format!("use `--with {fork}={series}` in place of {}", member.component.name))
    })
}

/// Another stack, whose own versions work. Unlike other versions, those are locked.
pub(super) fn other_stack(question: &Question<'_>) -> Option<String> {
    let Question { catalog, request, root, .. } = *question;
    if !request.with.is_empty() {
        return None;
    }
    let works = |stack: &&Stack| {
        let question = Question::on(catalog, request, Some(stack));
        question.is_ok_and(|question| {
            question.members.iter().all(|member| member.pin != Pin::Free)
                && working(&question).is_some()
        })
    };
    let stack = catalog.suppliers(&root.name).into_iter().find(works)?;
    Some(format!("use `--stack {}`", stack.name))
}

/// The nearest release that would do in `--with rocm=`; of two as near, the later.
fn other_release(question: &Question<'_>) -> Option<String> {
    let first = question.members.iter().find(|member| member.by_release)?;
    let Pin::Named(asked) = &first.pin else { return None };
    let mut releases = question.releases();
    let place = releases.partition_point(|release| release.padded() < asked.padded());
    let mut places: Vec<_> = (0..releases.len()).rev().collect();
    places.sort_by_key(|other| other.abs_diff(place));
    let found = places.into_iter().find(|&place| {
        let mut request = question.request.clone();
        request.with.retain(|pair| named_component(pair) != ROCM);
        request.with.push(format!("{ROCM}={}", releases[place]));
        Question::on(question.catalog, &request, Some(question.stack)).is_ok_and(|question| {
            question.members.iter().all(|member| !member.versions().is_empty())
                && working(&question).is_some()
        })
    })?;
    Some(format!("--with rocm={}", releases.swap_remove(found)))
}

/// Choices of patches that would do if patches were allowed, each with what it costs.
fn allowed_patches(question: &Question<'_>) -> Vec<(String, String)> {
    if !question.request.no_patches {
        return Vec::new();
    }
    let useful = question.catalog.useful_patches();
    let patches_without = |left_out: Option<&Patch>| {
        let mut patches = useful.clone();
        patches.retain(|patch| left_out.is_none_or(|left_out| left_out.id != patch.id));
        let set = working(&Question { patches, ..question.clone() })?;
        Some(Vec::from_iter(set.candidates.into_iter().flat_map(|candidate| candidate.patches)))
    };
    let Some(best) = patches_without(None) else { return Vec::new() };
    let mut choices = vec![describe_choice(question, &best)];
    for other in best.iter().filter_map(|patch| patches_without(Some(patch))) {
        let choice = describe_choice(question, &other);
        if !choices.contains(&choice) {
            choices.push(choice);
        }
    }
    choices.truncate(MAX_ALTERNATIVES);
    choices
}

/// The IDs of `patches`, and what it takes to use them.
fn describe_choice(question: &Question<'_>, patches: &[&Patch]) -> (String, String) {
    let ids: Vec<_> = patches.iter().map(|patch| &*patch.id).collect();
    let mut names: Vec<_> = patches.iter().map(|patch| &*patch.component).collect();
    names.dedup();
    let mut costs = vec![format!("rebuilds {}", names.join(" and "))];
    costs.extend(BTreeSet::from_iter(patches.iter().flat_map(|patch| harms(question, patch))));
    costs.extend(patches.iter().filter_map(|patch| Some(format!("see {}", patch.elsewhere()?))));
    (ids.join(" + "), costs.join("; "))
}

/// The releases that need what a patch takes away.
fn harms(question: &Question<'_>, patch: &Patch) -> Vec<String> {
    let is_lost = |requirement: &&Requirement| {
        patch.removes.iter().any(|name| requirement.is_for(&patch.component, name))
    };
    let mut harms = Vec::new();
    for (name, component) in &question.catalog.components {
        let lost = Vec::from_iter(component.requirements.iter().filter(is_lost));
        let mut broken = Vec::new();
        for version in &component.versions {
            if lost.iter().any(|requirement| requirement.versions.contains(version)) {
                broken.push(component.series_of(version));
            }
        }
        broken.dedup();
        match &broken[..] {
            [] => {}
            [only] => harms.push(format!("{name} {only} then stops building")),
            [first, .., last] => harms.push(format!("{name} {first} to {last} then stop building")),
        }
    }
    harms
}
