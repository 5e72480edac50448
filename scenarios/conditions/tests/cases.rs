//! One test for each case.

fn main() -> std::process::ExitCode {
    shakedown_runner::cases::main(env!("CARGO_MANIFEST_DIR"))
}
