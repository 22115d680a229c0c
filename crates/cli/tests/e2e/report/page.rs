//! The page, in Chromium.

use serde_json::{Value, json};

use super::browser::Browser;
use super::{built, result};
use crate::support::{Ran, Workspace, assert_has};

const DESK: [u32; 2] = [1280, 860];
const PHONE: [u32; 2] = [360, 740];
const FOCUSED: &str = "document.activeElement.ariaLabel || document.activeElement.id";
const FITS: &str = "document.documentElement.scrollWidth <= 360 && innerWidth == 360";
const MARKUP: &str = "</script><img src=x onerror=\"document.title='broken'\">{data}";

fn cell(label: &str) -> String {
    format!("#grid button[aria-label^='{label}:']")
}

fn by_keyboard(browser: &mut Browser) {
    browser.open("view=grid", DESK);
    browser.press("Tab");
    browser.send("Input.insertText", json!({ "text": "AMD Radeon RX 6700 XT" }));
    assert!(browser.text("#about").starts_with("gfx1031 · RDNA2"), "{}", browser.text("#about"));
    browser.press("Tab Tab Tab Tab Tab Tab Tab ArrowDown End ArrowUp ArrowLeft ArrowLeft");
    assert_eq!(browser.evaluate(FOCUSED), "forky, llvm 21: yes with patches, probed");
    browser.press("Enter");
    let answer = browser.text("#detail");
    assert!(answer.contains("CMP0053") && answer.contains("gemm for gfx1031"), "{answer}");
    browser.press("Tab");
    assert_eq!(browser.evaluate(FOCUSED), "Copy the command");
    browser.press("Escape");
    assert_eq!(browser.text("#detail"), "");
    assert_eq!(browser.evaluate(FOCUSED), "forky, llvm 21: yes with patches, probed");
}

fn by_mouse(browser: &mut Browser, work: &Workspace) {
    browser.open("view=grid&gpu=gfx1100", DESK);
    browser.click(&cell("ROCm 6.0, llvm 14"));
    let answer = browser.text("#detail");
    let command = browser.evaluate("document.querySelector('#answer code').textContent");
    assert!(
        answer.starts_with("No, probed") && answer.contains("llvm 15 is the first"),
        "{answer}"
    );
    work.run(command.as_str().unwrap().strip_prefix("rocsmith").unwrap())
        .fails(1, &["llvm 15 is the first"]);

    browser.click(&cell("bookworm, llvm 16"));
    let address = browser.evaluate("location.hash.slice(1)");
    browser.open(address.as_str().unwrap(), DESK);
    assert!(browser.text("#detail").contains("device-libs/fdot2-on-dot7"));
    browser.screenshot("report");

    browser.click("#show-libraries");
    let library = browser.text("#own");
    assert_has(
        &library,
        &["1 of 100", "default", "MB", "1 of 1 kernels agree with the CPU", MARKUP],
    );
    assert_eq!(browser.evaluate("document.images.length + document.title"), "0ROCm compatibility");
    browser.screenshot("report-libraries");
}

fn on_a_phone_without_colour(browser: &mut Browser) {
    browser.send("Emulation.setEmulatedVisionDeficiency", json!({ "type": "achromatopsia" }));
    browser.open("view=grid&gpu=gfx1100", PHONE);
    let marks = browser.evaluate(
        "[...new Set(Array.from(document.querySelectorAll('#grid button'), it => \
         it.classList[1] + ' ' + it.firstChild.textContent))].sort()",
    );
    assert_eq!(marks, json!(["no ✕", "patches ✓+", "unknown ?", "yes ✓"]));
    browser.click(&cell("bookworm, llvm 16"));
    assert!(browser.text("#detail").starts_with("Yes with patches"));
    assert_eq!(browser.evaluate(FITS), true);
    browser.screenshot("report-phone");
    browser.evaluate("document.querySelector('#detail').scrollTop = 200");
    browser.evaluate(&format!("document.querySelector({:?}).click()", cell("ROCm 5.7, llvm 16")));
    for selector in ["#answer h2", "#grid thead th"] {
        let top = format!("document.querySelector('{selector}').getBoundingClientRect().top");
        let least = if selector == "#answer h2" { 370 } else { 0 };
        assert_eq!(
            browser.evaluate(&format!("scrollY > 0 && {top} >= {least}")),
            true,
            "{selector}"
        );
    }
    browser.click("#close");
    browser.click("#show-libraries");
    assert!(browser.text("#all").contains("gfx1100"));
    assert_eq!(browser.evaluate(FITS), true);
}

fn the_first_view_leads_with_what_works(browser: &mut Browser) {
    browser.open("gpu=GFX1100", PHONE);
    assert_has(
        &browser.text("#overview"),
        &[
            "Recommended: Debian forky",
            "--component math",
            "✓ right on the simulator, for 1 of 100 problem types",
            "not built yet",
            "✓ compiled, and not run",
            "✕ 7 passed, 1 failed",
            "Also on Debian trixie",
            "ROCm 10.1 with llvm 23",
        ],
    );
    assert_eq!(browser.evaluate(FITS), true);
    browser.screenshot("report-overview-phone");
    browser.open("gpu=gfx1100", DESK);
    browser.screenshot("report-overview");
    browser.click("#show-grid");
    assert_eq!(browser.text("#overview"), "");
    browser.go_back();
    assert!(browser.text("#overview").contains("Recommended"));
}

fn every_no_leads_to_a_set_that_can_be_built(browser: &mut Browser) {
    browser.open("gpu=gfx1100&row=ROCm+6.4&column=14", DESK);
    assert!(browser.text("#way-out").ends_with("works is ROCm 6.4 with llvm 20."));
    browser.follow("#way-out a");
    assert!(browser.text("#way-out").starts_with("rocsmith does not build this set"));
    browser.follow("#way-out a");
    assert!(browser.text("#detail").contains("rocsmith build --target gfx1100 --stack forky"));
    browser.open("gpu=gfx1100&row=TRIXIE&column=19", DESK);
    assert!(
        browser.text("#detail").contains("build --target gfx1100 --stack trixie --with llvm=19")
    );
    browser.open("gpu=gfx1100&row=ROCm+10.1&column=23", DESK);
    assert!(browser.text("#detail").contains("comgr/gentoo-10.1-llvm-23"));
}

fn an_address_or_a_name_never_gets_anothers_answer(browser: &mut Browser, work: &Workspace) {
    for (address, notice) in [
        ("gpu=gfx1037", "No GPU in this report is called “gfx1037”"),
        ("gfx1037", "No GPU in this report is called “gfx1037”"),
        ("gpu=gfx1100&component=hipblas", "no answer for hipblas"),
    ] {
        browser.open(address, DESK);
        assert!(browser.text("#about").contains(notice), "{}", browser.text("#about"));
        assert_eq!(browser.text("#overview") + &browser.text("#versions"), "");
    }
    browser.open("gpu=gfx1037", DESK);
    browser.click("#show-grid");
    assert_eq!(browser.text("#versions"), "");
    assert_eq!(browser.evaluate("document.querySelector('#gpu').value"), "");
    for name in [
        "amdgpu_targets_gfx1031 -amdgpu_targets_gfx803",
        "AMD Radeon Graphics (RADV NAVI22)",
        "RX 560",
        "RX 5600",
        "RX 7800",
        "Radeon Vega 10",
        "Sapphire Pulse RX 6700 XT",
        "Radeon RX 6700 XT 12GB",
        "RX 6700 XTX",
        "amdgcn-amd-amdhsa--gfx1031",
        "navi22",
        "Navi 22 [Radeon RX 6700/6700 XT/6750 XT / 6800M/6850M XT]",
    ] {
        browser.open("", DESK);
        browser.press("Tab");
        for letter in name.chars() {
            browser.send("Input.insertText", json!({ "text": letter }));
        }
        let answer = Ran::of(work.command("check --json --target").arg(name)).json();
        let about = browser.text("#about");
        match answer["targets"][0].as_str() {
            Some(gpu) => assert!(about.starts_with(gpu), "{name}: {about}"),
            None => assert!(about.starts_with("No GPU") && browser.text("#overview").is_empty()),
        }
    }
}

#[test]
fn the_page_works_by_keyboard_by_mouse_on_a_phone_and_without_colour() {
    let work = built();
    let mut sent = result(&work);
    sent["hardware_results"][0]["device"] = json!(MARKUP);
    sent["hardware_results"][0]["runtime"] = json!("0.0.0");
    work.write("sent.json", sent.to_string());
    let about =
        json!({ "schema": 1, "target": "gfx1100", "component": "rocfft", "stack": "forky" });
    let with = |more: Value| {
        let mut document = about.clone();
        document.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        document.to_string()
    };
    let build = json!({ "version": "6.4.3", "evidence": "compiled", "smoke_tests": [] });
    work.write("dist/gfx1100/reports/rocfft.json", with(build));
    let kernels = json!({ "component": "hipblaslt", "stack": "experimental", "version": "7.2.4", "evidence": "simulated" });
    work.write("dist/gfx1100/reports/hipblaslt.json", with(kernels));
    let outcomes = json!({ "passed": { "a": 3, "b": 4 }, "failed": [{}], "skipped": [] });
    work.write("suite.json", with(json!({ "report": outcomes })));
    let targets = "--target gfx803,gfx1010,gfx1031,gfx1100 --component gemm,rocblas";
    work.run(&format!("report {targets} --results sent.json suite.json --out site")).succeeds(&[]);
    assert!(work.read("site/compatibility.md").contains("| simulated | 7 | 1 | 0 | 0 |"));
    work.write("alone/index.html", work.read("site/index.html"));

    let mut browser = Browser::start(&work.path("alone"));
    the_first_view_leads_with_what_works(&mut browser);
    every_no_leads_to_a_set_that_can_be_built(&mut browser);
    an_address_or_a_name_never_gets_anothers_answer(&mut browser, &work);
    by_keyboard(&mut browser);
    by_mouse(&mut browser, &work);
    on_a_phone_without_colour(&mut browser);
    assert_eq!(browser.complaints, [json!(null); 0]);
}
