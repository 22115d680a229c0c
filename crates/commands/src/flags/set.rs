//! The flags that choose targets and versions.

use clap::Args;
use rocsmith_audit::{Install, Options};
use rocsmith_build::Resolved;
use rocsmith_catalog::{Request, TargetId, upstream_version};
use rocsmith_diagnostic::{Error, Result};

use crate::Context;

/// Which set of components.
#[derive(Args)]
pub(crate) struct SetFlags {
    /// GPUs: gfx names, target IDs, families, products or `native`; repeatable, and takes a list
    #[arg(long, value_name = "T")]
    pub target: Vec<String>,
    /// The locked stack [default: the first that supplies the component]
    #[arg(long, value_name = "NAME")]
    stack: Option<String>,
    /// Ask for a version of a component; repeatable, and takes a list
    #[arg(long, value_name = "COMPONENT=VERSION", value_delimiter = ',')]
    with: Vec<String>,
    /// What is to be built; `build`, `check`, `package` and `fetch` take a list, or a group such as `math` [default: gemm]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    component: Vec<String>,
    /// Refuse a set that needs patches
    #[arg(long)]
    no_patches: bool,
}

impl SetFlags {
    /// For a verb that works on one component.
    pub(crate) fn request(&self, context: &Context) -> Result<Request> {
        only_request(self.requests(context)?)
    }

    /// A request for each component.
    pub(crate) fn requests(&self, context: &Context) -> Result<Vec<Request>> {
        if self.target.is_empty() {
            return Err(Error::bad_input("no GPU is named")
                .hint("pass one, as in `--target gfx1100`; `targets` lists them"));
        }
        self.requests_for(context, &self.target)
    }

    /// The same, with no targets if `--target` is not given.
    pub(crate) fn requests_with_optional_targets(&self, context: &Context) -> Result<Vec<Request>> {
        match self.target.is_empty() {
            true => Ok(self.for_each_component(context, Vec::new())),
            false => self.requests(context),
        }
    }

    /// The request for `targets`, in place of those of `--target`.
    pub(crate) fn request_for(&self, context: &Context, targets: &[String]) -> Result<Request> {
        only_request(self.requests_for(context, targets)?)
    }

    /// The same for each component.
    pub(crate) fn requests_for(
        &self,
        context: &Context,
        targets: &[String],
    ) -> Result<Vec<Request>> {
        Ok(self.for_each_component(context, context.targets(targets)?))
    }

    fn for_each_component(&self, context: &Context, targets: Vec<TargetId>) -> Vec<Request> {
        let request = Request {
            stack: self.stack.clone(),
            with: self.with.clone(),
            no_patches: self.no_patches,
            ..Request::new(targets)
        };
        if self.component.is_empty() {
            return vec![request];
        }
        let groups = context.catalog.groups();
        let mut names = Vec::new();
        for name in &self.component {
            match groups.get(name.trim().to_ascii_lowercase().as_str()) {
                Some(members) => names.extend(members),
                None => names.push(name.as_str()),
            }
        }
        let for_component =
            |name: &str| Request { component: Some(name.to_owned()), ..request.clone() };
        names.into_iter().map(for_component).collect()
    }

    /// What an install is held to. A runtime may be one that no stack has.
    pub(crate) fn audit_options<'a>(
        &self,
        context: &'a Context,
        install: &Install,
    ) -> Result<Options<'a>> {
        let mut options = Options::default();
        if !self.target.is_empty() {
            options.targets = context.targets(&self.target)?;
        }
        let named = install
            .processors()
            .into_iter()
            .flat_map(|name| context.catalog.targets().parse_one(name));
        let mut request = Request::new(if self.target.is_empty() {
            named.collect()
        } else {
            options.targets.clone()
        });
        request.stack.clone_from(&self.stack);
        for setting in &self.with {
            match setting
                .to_lowercase()
                .split_once('=')
                .map(|(name, version)| (name.trim(), version))
            {
                Some(("hip" | "rocm", version)) => {
                    options.runtime = Some(upstream_version(version)?)
                }
                _ => request.with.push(setting.clone()),
            }
        }
        options.stack = match (&self.stack, request.with.is_empty()) {
            (None, true) => None,
            (name, true) => Some(context.catalog.stack(name.as_deref())?),
            (_, false) => Some(context.catalog.supply(&request)?.stack),
        };
        Ok(options)
    }

    /// For a verb that works on one target.
    pub(crate) fn single<'a>(&self, context: &'a Context) -> Result<(Resolved<'a>, TargetId)> {
        let (request, target) = self.single_request(context)?;
        Ok((context.resolve(&request)?, target))
    }

    pub(crate) fn single_request(&self, context: &Context) -> Result<(Request, TargetId)> {
        let request = self.request(context)?;
        match request.targets.as_slice() {
            [target] => Ok((request.clone(), target.clone())),
            all => Err(Error::bad_input(format!("this verb takes one target, not {all:?}"))),
        }
    }
}

fn only_request(mut requests: Vec<Request>) -> Result<Request> {
    if requests.len() > 1 {
        return Err(Error::bad_input("this verb takes one component")
            .hint("run it once for each; only `build`, `check`, `package` and `fetch` take a list or a group"));
    }
    Ok(requests.remove(0))
}
