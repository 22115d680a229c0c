//! What changes from one set to another: `check --from SET --to SET`.

use std::fmt;

use rocsmith_diagnostic::{Error, Result};
use serde::Serialize;

use super::changes::{Changes, pinned};
use crate::catalog::Catalog;
use crate::component::{Component, ROCM};
use crate::resolve::{Answer, Request, Resolution, named_component};
use crate::target::TargetId;

/// Two sets, and what lies between them. It is displayed as `check` prints it.
#[derive(Debug, Clone, Serialize)]
pub struct SetUpgrade {
    /// The old set.
    pub from: Answer,
    /// The new one.
    pub to: Answer,
    /// What goes wrong if the versions that were not named stay as they are. With none, they do.
    pub why_others_move: Vec<String>,
    /// The work that it makes.
    #[serde(flatten)]
    pub changes: Changes,
    /// The GPUs that only the new versions are known to serve. `None` if they serve none.
    pub gained_gpus: Option<Vec<String>>,
    /// Those that only the old ones are.
    pub lost_gpus: Option<Vec<String>>,
}

impl Catalog {
    /// Compares two sets for the component of `request`. Each is a list of a stack's name and of
    /// versions. What `to` leaves out is as in `from`, unless it names a stack.
    ///
    /// With no target, they are compared for the newest GPU that the most of them serve.
    pub fn upgrade(&self, request: &Request, from: &[String], to: &[String]) -> Result<SetUpgrade> {
        let mut old_request = self.changed(request, from)?;
        let mut new_request = self.changed(&old_request, to)?;
        if request.targets.is_empty() {
            let mut best = (0, Vec::new());
            for gpu in self.targets().all().filter(|gpu| !gpu.processor().is_generic()) {
                let served = usize::from(self.serves(&old_request, &gpu)?)
                    + usize::from(self.serves(&new_request, &gpu)?);
                if served >= best.0 {
                    best = (served, vec![gpu]);
                }
            }
            old_request.targets.clone_from(&best.1);
            new_request.targets = best.1;
        }
        let from = self.resolve(&old_request)?;
        let names_stack = to.iter().any(|word| !word.contains('='));
        let kept = from.resolution().filter(|_| !names_stack);
        let held_request = self.holding(&new_request, kept, to);
        let mut to = self.resolve(&held_request)?;
        let mut moved = Vec::new();
        if let Answer::Conflict(held) = to {
            to = self.resolve(&new_request)?;
            moved = held.reasons;
        }
        if let Answer::Conflict(conflict) = &mut to {
            moved.clear();
            conflict.hints = conflict.hints.iter().map(|hint| hint_for_new_set(hint)).collect();
        }
        let (old, new) = (from.resolution(), to.resolution());
        let compiler = |set| self.compiler_of(set);
        let mut changes = self.changes(old, new, old.and_then(compiler) != new.and_then(compiler));

        // From here on no version may move to suit a GPU, or to do without a patch.
        for (request, set) in [(&mut old_request, old), (&mut new_request, new)] {
            if let Some(set) = set {
                *request = pinned(request, set, &set.versions);
            }
        }
        if let Some(old) = old {
            changes.breaks = self.clone().breaks(old, &new_request)?;
        }
        let mut serves_any = false;
        let (mut gained_gpus, mut lost_gpus) = (Vec::new(), Vec::new());
        for gpu in self.targets().all() {
            let is_served = self.serves(&new_request, &gpu)?;
            serves_any |= is_served;
            match (self.serves(&old_request, &gpu)?, is_served) {
                (false, true) => gained_gpus.push(gpu.to_string()),
                (true, false) => lost_gpus.push(gpu.to_string()),
                _ => {}
            }
        }
        // A set that serves no GPU is broken for a reason that has nothing to do with GPUs.
        let (gained_gpus, lost_gpus) = serves_any.then_some((gained_gpus, lost_gpus)).unzip();
        Ok(SetUpgrade { from, to, why_others_move: moved, changes, gained_gpus, lost_gpus })
    }

    /// `request`, with each version of `old` that none of `named` takes the place of.
    fn holding(&self, request: &Request, old: Option<&Resolution>, named: &[String]) -> Request {
        let Some(old) = old else { return request.clone() };
        let mut held = pinned(request, old, &old.versions);
        held.with.retain(|pair| !named.iter().any(|later| self.overrules(later, pair)));
        held.with.extend_from_slice(named);
        held
    }

    fn serves(&self, request: &Request, gpu: &TargetId) -> Result<bool> {
        let request = Request { targets: vec![gpu.clone()], ..request.clone() };
        Ok(self.survey(&request)?.answer.resolution().is_some())
    }

    /// `request`, with the stack and the versions that `set` names.
    fn changed(&self, request: &Request, set: &[String]) -> Result<Request> {
        let (versions, stacks): (Vec<_>, Vec<_>) = set.iter().partition(|word| word.contains('='));
        let mut request = request.clone();
        match stacks[..] {
            [] => {}
            [stack] => {
                let stack = self.stack(Some(stack.trim())).map_err(|error| {
                    error.hint("a set is a stack's name, or versions such as `rocm=7.2,llvm=22`")
                })?;
                request.stack = Some(stack.name.clone());
                request.with.clear();
            }
            _ => return Err(Error::bad_input("a set has one stack at most")),
        }
        for version in &versions {
            request.with.retain(|earlier| !self.overrules(version, earlier));
        }
        request.with.extend(versions.into_iter().cloned());
        Ok(request)
    }

    /// Whether the `COMPONENT=VERSION` in `later` takes the place of that in `earlier`.
    fn overrules(&self, later: &str, earlier: &str) -> bool {
        let [later, earlier] = [later, earlier].map(named_component);
        let is_fork = |fork: &str, original| {
            self.components.get(fork).is_some_and(|fork| fork.answers_for(original))
        };
        later == earlier
            || is_fork(&later, &earlier)
            || is_fork(&earlier, &later)
            || later == ROCM && self.components.get(&earlier).is_some_and(Component::is_in_rocm)
    }
}

/// The resolver's `hint`, which speaks of `--with` and `--stack`, as a change to `--to`.
fn hint_for_new_set(hint: &str) -> String {
    let reworded = hint.replace(" --with ", ",").replace("`--with ", "`").replace("`--stack ", "`");
    if reworded == hint { reworded } else { format!("in `--to`, {reworded}") }
}

impl fmt::Display for SetUpgrade {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(new) = self.to.resolution() {
            write_versions(f, self.from.resolution(), new)?;
        }
        if !self.why_others_move.is_empty() {
            writeln!(f, "versions that you did not name must move too:")?;
        }
        for reason in &self.why_others_move {
            writeln!(f, "  {reason}")?;
        }
        self.changes.fmt(f)?;
        for (title, gpus) in [("GPUs gained", &self.gained_gpus), ("GPUs lost", &self.lost_gpus)] {
            match gpus.as_deref() {
                None => writeln!(f, "{title}: unknown until a set works")?,
                Some([]) => writeln!(f, "{title}: none")?,
                Some(gpus) => writeln!(f, "{title}: {}", gpus.join(", "))?,
            }
        }
        Ok(())
    }
}

fn write_versions(
    f: &mut fmt::Formatter<'_>,
    old: Option<&Resolution>,
    new: &Resolution,
) -> fmt::Result {
    let targets = Vec::from_iter(new.targets.iter().map(ToString::to_string));
    writeln!(f, "upgrade: {} for {}", new.component, targets.join(", "))?;
    let width = new.versions.keys().map(String::len).max().unwrap_or(0);
    for (name, version) in &new.versions {
        match old.and_then(|old| old.versions.get(name)).filter(|was| *was != version) {
            Some(was) => writeln!(f, "  {name:width$}  {was} -> {version}")?,
            None => writeln!(f, "  {name:width$}  {version}")?,
        }
    }
    Ok(())
}
