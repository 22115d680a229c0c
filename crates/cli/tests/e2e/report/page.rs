//! The page, in Chromium.

use serde_json::json;

use super::browser::Browser;
use super::{built, result};
use crate::support::{Workspace, assert_has};

const DESK: [u32; 2] = [1280, 860];
const PHONE: [u32; 2] = [360, 740];
const FOCUSED: &str = "document.activeElement.ariaLabel || document.activeElement.id";
const FITS: &str = "document.documentElement.scrollWidth <= 360 && innerWidth == 360";
const MARKUP: &str = "</script><img src=x onerror=\"document.title='broken'\">{data}";

fn cell(label: &str) -> String {
    format!("#grid button[aria-label^='{label}:']")
}

fn by_keyboard(browser: &mut Browser) {
    browser.open("", DESK);
    browser.press("Tab");
    browser.send("Input.insertText", json!({ "text": "AMD Radeon RX 6700 XT" }));
    assert!(browser.text("#about").starts_with("gfx1031 · RDNA2"), "{}", browser.text("#about"));
    browser.press("Tab Tab Tab Tab Tab Tab ArrowDown End ArrowUp ArrowLeft");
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
    browser.open("gpu=gfx1100", DESK);
    browser.click(&cell("ROCm 6.0, llvm 14"));
    let answer = browser.text("#detail");
    let command = browser.evaluate("document.querySelector('#answer code').textContent");
    assert!(
        answer.starts_with("No, probed") && answer.contains("llvm 15 is the first"),
        "{answer}"
    );
    work.run(command.as_str().unwrap().strip_prefix("rocsmith").unwrap())
        .fails(1, &["llvm 15 is the first"]);

    browser.click(&cell("ROCm 6.0, llvm 16"));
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
    browser.open("gpu=gfx1100", PHONE);
    let marks = browser.evaluate(
        "[...new Set(Array.from(document.querySelectorAll('#grid button'), it => \
         it.classList[1] + ' ' + it.firstChild.textContent))].sort()",
    );
    assert_eq!(marks, json!(["no ✕", "patches ✓+", "unknown ?", "yes ✓"]));
    browser.click(&cell("ROCm 6.0, llvm 16"));
    assert!(browser.text("#detail").starts_with("Yes with patches"));
    assert_eq!(browser.evaluate(FITS), true);
    browser.screenshot("report-phone");
    browser.click("#close");
    browser.click("#show-libraries");
    assert!(browser.text("#all").contains("gfx1100"));
    assert_eq!(browser.evaluate(FITS), true);
}

#[test]
fn the_page_works_by_keyboard_by_mouse_on_a_phone_and_without_colour() {
    let work = built();
    let mut sent = result(&work);
    sent["hardware_results"][0]["device"] = json!(MARKUP);
    sent["hardware_results"][0]["runtime"] = json!("0.0.0");
    work.write("sent.json", sent.to_string());
    work.run("report --target gfx1031,gfx1100 --results sent.json --out site").succeeds(&[]);
    work.write("alone/index.html", work.read("site/index.html"));

    let mut browser = Browser::start(&work.path("alone"));
    by_keyboard(&mut browser);
    by_mouse(&mut browser, &work);
    on_a_phone_without_colour(&mut browser);
    assert_eq!(browser.complaints, [json!(null); 0]);
}
