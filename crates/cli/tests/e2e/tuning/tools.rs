//! `logic show` and `logic merge`, and what every verb makes of a damaged file.

use rocsmith_formats::tensile::Logic;
use serde_json::json;

use super::{DGEMM, logic};
use crate::support::{Workspace, gfx1100, stack};

fn two_sizes() -> String {
    logic("gfx1100", &[([10; 3], 8), ([100; 3], 16)], "")
}

#[test]
fn show_names_the_row_and_the_solution_of_a_size() {
    let work = Workspace::without_toolchain();
    work.write("a.yaml", two_sizes());
    work.run("logic show a.yaml --size 10x10x10 --size 100x97x96 --offline").succeeds(&[
        "rows       2; M 10 to 100",
        "solution   0, at a.yaml:7\n  row        10x10x10",
        "the table has a row with this M, N and K",
        "solution   1, at a.yaml:12",
        "at a distance of 5.0",
    ]);
    work.run("logic show a.yaml --size 1x2").fails(2, &["expected MxNxK"]);
    work.run("logic show a.yaml --target gfx906").fails(2, &["tuned for gfx1100"]);
    work.run("logic show").fails(2, &["no logic file is named"]);
}

#[test]
fn merging_one_of_amds_files_with_itself_keeps_every_field_of_every_row() {
    let work = Workspace::new();
    let files = stack().logic_files(&gfx1100()).unwrap();
    let name = "navi31/navi31_Cijk_Ailk_Bljk_I8II_BH.yaml";
    let before = String::from_utf8(files.read(stack().engine().store(), name).unwrap()).unwrap();
    work.write("a.yaml", &before);
    work.run("logic merge a.yaml a.yaml --out b.yaml").succeeds(&["\n  0 of the"]);
    let after = work.read("b.yaml");

    // The lines of each row's solution, but for those that label it.
    let table = |text: &str| {
        let logic = Logic::parse("x", text.as_bytes()).unwrap();
        let lines = Vec::from_iter(text.lines());
        let rows = logic.sizes.iter().map(|row| {
            let start = logic.tunings[row.tuning].line as usize;
            let own = lines[start..].iter().take_while(|line| line.starts_with("    "));
            let own: String = own.filter(|line| !line.contains(" Solution")).copied().collect();
            (row.size, row.batches, row.leading, row.speed, own)
        });
        rows.collect::<Vec<_>>()
    };
    let old = table(&before);
    let new = table(&after);
    assert!(new[0].4.contains("WorkGroupMappingType") && new.len() > 100);
    assert!(new.iter().all(|row| old.contains(row)));
    let has_its_match = |a: &(_, _, _, f64, _)| {
        new.iter().any(|b| (a.0, a.1, a.2) == (b.0, b.1, b.2) && b.3 >= a.3)
    };
    assert!(old.iter().all(has_its_match));
}

#[test]
fn folders_are_merged_by_problem_type_and_a_refusal_changes_nothing() {
    let work = Workspace::without_toolchain();
    let faster = logic("gfx1100", &[([10; 3], 24)], "").replace("1.5]", "2.5]");
    work.write("old/a.yaml", two_sizes());
    work.write("new/deep/b.yaml", &faster);
    work.write("new/c.yaml", faster.replace("DataType: 1", "DataType: 0"));
    let merged = work.run("logic merge old new --out old --json").succeeds(&[]).json();
    let counts = |at: usize| ["file", "rows", "solutions"].map(|key| &merged["files"][at][key]);
    assert_eq!(json!([counts(0), counts(1)]), json!([["old/a.yaml", 2, 2], ["old/c.yaml", 1, 1]]));
    work.run("logic show old/a.yaml --size 10x10x10").succeeds(&["_MT24x24x", "speed of 2.5"]);

    work.run("logic merge old/a.yaml new/deep/b.yaml --out fresh/").succeeds(&["fresh/a.yaml: 2"]);

    let before = work.files("old");
    work.run("logic merge old/a.yaml old/c.yaml --out old/a.yaml").fails(1, &["problem types"]);
    work.write("new/deep/b.yaml", faster.replace("2.5]", "9]"));
    work.edit("new/c.yaml", "gfx1100", "gfx1101");
    work.run("logic merge old new --out old").fails(1, &["different GPUs", "c.yaml: gfx1101"]);
    assert!(before == work.files("old"));
}

#[test]
fn a_merge_replaces_an_input_or_its_own_result_and_no_unrelated_file() {
    let work = Workspace::without_toolchain();
    work.write("a.yaml", two_sizes());
    work.write("b.yaml", logic("gfx1100", &[([50; 3], 24)], ""));
    let unrelated = ["notes", &logic("gfx1100", &[([70; 3], 8)], "")];
    for text in unrelated {
        work.write("out.yaml", text);
        work.run("logic merge a.yaml b.yaml --out out.yaml").fails(2, &["would replace out.yaml"]);
        assert_eq!(work.read("out.yaml"), text);
    }
    work.run("logic merge a.yaml b.yaml --out both.yaml").succeeds(&["3 rows"]);
    work.run("logic merge a.yaml --out both.yaml").succeeds(&["2 rows"]);

    // A result with no record is replaced only by one that has all of its rows.
    work.write("copy.yaml", work.read("both.yaml"));
    work.run("logic merge b.yaml --out copy.yaml").fails(2, &["would replace copy.yaml"]);
    work.run("logic merge a.yaml b.yaml --out copy.yaml").succeeds(&["3 rows"]);

    // A file that was edited in place is still the user's.
    work.run("logic merge a.yaml b.yaml --out ./a.yaml").succeeds(&["3 rows"]);
    work.run("logic merge b.yaml --out a.yaml").fails(2, &["would replace a.yaml"]);
}

#[test]
fn every_verb_names_the_line_of_a_damaged_file_and_reads_a_resaved_one_the_same() {
    let work = Workspace::new();
    let clean = two_sizes();
    for (text, parts) in [
        (&clean[..clean.len() - "- null\n".len()], ["a.yaml:22", "cut short"]),
        (&clean.replacen("DepthU: 4", "DepthU: four", 1), ["a.yaml:9", "`four`"]),
        (&clean.replace("{DataType", "{MirrorDimsA: [3], DataType"), ["a.yaml:5", "mirrored"]),
    ] {
        work.write("a.yaml", text);
        for line in [
            "logic show a.yaml",
            "logic merge a.yaml --out b.yaml",
            "logic retune a.yaml --out b.yaml",
            &format!("build --target gfx1100 --types {DGEMM} --logic a.yaml"),
        ] {
            work.run(line).fails(2, &parts);
        }
        assert_eq!(work.files("").len(), 1);
    }
    let rewritten = |text: &str| {
        work.write("a.yaml", text);
        work.run("logic merge a.yaml --out a.yaml").succeeds(&[]);
        work.files("")
    };
    let block = clean.replace(" [8, 8, 1]", "\n    - 8\n    - 8\n    - 1");
    assert!(rewritten(&format!("\u{feff}{}", block.replace('\n', "\r\n"))) == rewritten(&clean));
}
