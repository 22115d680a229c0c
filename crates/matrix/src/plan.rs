//! Decides whether a cell is built, and how.

use rocsmith_build::{
    BuildOptions, Data, HIPBLASLT, Plan, Resolver, hipblaslt_request, problem_types,
};
use rocsmith_catalog::{Answer, Catalog, MatrixCell, Recipe, Request, Verdict};
use rocsmith_diagnostic::{Error, Result};

/// What becomes of a cell.
pub(crate) enum Planned {
    Build(Box<CellBuild>),
    /// The resolver says no, so the cell is dropped.
    RuledOut(Error),
    /// Nothing rules it out, and yet it cannot be built. An unknown answer is among these.
    Failed(Error),
}

/// How to build a cell.
pub(crate) struct CellBuild {
    pub request: Request,
    pub recipe: Option<Recipe>,
    pub options: BuildOptions,
}

impl CellBuild {
    pub(crate) fn plan<'a>(&self, resolver: &'a Resolver<'a>) -> Result<Plan<'a>> {
        Plan::new(resolver, std::slice::from_ref(&self.request), self.options.clone())
    }

    /// A guess, until it has been timed.
    pub(crate) fn minutes(&self) -> u64 {
        let steps = match &self.recipe {
            Some(recipe) => 1 + recipe.depends.len() + recipe.instances.len().min(1),
            None => 0,
        };
        (1 + steps * (1 + self.options.library.problem_types.len() / 20)) as u64
    }
}

/// The error is for a cell, or a recipe, that cannot be understood.
pub(crate) fn plan(data: &Data, catalog: &Catalog, cell: &MatrixCell) -> Result<Planned> {
    let mut options = BuildOptions::default();
    options.library.problem_types = problem_types(&cell.types)?;
    let stack = catalog.stack(Some(&cell.stack))?;
    let mut request = Request::new(vec![cell.target.clone()]);
    request.stack = Some(cell.stack.clone());
    request.component = Some(cell.component.clone());
    let asked = request.clone();
    let recipe = data.recipe(catalog, &cell.component)?;
    if let Some(recipe) = &recipe {
        // A recipe that no stack can build is wrong, perhaps in its `layer` or its `versions`.
        if let Err(error) = recipe.first_stack(catalog) {
            return Ok(Planned::Failed(error));
        }
        request = recipe.complete(catalog, &request)?;
    }
    let recipe = recipe.map(|recipe| recipe.on(stack).clone());

    // The resolver supplies a set only from what the stack has.
    if !stack.components.contains_key(&cell.component) {
        let headline = format!("the stack {} does not supply {}", cell.stack, cell.component);
        return Ok(Planned::RuledOut(Error::failed(headline)));
    }
    if request.is_for(HIPBLASLT) {
        request = match hipblaslt_request(catalog, &request) {
            Ok(request) => request,
            Err(error) => return Ok(Planned::Failed(error)),
        };
    }
    if let Answer::Conflict(conflict) = catalog.resolve(&request)? {
        return Ok(match conflict.verdict {
            Verdict::No => Planned::RuledOut(conflict.into()),
            _ => Planned::Failed(conflict.into()),
        });
    }
    let has_source = recipe.as_ref().map_or(Ok(()), |recipe| recipe.check_stack(stack));
    Ok(match has_source.and_then(|()| catalog.supply(&request)) {
        Ok(_) => Planned::Build(Box::new(CellBuild { request: asked, recipe, options })),
        Err(error) => Planned::Failed(error),
    })
}
