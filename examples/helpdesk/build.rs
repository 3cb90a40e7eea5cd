fn main() {
    // Cargo would otherwise not notice a new tool file.
    println!("cargo::rerun-if-changed=src/tools");
}
