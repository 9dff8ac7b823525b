fn main() {
    toolwire_build::generate();
}
