//! What a set costs, and the cheapest: one candidate for each member, and a code object version.

use std::collections::BTreeMap;

use rocsmith_diagnostic::{Error, Result};

use super::candidate::Candidate;
use super::question::{Member, Pin, Question};
use super::set::{Check, Set};
use super::solve::{Cost, Link, Problem, add_costs};
use crate::component::{Support, Want};

// What can be wrong with a set. Each outweighs any number of those that follow it.
const BROKEN: Cost = 1 << 108;
const UNKNOWN: Cost = 1 << 88;
/// A step of an anchored component from its preferred version, so that a hint names the nearest.
const DRIFT: Cost = 1 << 76;
/// A fork in the place of its original.
const FORK: Cost = 1 << 75;
/// A component that is not at its preferred version.
const DEPARTURE: Cost = 1 << 68;
/// A patch that the manifests only name, so that no build can apply it.
const PATCH_FROM_ELSEWHERE: Cost = 1 << 60;
const PATCH: Cost = 1 << 52;
/// A step of any component from its preferred version.
const DISTANCE: Cost = 1 << 36;
/// A component that uses a patched one, so that a library is patched before its compiler is.
const REACH: Cost = 1 << 24;
/// A step down from the highest code object version. The rest is a candidate's place in its list.
const CODE_OBJECT: Cost = 1 << 20;

/// The most pairs of candidates that are weighed for two components.
const MAX_PAIRS: usize = 1 << 22;

fn cost(support: Support<'_>) -> Cost {
    match support {
        Support::Yes(_) => 0,
        Support::No => BROKEN,
        Support::Unknown => UNKNOWN,
    }
}

/// What a candidate costs whatever else is chosen.
fn alone(question: &Question<'_>, member: &Member<'_>, candidate: &Candidate<'_>) -> Cost {
    let checks = Check::between(candidate, candidate).chain(Check::asked(question, candidate));
    let distance = member.distance(&candidate.version) as Cost;
    let departs = member.preferred.as_ref().is_some_and(|version| *version != candidate.version);
    let uses_it = |other: &&Member<'_>| other.component.uses.contains(&member.component.name);
    let users = question.members.iter().filter(uses_it).count() as Cost;
    let only_named = candidate.patches.iter().filter(|patch| !patch.can_be_applied());
    checks.map(|check| cost(check.support())).sum::<Cost>()
        + only_named.count() as Cost * PATCH_FROM_ELSEWHERE
        + candidate.patches.len() as Cost * (PATCH + REACH * users)
        + distance * (DISTANCE + DRIFT * Cost::from(member.anchored))
        + DEPARTURE * Cost::from(departs)
}

/// What each needer's needs cost with each provider.
fn unmet(needers: &[Candidate<'_>], providers: &[Candidate<'_>]) -> Vec<Vec<Cost>> {
    let costs = |want| Vec::from_iter(providers.iter().map(|provider| cost(provider.meets(want))));
    // Many candidates need the same capability, so its costs are worked out once.
    let mut known = BTreeMap::new();
    let mut rows = Vec::new();
    for needer in needers {
        let mut row = vec![0; providers.len()];
        for need in needer.needs_of(providers[0].component) {
            let more = match &*need.want {
                Want::Capability(name) => &*known.entry(name).or_insert_with(|| costs(&need.want)),
                Want::Version(_) => &costs(&need.want),
            };
            add_costs(&mut row, more);
        }
        rows.push(row);
    }
    rows
}

/// One link for each pair of members of which one needs something of the other.
fn links(candidates: &[Vec<Candidate<'_>>]) -> Result<Vec<Link>> {
    let mut links: Vec<Link> = Vec::new();
    for (first, needers) in candidates.iter().enumerate() {
        for (second, providers) in candidates.iter().enumerate() {
            let provider = providers[0].component;
            if first == second
                || needers.iter().all(|needer| needer.needs_of(provider).next().is_none())
            {
                continue;
            }
            if needers.len().saturating_mul(providers.len()) > MAX_PAIRS {
                let names = format!("{} and {}", needers[0].component.name, provider.name);
                return Err(Error::bad_input(format!("{names} have too many patches to weigh"))
                    .reason(format!("they make more than the limit of {MAX_PAIRS} pairs"))
                    .hint("name their versions with `--with`, or join some of the patches"));
            }
            let mut link = Link { slots: [first, second], rows: unmet(needers, providers) };
            if let Some(index) = links.iter().position(|other| other.slots == [second, first]) {
                let back = links.swap_remove(index).transposed();
                for (row, more) in link.rows.iter_mut().zip(&back.rows) {
                    add_costs(row, more);
                }
            }
            links.push(link);
        }
    }
    Ok(links)
}

/// The best set, if it works.
pub(super) fn working<'a>(question: &Question<'a>) -> Option<Set<'a>> {
    let (question, set) = best(question.clone()).ok()?;
    set.works(&question).then_some(set)
}

/// The cheapest set, with the question that it answers, which is for one release and may have a
/// fork in it. Every member must have a version to offer.
pub(super) fn best(question: Question<'_>) -> Result<(Question<'_>, Set<'_>)> {
    let mut questions = question.for_each_release();
    if questions.is_empty() {
        questions.push(question);
    }
    let found = questions.into_iter().map(cheapest_with_forks).collect::<Result<Vec<_>>>()?;
    let (_, question, set) =
        found.into_iter().min_by_key(|(cost, ..)| *cost).expect("there is a question");
    Ok((question, set))
}

/// A fork can stand in for a component that nobody named, as AMD's LLVM does for upstream's.
fn cheapest_with_forks(question: Question<'_>) -> Result<(Cost, Question<'_>, Set<'_>)> {
    let (cost, set) = cheapest(&question)?;
    for (index, member) in question.members.iter().enumerate() {
        if cost > FORK && member.pin == Pin::Free && !member.anchored {
            for forked in question.with_forks(index) {
                let (forks_cost, set) = cheapest(&forked)?;
                if forks_cost + FORK < cost.min(UNKNOWN) {
                    return Ok((forks_cost + FORK, forked, set));
                }
            }
        }
    }
    Ok((cost, question, set))
}

fn cheapest<'a>(question: &Question<'a>) -> Result<(Cost, Set<'a>)> {
    // A set that works is cheaper than any that moves more components from the stack's versions.
    // So the small searches that move none, and then one, usually make the full one needless.
    let mut held = question.clone();
    let mut movable = Vec::new();
    for (index, member) in held.members.iter_mut().enumerate() {
        if let (Pin::Free, Some(version)) = (&member.pin, &member.preferred) {
            member.pin = Pin::Stack(version.clone());
            movable.push(index);
        }
    }
    if !movable.is_empty() && question.members.iter().all(|member| !member.anchored) {
        let (cost, set) = search(&held)?;
        if cost < UNKNOWN {
            return Ok((cost, set));
        }
        let mut found = Vec::new();
        for &index in &movable {
            let mut one_freed = held.clone();
            one_freed.members[index].pin = Pin::Free;
            found.push(search(&one_freed)?);
        }
        let (cost, set) = found.into_iter().min_by_key(|(cost, _)| *cost).expect("one is movable");
        if cost < UNKNOWN || movable.len() == 1 {
            return Ok((cost, set));
        }
    }
    search(question)
}

fn search<'a>(question: &Question<'a>) -> Result<(Cost, Set<'a>)> {
    let candidates: Vec<_> =
        question.members.iter().map(|member| Candidate::all(question, member)).collect();
    let own = question.members.iter().zip(&candidates).map(|(member, all)| {
        all.iter()
            .zip(0..)
            .map(|(candidate, place)| alone(question, member, candidate) + place)
            .collect()
    });
    let problem = Problem::new(own.collect(), links(&candidates)?);

    let mut code_objects: Vec<_> = question.code_objects().into_iter().map(Some).collect();
    if code_objects.is_empty() {
        code_objects.push(None);
    }
    let solutions = code_objects.into_iter().zip(0..).map(|(code_object, steps)| {
        let mut problem = problem.clone();
        for (own, candidate) in problem.alone.iter_mut().flatten().zip(candidates.iter().flatten())
        {
            let check = code_object.and_then(|version| Check::code_object(version, candidate));
            *own += check.map_or(0, |check| cost(check.support()));
        }
        let (cost, chosen) = problem.solve();
        (cost + CODE_OBJECT * steps, chosen, code_object)
    });
    let (cost, chosen, code_object) = solutions.min().expect("there is a code object, or none");
    let candidates = candidates.iter().zip(chosen).map(|(all, index)| all[index].clone());
    Ok((cost, Set { candidates: candidates.collect(), code_object }))
}
