//! Cargo cannot see which files a macro embeds, so a new one would not cause a rebuild.

fn main() {
    println!("cargo::rerun-if-changed=.");
}
