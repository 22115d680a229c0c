//! `report`.

mod browser;
mod page;

use serde_json::{Value, json};

use crate::support::{ONE_KERNEL, Workspace};

const REPORT: &str = "report --target gfx1100 --component gemm --json";

fn built() -> Workspace {
    let work = Workspace::new();
    work.build(ONE_KERNEL, "").succeeds(&[]);
    work
}

/// What a GPU's owner would send for the library in `dist`. No GPU made it.
fn result(work: &Workspace) -> Value {
    let line =
        format!("verify dist/gfx1100 --target gfx1100 --types {ONE_KERNEL} --run sim --json");
    let verification = work.run(&line).succeeds(&[]).json()["targets"][0]["verification"].take();
    let mut passed = verification["simulated"].clone();
    passed["instructions"] = json!(0);
    json!({ "schema": 1, "hardware_results": [{
        "sha256": verification["sha256"], "target": "gfx1100", "device": "A test's GPU",
        "driver": "amdgpu of Linux 6.12", "runtime": "6.4.3", "passed": passed, "failure": null,
    }] })
}

/// The answer for gfx1100 in the first table.
fn answer<'a>(report: &'a Value, row: &str, column: &str) -> &'a Value {
    let table = &report["tables"][0];
    let index = |value: &Value| value.as_u64().unwrap() as usize;
    let y =
        table["rows"].as_array().unwrap().iter().position(|entry| entry["name"] == row).unwrap();
    let x = table["columns"].as_array().unwrap().iter().position(|entry| entry == column).unwrap();
    &report["answers"][index(&report["grids"][index(&table["grids"]["gfx1100"])][y][x])]
}

fn cell(report: &Value, row: &str, column: &str) -> String {
    let answer = answer(report, row, column);
    format!("{} {}", answer["verdict"].as_str().unwrap(), answer["evidence"].as_str().unwrap())
}

#[test]
fn every_cell_says_what_its_command_does() {
    let work = Workspace::without_toolchain();
    let report = work.run(REPORT).succeeds(&[]).json();
    let table = &report["tables"][0];
    for row in table["rows"].as_array().unwrap() {
        for column in table["columns"].as_array().unwrap().iter().map(|name| name.as_str().unwrap())
        {
            let command = row["command"]
                .as_str()
                .unwrap()
                .replace("$column", column)
                .replace("$target", "gfx1100");
            let asked = work.run(&(command.replace("rocsmith", "") + " --json")).json();
            let is_patched = asked["patches"].as_array().is_some_and(|patches| !patches.is_empty());
            let expected = if is_patched { json!("patches") } else { asked["verdict"].clone() };
            assert_eq!(
                answer(&report, row["name"].as_str().unwrap(), column)["verdict"],
                expected,
                "{command}"
            );
        }
    }
    assert_eq!(cell(&report, "bookworm", "16"), "patches probed");
    assert_eq!(cell(&report, "ROCm 6.0", "16"), "unknown declared");
    assert_eq!(cell(&report, "ROCm 6.0", "14"), "no probed");
    assert_eq!(cell(&report, "ROCm 7.0", "20"), "patches declared");
    assert_eq!(cell(&report, "ROCm 10.1", "23"), "patches probed");
    assert_eq!(cell(&report, "ROCm 5.7", "21"), "unknown declared");
    assert_eq!(
        serde_json::from_str::<Value>(&work.read("dist/compatibility.json")).unwrap(),
        report
    );
    assert!(work.read("dist/compatibility.md").contains("**patch** P|"));
}

#[test]
fn evidence_grows_with_a_build_a_simulation_and_a_result_from_hardware() {
    let work = Workspace::new();
    let forky = |flags: &str| {
        cell(&work.run(&format!("{REPORT} {flags}")).succeeds(&[]).json(), "forky", "21")
    };
    assert_eq!(forky(""), "patches probed");
    work.build(ONE_KERNEL, "--run none").succeeds(&[]);
    assert_eq!(forky(""), "patches built");
    work.build(ONE_KERNEL, "").succeeds(&[]);
    assert_eq!(forky(""), "patches simulated");

    let sent = result(&work);
    let send = |name: &str, key: &str, value: Value| {
        let mut changed = sent.clone();
        changed["hardware_results"][0][key] = value;
        work.write(name, format!("\u{feff}{changed:#}").replace('\n', "\r\n"));
    };
    send("other.json", "sha256", json!("0".repeat(64)));
    assert_eq!(forky("--results other.json"), "patches simulated");
    send("other.json", "target", json!("gfx1101"));
    assert_eq!(forky("--results other.json"), "patches simulated");
    send("sent/a.json", "failure", Value::Null);
    send("sent/again.json", "failure", Value::Null);
    send("sent/b.json", "driver", json!("amdgpu of Linux 6.1"));
    let report = work.run(&format!("{REPORT} --results sent")).json();
    assert_eq!(
        (&*cell(&report, "forky", "21"), report["hardware"].as_array().unwrap().len()),
        ("patches hardware", 2)
    );
    assert_eq!(cell(&report, "forky", "22"), "patches probed");

    let mut failed = sent.clone();
    failed["hardware_results"][0]["passed"].take();
    failed["hardware_results"][0]["failure"] = json!("a wrong result");
    work.write("sent/c.json", failed.to_string());
    let report = work.run(&format!("{REPORT} --results sent")).json();
    assert_eq!(
        (&*cell(&report, "forky", "21"), &answer(&report, "forky", "21")["disputed"]),
        ("patches simulated", &json!(true))
    );
}

#[test]
fn what_did_not_run_on_a_gpu_is_refused_as_a_result() {
    let work = built();
    let sent = result(&work).to_string();
    let simulated = work
        .run(&format!("verify dist/gfx1100 --target gfx1100 --types {ONE_KERNEL} --run sim --json"))
        .stdout;
    for (text, why) in [
        (simulated, "its kernels ran on the simulator"),
        (sent.replace("A test's GPU", "Radeon (simulated)"), "is from the simulator"),
        (sent.replace("\"kernels_run\":1", "\"kernels_run\":0"), "ran no kernel"),
        (sent.replace("\"schema\":1", "\"schema\":2"), "it has schema 2"),
        (sent[..100].to_owned(), "it is not JSON"),
        ("[".repeat(1000), "it is not JSON"),
        (work.read("dist/gfx1100/report.json"), "goes to `--builds`"),
    ] {
        work.write("sent.json", text);
        work.run(&format!("{REPORT} --results sent.json")).fails(2, &["sent.json", why]);
    }
    assert!(!work.path("dist/index.html").exists());
    work.write("site/index.html", "someone's own page");
    work.run(&format!("{REPORT} --out site")).fails(2, &["would replace site/index.html"]);
}

#[test]
fn diff_shows_what_changed() {
    let work = Workspace::new();
    let report = REPORT.replace("--json", "");
    work.run(&format!("{report} --out old")).succeeds(&[]);
    let diff = format!("{report} --diff old/compatibility.json");
    work.run(&diff).succeeds(&["nothing changed"]);
    work.build(ONE_KERNEL, "").succeeds(&[]);
    work.write("own/manifests/components/llvm.toml", "format = 1\nversions = [\"25.1.0\"]\n");
    work.run(&format!("{diff} --overlay own")).succeeds(&[
        "new column: gemm with llvm 25",
        "changed cell: gemm with llvm 21, forky\n  for gfx1100\n",
        "now yes with patches device-libs/cmake-4-policy (simulated)",
        "new library: gfx1100 on forky",
    ]);
    assert!(!work.path("dist/index.html").exists());
    work.edit("old/compatibility.json", "\"grids\":[[[", "\"grids\":[[[99999,");
    work.run(&diff).fails(2, &["as a compatibility report"]);
}

#[test]
fn an_owners_speeds_reach_the_report_and_predicted_ones_are_kept_apart() {
    let work = Workspace::new();
    let line =
        format!("bench --target gfx1100 --device model --types {ONE_KERNEL} --against distro");
    let mut bench = work.run(&format!("{line} --size 64x64x64 --json")).succeeds(&[]).json();
    work.write("bench.json", bench.to_string());
    let report = work.run(&format!("{REPORT} --results bench.json")).succeeds(&[]).json();
    assert_eq!((&report["speeds"], &report["predictions"][0]["cases"]), (&json!([]), &json!(1)));

    // What an owner would send. No GPU made it.
    bench["evidence"] = json!("hardware");
    bench["gpu"] = json!("A test's GPU");
    bench["cases"][0]["ours"]["microseconds"] = json!(10.0);
    bench["cases"][0]["theirs"]["microseconds"] = json!(25.0);
    work.write("bench.json", bench.to_string());
    let report =
        work.run(&format!("{REPORT} --results bench.json bench.json")).succeeds(&[]).json();
    assert_eq!(
        (report["speeds"].as_array().unwrap().len(), &report["speeds"][0]["worst"]),
        (1, &json!(2.5))
    );
    assert!(work.read("dist/compatibility.md").contains("| 1 | 2.50 | 2.50 |"));
}
