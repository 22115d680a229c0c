//! What a recipe depends on, each resolved on the same stack.

use std::collections::BTreeSet;

use rocsmith_catalog::Recipe;
use rocsmith_diagnostic::{Error, Result};

use crate::Stack;

/// The one component that is built with no recipe.
pub const GEMM: &str = "gemm";

pub(crate) struct Node<'a> {
    pub stack: Stack<'a>,
    /// `None` for the GEMM library.
    pub recipe: Option<Recipe>,
    /// All that it depends on, directly or not.
    pub below: BTreeSet<String>,
}

impl Node<'_> {
    pub(crate) fn name(&self) -> &str {
        self.recipe.as_ref().map_or(GEMM, |recipe| &recipe.component)
    }
}

impl<'a> Stack<'a> {
    /// What building `recipe` builds, or with none the GEMM library.
    pub(crate) fn nodes(&self, recipe: Option<&Recipe>) -> Result<Vec<Node<'a>>> {
        let Some(recipe) = recipe else {
            let stack = self.require_gemm().and_then(|()| self.for_component(GEMM, &[]))?;
            return Ok(vec![Node { stack, recipe: None, below: BTreeSet::new() }]);
        };
        self.graph(recipe)
    }

    /// Each after those that it depends on, and so `recipe` last.
    pub(super) fn graph(&self, recipe: &Recipe) -> Result<Vec<Node<'a>>> {
        let mut nodes = Vec::new();
        self.visit(recipe.clone(), &mut Vec::new(), &mut nodes).map(|()| nodes)
    }

    fn visit(
        &self,
        recipe: Recipe,
        above: &mut Vec<String>,
        nodes: &mut Vec<Node<'a>>,
    ) -> Result<()> {
        let (component, mut below) = (&recipe.component, BTreeSet::new());
        above.push(component.clone());
        for name in &recipe.depends {
            if above.contains(name) {
                return Err(Error::bad_input(format!("{name} depends on itself"))
                    .reason(format!("{} -> {name}", above.join(" -> ")))
                    .hint(format!("take it out of `depends` in recipes/{component}.toml")));
            }
            if nodes.iter().all(|node| node.name() != name) {
                self.add(name, above, nodes).map_err(|error| {
                    error.context(format!("cannot build {name}, which {component} depends on"))
                })?;
            }
            let node = nodes.iter().filter(|node| node.name() == name);
            below.extend(node.flat_map(|node| &node.below).chain([name]).cloned());
        }
        above.pop();
        recipe.check_stack(self.manifest)?;
        let stack = self.for_component(component, &recipe.need)?;
        recipe.check_patches_allowed(&self.request)?;
        nodes.push(Node { stack, recipe: Some(recipe), below });
        Ok(())
    }

    fn add(&self, name: &str, above: &mut Vec<String>, nodes: &mut Vec<Node<'a>>) -> Result<()> {
        match Recipe::load(&self.data.files, self.catalog, name)? {
            Some(recipe) if recipe.per_target => self.visit(recipe, above, nodes),
            Some(_) => Err(Error::bad_input("its recipe is not `per-target`")),
            None if name == GEMM => {
                let stack = self.for_component(GEMM, &[])?;
                nodes.push(Node { stack, recipe: None, below: BTreeSet::new() });
                Ok(())
            }
            None => Err(Error::bad_input("it has no recipe").hint(
                "what the distro has built comes from the recipe's `layer`, not from `depends`",
            )),
        }
    }
}
