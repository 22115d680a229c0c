//! What a set costs, and the cheapest: one candidate for each member, and a code object version.

use std::collections::BTreeMap;

use rocsmith_diagnostic::{Error, Result};

use super::candidate::Candidate;
use super::question::{Member, Question};
use super::set::{Check, Set};
use super::solve::{Cost, Link, Problem, add_costs};
use crate::component::{Support, Want};

// What can be wrong with a set. Each outweighs any number of those that follow it.
const BROKEN: Cost = 1 << 108;
const UNKNOWN: Cost = 1 << 88;
const PATCH: Cost = 1 << 76;
/// A step of an anchored component from its preferred version, so that a hint names the nearest.
const DRIFT: Cost = 1 << 62;
/// A component that is not at its preferred version.
const DEPARTURE: Cost = 1 << 50;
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
    checks.map(|check| cost(check.support())).sum::<Cost>()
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

/// The cheapest set. Every member must have a version to offer.
pub(super) fn cheapest<'a>(question: &Question<'a>) -> Result<Set<'a>> {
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
    let (_, chosen, code_object) = solutions.min().expect("there is a code object, or none");
    let candidates = candidates.iter().zip(chosen).map(|(all, index)| all[index].clone());
    Ok(Set { candidates: candidates.collect(), code_object })
}
