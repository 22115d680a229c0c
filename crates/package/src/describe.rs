//! What a package says of itself. Nothing here does I/O.

use rocsmith_build::{Evidence, GEMM, Gaps, HIPBLASLT, PartOrigin, Product};
use rocsmith_catalog::TargetId;

use crate::Record;
use crate::split::Role;

const WIDTH: usize = 76;

/// A summary of one line, and the lines of the rest. None has a control character.
#[derive(Debug, Clone, Default)]
pub(crate) struct Description {
    pub summary: String,
    pub lines: Vec<String>,
}

impl Description {
    /// The packager's own text comes first, and then `paragraphs`.
    fn new(record: &Record, summary: String, paragraphs: impl IntoIterator<Item = String>) -> Self {
        let mut lines = Vec::new();
        for paragraph in record.label.description.clone().into_iter().chain(paragraphs) {
            let text =
                paragraph.replace("\r\n", "\n").replace(['\r', '\u{2028}', '\u{2029}'], "\n");
            let text =
                text.replace(|character: char| character.is_control() && character != '\n', " ");
            if text.trim().is_empty() {
                continue;
            }
            lines.extend((!lines.is_empty()).then(String::new));
            let options = textwrap::Options::new(WIDTH).break_words(false);
            let options = options.word_splitter(textwrap::WordSplitter::NoHyphenation);
            lines.extend(
                textwrap::wrap(text.trim(), options).iter().map(|line| line.trim_end().to_owned()),
            );
        }
        Self { summary, lines }
    }

    /// Of the package that has `product`. `kernels` is a GEMM library that is in it too.
    pub(crate) fn of(
        record: &Record,
        product: &Product,
        kernels: Option<&Product>,
        home: &str,
        gaps: Option<Gaps>,
    ) -> Self {
        let Product { component, version, description, .. } = product;
        let evidence = evidence(record.evidence);
        let Some(target) = &product.target else {
            let place = format!("It is in {home}.");
            return Self::new(
                record,
                format!("Build of {component} by rocsmith"),
                [description.clone(), place],
            );
        };
        if component == HIPBLASLT {
            return Self::of_hipblaslt(record, product, target, home, false);
        }
        if component != GEMM {
            let place = format!(
                "It is a prefix of its own, in {home}, and replaces none of the system's libraries."
            );
            let kernels = kernels.into_iter().flat_map(|library| about_kernels(library, gaps));
            let origin = product.prebuilt.then(|| origin(product));
            let paragraphs = [description.clone(), place]
                .into_iter()
                .chain(origin)
                .chain(kernels)
                .chain([evidence]);
            return Self::new(
                record,
                format!("Build of {component} for {target} by rocsmith"),
                paragraphs,
            );
        }
        let gpus = Vec::from_iter(target.processor().gpus()).join(", ");
        let effect = format!(
            "With these GEMM kernels in {home}, rocBLAS {version} loads them on {gpus}: they take over \
             from AMD's kernels for that GPU. No file of rocBLAS is replaced, so removing them brings \
             its own back."
        );
        let kind = if product.prebuilt { "Prebuilt kernels" } else { "GEMM kernels" };
        let summary = format!("{kind} that take over from AMD's for {target}");
        Self::new(
            record,
            summary,
            [effect].into_iter().chain(about_kernels(product, gaps)).chain([evidence]),
        )
    }

    /// Of the package with a GEMM library, `product`, that is kept from taking over by its `gaps`.
    pub(crate) fn on_request(
        record: &Record,
        product: &Product,
        target: &TargetId,
        home: &str,
        gaps: Gaps,
    ) -> Self {
        let effect = format!(
            "rocBLAS {} loads these GEMM kernels only for a program that runs with \
             ROCBLAS_TENSILE_LIBPATH={home}. They do not take over from AMD's, because that would \
             hide kernels which they lack.",
            product.version
        );
        let evidence = evidence(record.evidence);
        let paragraphs = [effect].into_iter().chain(about_kernels(product, Some(gaps)));
        let summary = format!("GEMM kernels for {target}, loaded only on request");
        Self::new(record, summary, paragraphs.chain([evidence]))
    }

    /// Of the package with hipBLASLt's kernels, `product`.
    pub(crate) fn of_hipblaslt(
        record: &Record,
        product: &Product,
        target: &TargetId,
        home: &str,
        on_request: bool,
    ) -> Self {
        let loader = format!("the hipBLASLt of ROCm {}", product.version);
        let effect = match on_request {
            true => format!(
                "These GEMM kernels are for {loader}. It loads them only for a program that runs \
                 with HIPBLASLT_TENSILE_LIBPATH={home}, because they could hide kernels which they lack."
            ),
            false => format!(
                "With these GEMM kernels in {home}, {loader} loads them on {target}, in place of any \
                 of its own. No file of hipBLASLt is replaced, so removing them brings its own back."
            ),
        };
        let paragraphs = [effect].into_iter().chain(about_kernels(product, None));
        let summary = format!("GEMM kernels for hipBLASLt on {target}");
        Self::new(record, summary, paragraphs.chain([evidence(record.evidence)]))
    }

    /// Of the one package of a library of headers.
    pub(crate) fn of_headers(record: &Record, product: &Product, home: &str) -> Self {
        let place = format!(
            "They are in {home}, for every GPU, and replace none of the system's headers. \
             `rocsmith env` puts them on the search paths."
        );
        let summary = format!("Headers of {} by rocsmith", product.component);
        Self::new(record, summary, [product.description.clone(), place])
    }

    /// Of the development files or the debug symbols that go with the package `name`.
    pub(crate) fn of_companion(record: &Record, role: Role, name: &str) -> Self {
        let (summary, text) = match role {
            Role::DebugSymbols => (
                "Debug symbols",
                "They give the functions and lines of its host code, but no variables.",
            ),
            _ => (
                "Development files",
                "A program needs these headers, links and descriptions to be compiled and linked, \
                 but not to run.",
            ),
        };
        Self::new(record, format!("{summary} for {name}"), [text.to_owned()])
    }

    /// Of the package that puts the folder `libraries` first on the loader's path.
    pub(crate) fn of_system(record: &Record, target: &TargetId, libraries: &str) -> Self {
        let text = format!(
            "With this package, every program loads the libraries in {libraries} in place of the \
             system's. They have code for {target} alone. No file is replaced, so removing this \
             package brings the system's own back."
        );
        Self::new(record, format!("Makes rocsmith's libraries for {target} the system's"), [text])
    }

    /// Of the package with the files that the packages of `whom` share.
    pub(crate) fn of_shared(record: &Record, product: &Product, base: &str, whom: &str) -> Self {
        let text = format!(
            "The files that the {base} packages for {whom} share. They are of no use alone."
        );
        let origin = product.prebuilt.then(|| origin(product));
        Self::new(record, format!("Shared files of {base}"), [text].into_iter().chain(origin))
    }

    /// Of the package that only depends on the others.
    pub(crate) fn of_all(
        record: &Record,
        product: &Product,
        base: &str,
        all_take_over: bool,
    ) -> Self {
        let targets = record.order.targets.join(", ");
        let text = format!(
            "This metapackage installs {base} for {targets}. For one GPU, its own package is enough."
        );
        let (summary, effect) = match product.component == GEMM {
            true if !all_take_over => (
                "GEMM kernels for rocBLAS".to_owned(),
                "Each GPU's package says whether it takes over from AMD's kernels.",
            ),
            true => (
                "GEMM kernels that take over from AMD's".to_owned(),
                "On those GPUs they take over from AMD's kernels in rocBLAS.",
            ),
            false => (format!("Builds of {} by rocsmith", product.component), ""),
        };
        let origin = product.prebuilt.then(|| origin(product));
        Self::new(
            record,
            format!("{summary} (metapackage)"),
            [text, effect.into()].into_iter().chain(origin),
        )
    }
}

fn about_kernels(kernels: &Product, gaps: Option<Gaps>) -> Vec<String> {
    let tuning = format!("{} Their tuning is {}.", origin(kernels), kernels.description);
    let lacking = gaps.map(|gaps| format!("There are no kernels among them for {gaps}."));
    [tuning].into_iter().chain(lacking).chain(kernels.caveats.clone()).collect()
}

fn origin(product: &Product) -> String {
    let is_kernels = [GEMM, HIPBLASLT].contains(&&*product.component);
    let what = if is_kernels { "the kernels are cut out of" } else { "it is taken from" };
    match product.parts.first().filter(|_| product.prebuilt) {
        Some(part) if matches!(part.origin, PartOrigin::Debian { .. }) => format!(
            "Not built from source: {what} Debian's {} {}.",
            part.name,
            part.version.as_deref().unwrap_or_default()
        ),
        _ => "The kernels are compiled from rocsmith's templates, and their speed on hardware is unmeasured.".into(),
    }
}

fn evidence(evidence: Option<Evidence>) -> String {
    match evidence {
        Some(Evidence::Hardware) => "Its device code has run on a GPU.",
        Some(Evidence::Simulated) => "Its device code has run on a simulator, and not on a GPU.",
        Some(Evidence::Compiled) | None => "Its device code has been compiled, and has not run.",
        Some(Evidence::Failed) => "Its device code has failed its verification.",
    }
    .into()
}
