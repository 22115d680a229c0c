//! Which stacks supply a set that is to be built.

use std::collections::BTreeMap;

use rocsmith_diagnostic::{Error, Result};

use super::question::{Member, Pin, Question};
use super::{Answer, Request, Resolution};
use crate::catalog::Catalog;
use crate::stack::Stack;

/// What one stack can lend another. CMake is in the compiler's sysroot, and so goes with it.
const LOANS: [&[&str]; 2] = [&["llvm", "cmake"], &["device-libs"]];

/// A set that works, and where its parts come from.
#[derive(Debug, Clone)]
pub struct Supplied<'a> {
    /// The set.
    pub resolution: Resolution,
    /// The stack that supplies what is built, and the runtime that it is for.
    pub stack: &'a Stack,
    /// The components that come from other stacks.
    pub other_stacks: BTreeMap<&'static str, &'a Stack>,
}

impl Catalog {
    /// Finds a working set among the versions that the stacks have locked.
    ///
    /// Without `--with` it is one stack's own. With it, each component comes from the first stack
    /// whose version is allowed and works with the rest.
    pub fn supply(&self, request: &Request) -> Result<Supplied<'_>> {
        let request = &Request { keep_stack: true, ..request.clone() };
        let usual = Question::new(self, request)?;
        let may_mix = !request.with.is_empty();
        let mut bases = vec![self.stack(Some(&usual.stack.name))?];
        if may_mix && request.stack.is_none() {
            let others = self.stacks().iter().filter(|it| it.name != usual.stack.name);
            bases.extend(others.filter(|it| it.components.contains_key(&usual.root.name)));
        }
        let mut conflict = None;
        for stack in bases {
            let loans = LOANS.iter().filter(|loan| may_mix && usual.can_borrow(loan[0]));
            for lenders in self.ways_to_borrow(stack, loans) {
                let mixed = stack.borrowing(&lenders);
                let question = Question::on(self, request, Some(&mixed))?;
                if !question.members.iter().all(Member::allows_the_stacks) {
                    continue;
                }
                match question.answer()? {
                    Answer::Compatible(resolution) if resolution.supplied_by_stack => {
                        return Ok(Supplied { resolution, stack, other_stacks: lenders });
                    }
                    Answer::Compatible(_) => {}
                    Answer::Conflict(found) => conflict = conflict.or(Some(found)),
                }
            }
        }
        // What rules out every set explains more than what rules out the locked ones.
        let free = self.resolve(&Request { keep_stack: !may_mix, ..request.clone() })?;
        let set = free.into_result()?;
        Err(self.unsupplied(&set, conflict.map(|it| it.reasons).unwrap_or_default()))
    }

    /// Borrowing nothing comes first.
    fn ways_to_borrow<'a>(
        &'a self,
        stack: &Stack,
        loans: impl Iterator<Item = &'static &'static [&'static str]>,
    ) -> Vec<BTreeMap<&'static str, &'a Stack>> {
        let mut ways = vec![BTreeMap::new()];
        for loan in loans {
            let version = |it: &Stack| Some(it.components.get(loan[0])?.version.clone());
            let (mut seen, mut lenders) = (vec![None, version(stack)], vec![None]);
            for other in self.stacks() {
                if !seen.contains(&version(other)) {
                    seen.push(version(other));
                    lenders.push(Some(other));
                }
            }
            let extended = ways.iter().flat_map(|way| {
                lenders.iter().map(move |lender| {
                    let lent = loan.iter().filter_map(|name| Some((*name, (*lender)?)));
                    way.clone().into_iter().chain(lent).collect()
                })
            });
            ways = extended.collect();
        }
        ways
    }

    fn unsupplied(&self, set: &Resolution, nearest_miss: Vec<String>) -> Error {
        let mut error = Error::failed("no stack supplies this set");
        for (name, version) in &set.versions {
            let supplies =
                self.stacks().iter().filter_map(|it| Some((it, it.components.get(name)?)));
            if supplies.clone().all(|(_, supply)| supply.version != *version) {
                let have = supplies.map(|(stack, it)| format!("{} in {}", it.version, stack.name));
                let have = Vec::from_iter(have).join(", ");
                let have = if have.is_empty() { "none" } else { &have };
                error = error.reason(format!("it has {name} {version}; the stacks have {have}"));
            }
        }
        nearest_miss.into_iter().fold(error, Error::reason).hint(
            "`check` answers for any set, but only locked files are built: add a stack in an \
             `--overlay` folder, or name an installed compiler with `--toolchain`",
        )
    }
}

impl Question<'_> {
    fn can_borrow(&self, name: &str) -> bool {
        name != self.root.name && self.members.iter().any(|it| it.component.name == name)
    }
}

impl Member<'_> {
    fn allows_the_stacks(&self) -> bool {
        let is_allowed = |it| !matches!(&self.pin, Pin::Named(prefix) if !prefix.matches(it));
        self.preferred.as_ref().is_some_and(is_allowed)
    }
}

impl Stack {
    fn borrowing(&self, lenders: &BTreeMap<&str, &Self>) -> Self {
        let mut mixed = self.clone();
        for (&name, lender) in lenders {
            mixed.components.remove(name);
            mixed
                .components
                .extend(lender.components.get(name).map(|it| (name.into(), it.clone())));
        }
        mixed
    }
}
