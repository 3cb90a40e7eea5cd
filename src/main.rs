//! The toolrack server: every file in `src/tools/`, behind the stock command line.

mod tools;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    toolrack::Server::builder().run()
}
