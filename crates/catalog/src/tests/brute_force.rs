//! The resolver against trying every set, on random manifests. The model shares no code with it.

use std::fmt::Write;

use crate::{Answer, Files, Verdict};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;

use super::{load, patch, request};

const COMPONENTS: usize = 4;
const VERSIONS: usize = 3;
const PATCHES: usize = 3;
/// Two that can be required, then the code object versions.
const CAPABILITIES: [&str; 4] = ["a", "b", "code-object-v4", "code-object-v5"];
const EVIDENCE: &str = "strength = 'measured'\nsource = 's'";

/// A component and one of its capabilities.
type Wanted = (usize, usize);

#[derive(Debug)]
struct Patch {
    component: usize,
    /// The prerequisite is the component's previous patch.
    stacked: bool,
    provides: Option<usize>,
    removes: Option<usize>,
    requires: Option<Wanted>,
    /// An index among the component's requirements.
    drops: Option<usize>,
}

#[derive(Debug)]
struct World {
    /// By component, version and capability.
    has: Vec<Vec<Vec<Option<bool>>>>,
    /// By component: a version, and what it wants.
    requires: Vec<Vec<(usize, Wanted)>>,
    patches: Vec<Patch>,
    stack: Vec<usize>,
    with: Vec<Option<usize>>,
    need: Option<Wanted>,
    no_patches: bool,
}

fn world() -> impl Strategy<Value = World> {
    let wanted = || (0..COMPONENTS, 0..2usize);
    let has = option::weighted(0.85, proptest::bool::weighted(0.7));
    let one = || option::of(0..2usize);
    let patch = (
        0..COMPONENTS,
        any::<bool>(),
        one(),
        one(),
        option::weighted(0.3, wanted()),
        option::of(0..4usize),
    )
        .prop_map(|(component, stacked, provides, removes, requires, drops)| Patch {
            component,
            stacked,
            provides,
            removes,
            requires,
            drops,
        });
    (
        vec(vec(vec(has, CAPABILITIES.len()), VERSIONS), COMPONENTS),
        vec(vec((0..VERSIONS, wanted()), 4), COMPONENTS),
        vec(patch, PATCHES),
        vec(0..VERSIONS, COMPONENTS),
        vec(option::of(0..VERSIONS), COMPONENTS),
        option::weighted(0.4, wanted()),
        proptest::bool::weighted(0.2),
    )
        .prop_map(|(has, requires, patches, stack, with, need, no_patches)| World {
            has,
            requires,
            patches,
            stack,
            with,
            need,
            no_patches,
        })
}

impl World {
    fn prerequisite(&self, index: usize) -> Option<usize> {
        let patch = &self.patches[index];
        self.patches[..index]
            .iter()
            .rposition(|change| patch.stacked && change.component == patch.component)
    }

    fn files(&self) -> Result<Files, std::fmt::Error> {
        let mut files = Files::new();
        let targets = include_bytes!("../../../../manifests/targets.toml");
        files.insert("manifests/targets.toml".into(), targets.to_vec());
        let mut stack = "format = 1\ndescription = ''\npriority = 1\nsuites = ['s']\nllvm-prefix = '/l'\nlayers = {}\n".to_owned();
        for component in 0..COMPONENTS {
            writeln!(stack, "components.c{component}.version = '{}.0.0'", self.stack[component])?;
            let mut text = "format = 1\ndescription = ''\nversions = ['0.0.0', '1.0.0', '2.0.0']\nuses = ['c0', 'c1', 'c2', 'c3']\n\
                capabilities = { a = 'a', b = 'b' }\nsources.s = 's'\n".to_owned();
            for (capability, name) in CAPABILITIES.iter().enumerate() {
                let range = |wanted| {
                    let versions = (0..VERSIONS).filter(|version| {
                        self.has[component][*version][capability] == Some(wanted)
                    });
                    versions
                        .fold("=9".to_owned(), |range, version| format!("{range} || ={version}"))
                };
                writeln!(
                    text,
                    "[[provides]]\ncapabilities = ['{name}']\nversions = '{}'\nabsent = '{}'\n{EVIDENCE}",
                    range(true),
                    range(false)
                )?;
            }
            for (version, (from, capability)) in &self.requires[component] {
                writeln!(
                    text,
                    "[[requires]]\nversions = '={version}'\nfrom = 'c{from}'\ncapabilities = ['{}']\n{EVIDENCE}",
                    CAPABILITIES[*capability]
                )?;
            }
            files.insert(format!("manifests/components/c{component}.toml"), text.into());
        }
        files.insert("manifests/stacks/s.toml".into(), stack.into());
        for (index, change) in self.patches.iter().enumerate() {
            let own = |capability: usize| CAPABILITIES[capability].to_owned();
            let foreign = |(from, capability): Wanted| format!("c{from}/{}", own(capability));
            let mut fields = "Versions: *".to_owned();
            for (field, value) in [
                ("Prerequisites", self.prerequisite(index).map(|other| format!("p{other}"))),
                ("Provides", change.provides.map(own)),
                ("Removes", change.removes.map(own)),
                ("Requires", change.requires.map(foreign)),
                (
                    "No-Longer-Requires",
                    change
                        .drops
                        .map(|required| foreign(self.requires[change.component][required].1)),
                ),
            ] {
                write!(fields, "\n{field}: {}", value.unwrap_or_default())?;
            }
            files.insert(format!("patches/c{}/p{index}.patch", change.component), patch(&fields));
        }
        Ok(files)
    }

    /// `Some(true)` if the set works, `Some(false)` if it cannot, and `None` if that is unknown.
    fn judge(&self, versions: &[usize], patches: &[usize], code_object: usize) -> Option<bool> {
        let free = self.with.iter().any(Option::is_some);
        let pin = |component: usize| {
            if free { self.with[component] } else { Some(self.stack[component]) }
        };
        if (0..COMPONENTS)
            .any(|component| pin(component).is_some_and(|version| version != versions[component]))
            || patches.iter().any(|change| {
                self.no_patches
                    || self.prerequisite(*change).is_some_and(|earlier| !patches.contains(&earlier))
            })
        {
            return Some(false);
        }
        let mut has = Vec::new();
        let mut wanted = Vec::from_iter(self.need);
        for (component, version) in versions.iter().enumerate() {
            let mut own = self.has[component][*version].clone();
            let mut wants: Vec<_> = self.requires[component]
                .iter()
                .filter(|required| required.0 == *version)
                .map(|required| required.1)
                .collect();
            for change in patches
                .iter()
                .map(|change| &self.patches[*change])
                .filter(|change| change.component == component)
            {
                if let Some(capability) = change.provides {
                    own[capability] = Some(true);
                }
                if let Some(capability) = change.removes {
                    own[capability] = Some(false);
                }
                wants.retain(|want| {
                    change
                        .drops
                        .is_none_or(|required| self.requires[component][required].1 != *want)
                });
                wants.extend(change.requires);
            }
            has.push(own);
            wanted.extend(wants.into_iter().chain([(component, code_object - 2)]));
        }
        let answers: Vec<_> =
            wanted.iter().map(|(component, capability)| has[*component][*capability]).collect();
        if answers.contains(&Some(false)) {
            Some(false)
        } else {
            (!answers.contains(&None)).then_some(true)
        }
    }

    fn cost(&self, versions: &[usize], patches: &[usize]) -> (usize, usize) {
        (
            versions.iter().zip(&self.stack).filter(|(chosen, own)| chosen != own).count(),
            patches.len(),
        )
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_resolver_agrees_with_brute_force(world in world()) {
        let mut cheapest = None;
        let mut some_unknown = false;
        for choice in 0..VERSIONS.pow(COMPONENTS as u32) {
            let versions: Vec<_> = (0..COMPONENTS as u32).map(|component| choice / VERSIONS.pow(component) % VERSIONS).collect();
            for (mask, code_object) in (0..1 << PATCHES).flat_map(|mask| [(mask, 4), (mask, 5)]) {
                let patches: Vec<_> = (0..PATCHES).filter(|change| mask >> change & 1 == 1).collect();
                match world.judge(&versions, &patches, code_object) {
                    Some(true) => cheapest = cheapest.into_iter().chain([world.cost(&versions, &patches)]).min(),
                    Some(false) => {}
                    None => some_unknown = true,
                }
            }
        }

        let catalog = load(&world.files().unwrap());
        let mut request = request(&catalog, "gfx1100 --component c0");
        request.no_patches = world.no_patches;
        request.need.extend(world.need.map(|(component, capability)| format!("c{component}/{}", CAPABILITIES[capability])));
        request.with = (0..COMPONENTS).filter_map(|component| Some(format!("c{component}={}", world.with[component]?))).collect();
        match catalog.resolve(&request).unwrap() {
            Answer::Compatible(set) => {
                let versions: Vec<_> = set.versions.values().map(|version| version.major as usize).collect();
                let patches: Vec<_> = set.patches.iter().map(|change| change.id["c0/p".len()..].parse().unwrap()).collect();
                let highest = [5, 4].into_iter().find(|version| world.judge(&versions, &patches, *version) == Some(true));
                prop_assert!(highest.is_some());
                prop_assert_eq!(set.code_object_version.map(usize::from), highest);
                prop_assert_eq!(Some(world.cost(&versions, &patches)), cheapest);
                prop_assert!(set.patches.iter().all(|patch| !patch.reasons.is_empty()));
            }
            Answer::Conflict(conflict) => {
                prop_assert_eq!(cheapest, None);
                prop_assert_eq!(conflict.verdict, if some_unknown { Verdict::Unknown } else { Verdict::No });
                prop_assert!(conflict.reasons.len() >= 2);
            }
        }
    }
}
