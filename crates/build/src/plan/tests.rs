use std::collections::BTreeMap;
use std::sync::LazyLock;

use rocsmith_catalog::Catalog;

use super::*;
use crate::options::{Kernels, LayoutOptions};
use crate::types::problem_types;
use crate::{Data, Downloads, HipNeeds, data_snapshot, plan_fingerprint};

static DATA: LazyLock<Data> =
    LazyLock::new(|| Data::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../..").as_ref()).unwrap());
static CATALOG: LazyLock<Catalog> = LazyLock::new(|| DATA.catalog().unwrap());
static RESOLVER: LazyLock<Resolver<'static>> = LazyLock::new(|| Resolver::new(&DATA, &CATALOG));

fn requests(components: &str, targets: &str) -> Vec<Request> {
    let targets = CATALOG.targets().parse_list(&[targets.to_owned()]).unwrap();
    let request =
        |name: &str| Request { component: Some(name.to_owned()), ..Request::new(targets.clone()) };
    components.split(',').map(request).collect()
}

fn plan_with<'a>(resolver: &'a Resolver<'a>, components: &str) -> Result<Plan<'a>> {
    Plan::new(resolver, &requests(components, "gfx1100"), BuildOptions::default())
}

fn plan(components: &str) -> Plan<'static> {
    plan_with(&RESOLVER, components).unwrap()
}

/// The nodes in their order. Those that are only dependencies are in brackets.
#[track_caller]
fn check_order(components: &str, expected: &str) {
    let plan = plan(components);
    let word = |node: &Node<'_>| {
        if node.is_requested { node.name().to_owned() } else { format!("({})", node.name()) }
    };
    assert_eq!(Vec::from_iter(plan.nodes().iter().map(word)).join(" "), expected);
}

#[track_caller]
fn check_refused<T>(result: Result<T>, says: &str) {
    let error = result.err().expect("it was accepted").to_string();
    assert!(error.contains(says), "{error}");
}

/// The project's data, with `from` replaced in the file `name`.
fn edited(name: &str, from: &str, to: &str) -> Data {
    let mut data = DATA.clone();
    let text = String::from_utf8(data.files[name].clone()).unwrap();
    assert!(text.contains(from), "{name} has no {from}");
    data.files.insert(name.to_owned(), text.replacen(from, to, 1).into_bytes());
    data
}

fn downloads(plan: &Plan<'_>, hip: HipNeeds) -> Vec<String> {
    Downloads::of_plan(plan, hip).unwrap().files.into_iter().map(|file| file.path).collect()
}

fn has(files: &[String], part: &str) -> bool {
    files.iter().any(|path| path.contains(part))
}

#[test]
fn the_gemm_library_is_a_plan_of_one_node() {
    check_order("gemm", "gemm");
}

#[test]
fn dependencies_come_first() {
    check_order("hipblas", "(gemm) (rocblas) hipblas");
}

#[test]
fn a_node_is_above_what_its_dependencies_need() {
    let data = edited("recipes/rocrand.toml", "versions =", "depends = [\"rocblas\"]\nversions =");
    let resolver = Resolver::new(&data, &CATALOG);
    let plan = plan_with(&resolver, "rocrand").unwrap();
    assert_eq!(Vec::from_iter(plan.nodes().iter().map(Node::name)), ["gemm", "rocblas", "rocrand"]);
    assert_eq!(Vec::from_iter(&plan.root().below), ["gemm", "rocblas"]);
}

#[test]
fn a_component_that_is_named_and_needed_is_built_once() {
    check_order("hipblas,gemm", "gemm (rocblas) hipblas");
    check_order("gemm,rocfft,rocblas", "gemm rocfft rocblas");
}

#[test]
fn a_name_may_be_repeated_or_typed_loosely() {
    check_order("rocrand, ROCRAND", "rocrand");
}

#[test]
fn a_list_takes_the_first_stack_that_has_it_all() {
    assert_eq!(plan("gemm").root().resolved.manifest().name, "forky");
    assert_eq!(plan("composable-kernel").root().resolved.manifest().name, "experimental");
    for node in plan("composable-kernel,rocprim").nodes() {
        assert_eq!(node.resolved.manifest().name, "forky");
    }
}

#[test]
fn components_that_share_no_stack_are_refused() {
    check_refused(plan_with(&RESOLVER, "gcc,rocfft"), "no one stack can build all");
}

#[test]
fn a_component_with_no_recipe_is_refused() {
    check_refused(plan_with(&RESOLVER, "rocrand,hip"), "there is no recipe for hip");
}

#[test]
fn a_circle_of_dependencies_is_refused() {
    let data = edited("recipes/rocblas.toml", "depends = [", "depends = [\"rocblas\", ");
    check_refused(
        plan_with(&Resolver::new(&data, &CATALOG), "rocblas"),
        "rocblas depends on itself",
    );
}

#[test]
fn each_target_has_a_folder_with_every_node() {
    let options = BuildOptions { out: "dist".into(), ..BuildOptions::default() };
    let plan = Plan::new(&RESOLVER, &requests("rocblas", "gfx1030,gfx1100"), options).unwrap();
    let destinations = plan.destinations();
    let found = Vec::from_iter(
        destinations.iter().map(|each| (each.folder.to_str().unwrap(), each.nodes.len())),
    );
    assert_eq!(found, [("dist/gfx1030", 2), ("dist/gfx1100", 2)]);
}

#[test]
fn targets_whose_files_would_clash_are_refused() {
    let plan =
        Plan::new(&RESOLVER, &requests("gemm", "gfx1100,gfx11-generic"), BuildOptions::default());
    check_refused(plan.and_then(|plan| plan.check()), "both serve gfx1100");
}

#[test]
fn the_distros_kernels_take_no_logic_and_no_layout() {
    let mut plan = plan("gemm");
    plan.options.library.kernels = Kernels::Distro;
    plan.check().unwrap();
    plan.options.library.layout = LayoutOptions { compress: true, ..LayoutOptions::default() };
    check_refused(plan.check(), "cannot be chosen");
    plan.options.library.logic = Some("tuned".into());
    check_refused(plan.check(), "has no effect");
}

#[test]
fn types_that_leave_a_recipe_no_instance_are_refused() {
    let mut plan = plan("composable-kernel");
    plan.check().unwrap();
    plan.options.library.problem_types = problem_types(&["c64".into()]).unwrap();
    check_refused(plan.check(), "has no instance to build");
}

#[test]
fn a_local_source_replaces_a_download_and_must_be_read() {
    let sources = BTreeMap::from([("rocblas".to_owned(), PathBuf::from("/source"))]);
    let resolver = Resolver::new(&DATA, &CATALOG).with_sources(sources);
    let local = plan_with(&resolver, "gemm").unwrap();
    local.require_sources_used().unwrap();
    assert!(has(&downloads(&plan("gemm"), HipNeeds::default()), "/rocblas_"));
    assert!(!has(&downloads(&local, HipNeeds::default()), "/rocblas_"));
    check_refused(
        plan_with(&resolver, "rocrand").unwrap().require_sources_used(),
        "reads no source of `rocblas`",
    );
}

#[test]
fn the_distros_kernels_need_its_package_and_no_source() {
    let mut plan = plan("gemm");
    plan.options.library.kernels = Kernels::Distro;
    let files = downloads(&plan, HipNeeds::default());
    assert!(has(&files, "/librocblas") && !has(&files, ".orig"));
}

#[test]
fn the_hip_runtime_is_downloaded_only_for_a_gpu_or_a_custom_kernel() {
    let plan = plan("gemm");
    let has_runtime = |has_gpu, has_custom_kernels| {
        has(&downloads(&plan, HipNeeds { has_gpu, has_custom_kernels }), "libamdhip64")
    };
    assert_eq!(
        [has_runtime(false, false), has_runtime(true, false), has_runtime(false, true)],
        [false, true, true]
    );
}

#[test]
fn another_host_gets_its_own_packages() {
    let mut plan = plan("gemm");
    plan.set_host(Host::parse("arm64").unwrap()).unwrap();
    let files = downloads(&plan, HipNeeds::default());
    assert!(has(&files, "_arm64.deb") && !has(&files, "_amd64.deb"));
}

#[test]
fn a_snapshot_has_only_what_the_plan_reads() {
    let files = data_snapshot(&plan("rocrand")).unwrap().files;
    assert!(files.contains_key("recipes/rocrand.toml"));
    assert!(!files.contains_key("recipes/rocfft.toml"));
    assert!(files.keys().all(|path| !path.starts_with("kernels/")));
}

#[test]
fn a_fingerprint_follows_only_the_plans_own_inputs() {
    let data = edited("recipes/rocblas.toml", "depends", "# A comment.\ndepends");
    let resolver = Resolver::new(&data, &CATALOG);
    let has_changed = |name| {
        plan_fingerprint(&plan(name)).unwrap()
            != plan_fingerprint(&plan_with(&resolver, name).unwrap()).unwrap()
    };
    assert_eq!(
        ["gemm", "rocblas", "hipblas", "rocfft"].map(has_changed),
        [false, true, true, false]
    );
}

#[test]
fn a_plan_knows_which_other_gpus_it_could_serve() {
    let plan = plan("gemm");
    let serves = |name| plan.could_build_for(&CATALOG.targets().parse_one(name).unwrap());
    assert_eq!(["gfx1030", "gfx940", "gfx1250"].map(serves), [true, false, false]);
}

#[test]
fn a_link_that_leads_nowhere_stops_only_the_recipes_that_read_it() {
    for (link, stopped) in [
        ("rocrand/LICENSE", [false, true, false]),
        ("rocrand.toml", [false, true, false]),
        ("_smoke/more.hpp", [false, true, true]),
    ] {
        let overlay = tempfile::tempdir().unwrap();
        let path = overlay.path().join("recipes").join(link);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink("missing", &path).unwrap();
        let mut data = DATA.clone();
        data.lay_over(overlay.path()).unwrap();
        let resolver = Resolver::new(&data, &CATALOG);
        let is_stopped = |name| plan_with(&resolver, name).is_err();
        assert_eq!(["gemm", "rocrand", "rocfft"].map(is_stopped), stopped, "{link}");
        check_refused(plan_with(&resolver, "rocrand"), link);
    }
}

#[test]
fn an_unknown_patch_is_compared_only_with_its_components_own() {
    let data = edited("recipes/rocrand.toml", "no-generators", "something-else-entirely");
    let in_recipe = data.recipe(&CATALOG, "rocrand").unwrap_err();
    let by_id = CATALOG.patch("rocrand/something-else-entirely").unwrap_err();
    for error in [in_recipe, by_id].map(|error| error.to_string()) {
        assert!(error.contains("rocrand/no-generators") && !error.contains("llvm/"), "{error}");
    }
}
