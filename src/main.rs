//! The toolrack server: every file in `src/tools/`, behind the stock command line.

mod tools;

fn main() -> std::process::ExitCode {
    toolrack::Server::builder().run()
}
