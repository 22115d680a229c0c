//! Cargo notices a change to an embedded file by itself, but not a new one.

fn main() {
    for folder in ["manifests", "patches", "kernels", "tuning", "runtime", "client", "recipes"] {
        println!("cargo::rerun-if-changed=data/{folder}");
    }
}
