//! The manifests of upstream's test suites, and the layers that they need.

use rocsmith_diagnostic::Result;

use super::{assert_refused, files_of, load, project_files, small_files};
use crate::{Allowance, Catalog, Host, Lock, Overlay};

const SUITE: &str = "format = 1\nlayer = 'a'\nharness = 'googletest'\nprogram = 'p'\nsample = 1\n\
                     work-limit = 1\nmemory-limit-mib = 1\n";

fn with_suite(text: &str) -> Result<Catalog> {
    let files = files_of(&[("manifests/suites/own.toml", text)]);
    Catalog::load_with(&small_files(), &[Overlay::new("own", files)])
}

#[test]
fn each_suite_is_locked_on_the_hosts_that_have_it() {
    let files = project_files();
    let catalog = load(&files);
    for suite in &catalog.suites {
        let stack = catalog.stack_with_suite(suite, None).unwrap();
        let lock = Lock::load(&files, stack).unwrap();
        let on = |host| lock.packages(stack, Host::parse(host).unwrap(), &suite.layer);
        on("amd64").unwrap();
        match &*suite.name {
            "ggml" => {
                assert!(on("arm64").unwrap_err().headline().contains("no layer `ggml-tests`"))
            }
            _ => drop(on("arm64").unwrap()),
        }
    }
}

#[test]
fn a_bug_or_an_allowance_reaches_only_what_it_names() {
    let catalog = with_suite(&format!(
        "{SUITE}allowances = [{{ kernels = ['*scan*'], allow = ['lds-race'], reason = '' }}]\n\
         [[known-bugs]]\ntargets = ['gfx11*']\ncases = ['Sort.*']\nfailures = ['race*merge']\n\
         reason = ''\nreproducer = ''"
    ));
    let suite = catalog.unwrap().suite("own").unwrap().clone();
    assert_eq!(suite.allowed("any", "a_scan_kernel"), [Allowance::LdsRace]);
    assert_eq!(suite.allowed("scan", "a_merge_kernel"), []);
    for (target, case, failure, is_known) in [
        ("gfx1100", "Sort.Keys", "a race\nin merge_kernel", true),
        ("gfx90a", "Sort.Keys", "a race\nin merge_kernel", false),
        ("gfx1100", "Scan.Keys", "a race\nin merge_kernel", false),
        ("gfx1100", "Sort.Keys", "a crash\nin merge_kernel", false),
    ] {
        assert_eq!(suite.on(target).known_bug(case, failure).is_some(), is_known);
    }
}

#[test]
fn a_suite_that_cannot_be_run_is_refused() {
    assert_refused(with_suite(&SUITE.replace("'p'", "'p*'")), "`folder` is missing");
    let records = SUITE.replace("googletest", "records");
    assert_refused(with_suite(&records), "`records` is missing");
    let table = "[records]\npath = 'a'\nbytes = 9\ncategories = []\nnumbers = {}\nkind = []\n\
                 texts = { function = [0, 4], name = [4, 4], category = [8, 4] }";
    assert_refused(with_suite(&format!("{records}{table}")), "`category` is not within a record");
}

#[test]
fn a_wrapper_has_the_bugs_of_the_library_below_it() {
    let catalog = load(&project_files());
    let wrapper = catalog.suites.iter().find(|suite| suite.name == "hipsolver").unwrap();
    assert!(wrapper.known_bug("any", "an LDS race in potf2_kernel_small").is_some());
    let error = with_suite(&format!("{SUITE}wraps = 'absent'\n")).err().unwrap().to_string();
    assert!(error.contains("own.toml") && error.contains("no such suite"), "{error}");
}
